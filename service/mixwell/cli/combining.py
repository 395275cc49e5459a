"""A command's files become one dataset: a single table as it is, and exports combined."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from mixwell.cli.arguments import Request, names, put, put_settings
from mixwell.cli.uploads import upload
from mixwell.ingest.wildcards import expanded
lazy from mixwell.cli.printing import note
lazy from mixwell.client import Client, RefusedError
lazy from mixwell.ingest.findings import Findings, did_you_mean
lazy from mixwell.schemas.jobs import Dataset

CHANNEL = r"(?i)((media|marketing|ad)\W?_?)?(channel|platform|network|publisher|source|medium)"


def _option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Combining exports")


FILES = typer.Argument(help="CSV, TSV, Excel, Parquet or JSON rows. Several are combined.")
Period = Annotated[str | None, _option("week (the default), month or day.", "PERIOD")]
NamesFrom = Annotated[str | None, _option('Pivot on it: `channel` by default, or "".', "COLUMN")]
Values = Annotated[list[str] | None, _option("Take just these, of files that have any.", "COLUMN")]
AppendTo = Annotated[str | None, _option("An earlier dataset. Newer values win.", "ID")]
Combine = Annotated[list[str] | None, _option("Such as sources.0.name=meta.", "FIELD=VALUE")]


def dataset_of(client: Client, files: list[Path], given: dict[str, Any]) -> Dataset:
    """`given` is all of a command's options. Its `time` and `group` become the result's."""
    asked = ("period", "names_from", "values", "append_to", "combine")
    if len(files) == 1 and not any(given[option] for option in asked):
        return upload(client, files[0], given)
    datasets = [_upload(client, file, given) for file in files]
    _check_columns(datasets, given)
    group = _shared_group(datasets) if given.get("group") is None else given["group"]
    sources = {str(index): _source(one, group, given) for index, one in enumerate(datasets)}
    request: Request = {"sources": sources}
    put_settings(request, given["combine"])
    for field in ("period", "append_to"):
        put(request, field, given[field])
    del request["sources"]
    dataset = client.combine(sources.values(), **request)
    for text in dataset.notes:
        note(text)
    note(f"Combined as dataset {dataset.id}, which --append-to can add newer exports to.")
    is_grouped = any(source.get("group") for source in sources.values())
    given["time"] = dataset.columns[0].name
    given["group"] = dataset.columns[1].name if is_grouped else ""
    return dataset


def _upload(client: Client, file: Path, given: dict[str, Any]) -> Dataset:
    """The options may name columns, or a spelling of dates, that only the other files have."""
    try:
        return upload(client, file, given)
    except RefusedError as error:
        fewer = dict(given)
        for problem in error.problems:
            if problem.code == "bad_date_format":
                fewer["date_format"] = None
            elif problem.code == "unknown_column" and (field := problem.field):
                fewer[field] = [one for one in names(fewer[field]) or () if one != problem.column]
        if fewer == given:
            error.problems[:] = [
                problem.model_copy(update={"message": f"{file.name}: {problem.message}"})
                for problem in error.problems
            ]
            raise
    return _upload(client, file, fewer)


def _check_columns(datasets: list[Dataset], given: dict[str, Any]) -> None:
    known = [column.name for dataset in datasets for column in dataset.columns]
    named = [given.get(option) for option in ("time", "group", "names_from")]
    for option in ("values", "text", "blank_as_zero"):
        named += expanded(names(given[option], known) or (), known)
    findings = Findings()
    for name in named:
        if name and name not in known:
            message = f"No file has a column `{name}`. {did_you_mean(name, known)}"
            findings.error("unknown_column", message, column=name)
    findings.raise_errors()


def _shared_group(datasets: list[Dataset]) -> str | None:
    """A column that looks like the group in one file, and that all of them have."""
    shared = set.intersection(*({c.name.casefold() for c in one.columns} for one in datasets))
    columns = (
        column for one in datasets for column in one.columns if column.name.casefold() in shared
    )
    groups = (column.name for column in columns if column.suggested_role == "group")
    return next((name for name in groups if not re.fullmatch(f"{CHANNEL}|campaign.*", name)), None)


def _source(dataset: Dataset, group: str | None, given: dict[str, Any]) -> Request:
    own = [column.name for column in dataset.columns]
    pivot = given["names_from"]
    has_media = any(column.suggested_role == "channel" for column in dataset.columns)
    if pivot is None and has_media and given.get("target") not in own:
        pivot = next((name for name in own if re.fullmatch(CHANNEL, name)), None)
        if pivot:
            note(f"{dataset.name}: Making columns of each `{pivot}`. --names-from sets another.")
    roles = {"time": given.get("time"), "group": group, "names_from": pivot}
    # Exports seldom agree on the case of a header.
    by_folded = {name.casefold(): name for name in own} | {name: name for name in own}
    source = {
        role: by_folded.get(name) or by_folded.get(name.casefold())
        for role, name in roles.items()
        if name
    }
    values = [name for name in expanded(names(given["values"], own) or (), own) if name in own]
    return {"dataset_id": dataset.id, "values": values or None, **source}
