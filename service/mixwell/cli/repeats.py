"""Commands that run a fit or a batch again."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mixwell.cli import combining, uploads
from mixwell.cli.arguments import Labels, ListingCommand, Name, labels_of
from mixwell.cli.jobs import find
from mixwell.cli.questions import ask
from mixwell.cli.session import (
    DATA_DIR,
    AsJson,
    DataDir,
    NoReport,
    Report,
    Url,
    check_writable,
    connected,
)
lazy from mixwell.client import Client
lazy from mixwell.schemas.jobs import Job
lazy from mixwell.schemas.problems import invalid

commands = typer.Typer()


def _repeat(
    context: typer.Context,
    job_id: Annotated[str, typer.Argument(metavar="JOB", help="An id, a name, or `last`.")],
    files: Annotated[list[Path] | None, combining.FILES] = None,
    dataset_id: Annotated[str | None, typer.Option(help="A dataset, instead of files.")] = None,
    append: Annotated[
        bool, typer.Option("--append", help="Add the files' rows to the job's own dataset.")
    ] = False,
    name: Name = None,
    label: Labels = None,
    period: combining.Period = None,
    names_from: combining.NamesFrom = None,
    values: combining.Values = None,
    append_to: combining.AppendTo = None,
    combine: combining.Combine = None,
    sheet: uploads.Sheet = None,
    encoding: uploads.Encoding = None,
    delimiter: uploads.Delimiter = None,
    header_row: uploads.HeaderRow = None,
    decimal: uploads.Decimal = None,
    date_order: uploads.DateOrder = None,
    date_format: uploads.DateFormat = None,
    text: uploads.Text = None,
    missing: uploads.Missing = None,
    blank_as_zero: uploads.BlankAsZero = None,
    report: Report = Path("report.html"),
    no_report: NoReport = False,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    with connected(url, data_dir, as_json) as client:
        is_refresh = context.info_name == "refresh"
        if (files and dataset_id) or (is_refresh and not (files or dataset_id)):
            raise invalid("usage", "Give the newer data, as files or as --dataset-id.")
        if not no_report:
            check_writable(report, *files or ())
        if is_refresh:
            job = find(client, job_id, "fit", "batch").job
        else:
            job = find(client, job_id, "batch", state=None).job
        fields = {
            f"{context.info_name}_of": job.id,
            "dataset_id": _data(client, job, files, context.params) if files else dataset_id,
            "name": name,
            "labels": labels_of(label) or None,
        }
        kind = "fit" if is_refresh and job.kind != "batch" else "batch"
        ask(client, kind, fields, {"settings": None, **context.params})


def _data(client: Client, job: Job, files: list[Path], given: dict[str, Any]) -> str:
    fit = job.request.get("fit", job.request)
    columns = fit.get("columns", {})
    group = columns.get("group") or next(iter(fit.get("where") or ()), job.request.get("split_by"))
    own = {"target": columns.get("target"), "group": group or ""}
    if given["append"]:
        own["append_to"] = fit.get("dataset_id")
    return combining.dataset_of(client, files, given | own).id


commands.command(
    "refresh",
    cls=ListingCommand,
    help="Fit a fit or a batch again on newer data, and say what changed.\n\n"
    "For example: mixwell refresh last ads.csv sales.csv --append",
)(_repeat)
commands.command(
    "rerun",
    cls=ListingCommand,
    help="Fit a batch's failed splits again, on corrected data if given.",
)(_repeat)
