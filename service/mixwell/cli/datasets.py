"""Commands that make a dataset or look at one."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from mixwell.cli import combining, uploads
from mixwell.cli.arguments import ListingCommand, Request, Settings, put, put_settings
from mixwell.cli.session import DATA_DIR, AsJson, DataDir, Url, check_writable, connected, finished
lazy from mixwell.cli.printing import print_json, print_table, say
lazy from mixwell.ingest.findings import shortened
lazy from mixwell.report.tables import Table
lazy from mixwell.schemas.problems import invalid

commands = typer.Typer()


@commands.command(cls=ListingCommand)
def simulate(
    simulator: Annotated[
        Literal["sites", "revenue"], typer.Argument(help="Screens at trial sites, or revenue.")
    ],
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The CSV file to write.")],
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same data.")] = None,
    settings: Settings = None,
    save_request: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False, help="Write a request for `fit --request`, which then shows the truth."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a CSV that differs.")] = False,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """Write simulated data, whose truth is known.

    For example: mixwell simulate sites sites.csv --set sites=40 max_periods=80
    """
    with connected(url, data_dir, as_json) as client:
        request: Request = {"simulator": simulator}
        put(request, "seed", seed)
        put_settings(request, settings)
        outputs = [path for path in (file, save_request) if path]
        for path in outputs:
            check_writable(path)
        run = finished(lambda: client.submit("simulation", request))
        summary = run.summary
        content = client.export(summary.dataset_id)
        if file.is_file() and not force and file.read_bytes() != content:
            raise invalid("file", f"{file} holds other data. Choose another name, or add --force.")
        for path in outputs:
            path.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        columns = summary.columns.model_dump(mode="json", exclude_defaults=True)
        if save_request:
            fit = {"dataset_id": summary.dataset_id, "columns": columns}
            text = json.dumps(fit | {"model": {"family": "bayes"}}, indent=2)
            save_request.write_text(f"{text}\n", encoding="utf-8")
        if as_json:
            print_json({"id": run.id, "summary": summary, "file": file})
            return
        words = ["mixwell", "fit", str(file)]
        for role, given in columns.items():
            words += [f"--{role}", *(given if isinstance(given, list) else [given])]
        say(f"Wrote {summary.rows:,} rows to {file}. To fit them:")
        say(f"  {shlex.join(words)}")


@commands.command(cls=ListingCommand)
def describe(
    context: typer.Context,
    files: Annotated[list[Path], combining.FILES],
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
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """Upload a file, or combine several, and show how each column is understood."""
    with connected(url, data_dir, as_json) as client:
        dataset = combining.dataset_of(client, files, context.params)
        if as_json:
            print_json(dataset)
            return
        columns = dataset.columns
        ranges = [
            ", ".join(column.examples)
            if column.min is None
            else f"{shortened(column.min)} to {shortened(column.max)}"
            for column in columns
        ]
        table: dict[str, list[str]] = {
            "Column": [column.name for column in columns],
            "Type": [column.type for column in columns],
            "Looks like": [column.suggested_role or "" for column in columns],
            "Values": ranges,
            "Missing": [f"{column.missing:,}" for column in columns],
        }
        print_table(Table.of(table, labels=4))
        for column in columns:
            for remark in column.notes:
                say(f"`{column.name}`: {remark}")
        say(f"Dataset {dataset.id} has {dataset.rows:,} rows.")
