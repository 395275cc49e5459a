"""Commands that list, rename and delete jobs and datasets, and that follow their events."""

from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, Literal

import typer
lazy from pydantic_core import to_json

from mixwell.cli.arguments import ListingCommand, labels_of
from mixwell.cli.jobs import find
from mixwell.cli.session import DATA_DIR, AsJson, DataDir, Url, connected
from mixwell.kinds import KINDS
lazy from mixwell.cli.printing import print_json, print_table, say
lazy from mixwell.client import RefusedError
lazy from mixwell.report.tables import Cell, Table
lazy from mixwell.schemas.jobs import Dataset, Job

commands = typer.Typer()


def _filter(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Only those")


Name = Annotated[str | None, _filter("Whose name holds this text.")]
Label = Annotated[list[str] | None, _filter("With these labels.", "KEY[=VALUE]")]
After = Annotated[str | None, _filter("Made at or after this date or time, in UTC.")]
Before = Annotated[str | None, _filter("Made before it.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="The most to list.")]
Delete = Annotated[bool, typer.Option("--delete", help="Delete all that match, instead.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what --delete would do.")]


@commands.command(cls=ListingCommand)
def jobs(
    context: typer.Context,
    state: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None,
        _filter("In this state."),
    ] = None,
    kind: Annotated[str | None, _filter(f"Of one kind: {', '.join(KINDS)}.")] = None,
    verdict: Annotated[
        Literal["pass", "review", "fail"] | None, _filter("With this verdict.")
    ] = None,
    dataset_id: Annotated[str | None, _filter("That read this dataset.")] = None,
    parent_id: Annotated[
        str | None, _filter("That are part of this batch, comparison or audit.")
    ] = None,
    name: Name = None,
    label: Label = None,
    created_after: After = None,
    created_before: Before = None,
    limit: Limit = 20,
    delete: Delete = False,
    dry_run: DryRun = False,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first."""
    filters = {"state": state, "kind": kind, "verdict": verdict}
    _list("jobs", filters | {"dataset_id": dataset_id, "parent_id": parent_id}, context.params)


@commands.command(cls=ListingCommand)
def datasets(
    context: typer.Context,
    name: Name = None,
    label: Label = None,
    created_after: After = None,
    created_before: Before = None,
    limit: Limit = 20,
    delete: Delete = False,
    dry_run: DryRun = False,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """List datasets, newest first."""
    _list("datasets", {}, context.params)


def _list(what: str, filters: dict[str, Any], given: dict[str, Any]) -> None:
    filters |= {name: given[name] for name in ("name", "created_after", "created_before")}
    filters["label"] = list(given["label"] or ()) or None
    with connected(given["url"], given["data_dir"], given["as_json"]) as client:
        if given["delete"] or given["dry_run"]:
            done = getattr(client, f"delete_{what}")(dry_run=given["dry_run"], **filters)
            if given["as_json"]:
                return print_json(done)
            for id in done.deleted:
                say(f"{'Would delete' if done.dry_run else 'Deleted'} {id}.")
            for id, reason in done.kept.items():
                say(f"Kept {id}. {reason}")
            return None if done.deleted or done.kept else say(f"No {what}.")
        found = list(islice(getattr(client, what)(**filters), given["limit"]))
        if given["as_json"]:
            return print_json(found)
        if not found:
            return say(f"No {what}.")
        rows = [_job_row(own) if what == "jobs" else _dataset_row(own) for own in found]
        table: dict[str, list[Any]] = {head: [row[head] for row in rows] for head in rows[0]}
        table["Made"] = [f"{own.created_at.astimezone():%Y-%m-%d %H:%M}" for own in found]
        table["About"] = [
            Cell(own.name or _subject(own), " ".join(map("=".join, own.labels.items())))
            for own in found
        ]
        return print_table(Table.of(table, labels=len(table)))


def _job_row(job: Job) -> dict[str, str]:
    state = f"running {job.progress.fraction:.0%}" if job.state == "running" else job.state
    return {"Job": job.id, "Kind": job.kind, "State": state, "Health": job.verdict or ""}


def _dataset_row(dataset: Dataset) -> dict[str, str]:
    return {"Dataset": dataset.id, "Rows": f"{dataset.rows:,}"}


def _subject(unnamed: Job | Dataset) -> str:
    request = getattr(unnamed, "request", {})
    if "columns" in (fit := request.get("fit", request)):
        split = f" by {request['split_by']}" if "split_by" in request else ""
        return f"{fit['columns']['target']}{split} ({fit['model']['family']})"
    return str(request.get("simulator") or request.get("fit_id") or "")


@commands.command(cls=ListingCommand)
def rename(
    id: Annotated[str, typer.Argument(metavar="JOB", help="Or a dataset's id.")],
    name: Annotated[str | None, typer.Option(help='"" removes it.')] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Adds one. `KEY=` removes it.")
    ] = None,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """Change the name or labels of a job or a dataset."""
    with connected(url, data_dir, as_json) as client:
        changes: dict[str, Any] = {} if name is None else {"name": name or None}
        changes["labels"] = {key: text or None for key, text in labels_of(label).items()}
        what: Any = None
        with suppress(RefusedError):
            what = client.dataset(id)
        renamed = client.rename(what or find(client, id), **changes)
        print_json(renamed) if as_json else say(f"Changed {renamed.id}.")


@commands.command()
def events(
    after: Annotated[
        int | None, typer.Option(help="An event's id; 0 for all that are kept.")
    ] = None,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
) -> None:
    """Print a line of JSON for each change of any job's state, until Ctrl-C."""
    with connected(url, data_dir, as_json=False) as client:
        for event in client.events(after):
            print(to_json(event, ensure_ascii=True).decode(), flush=True)
