"""From a file to a printed summary and a report."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from mixwell.cli import combining, uploads
from mixwell.cli.arguments import (
    Labels,
    ListingCommand,
    Name,
    Request,
    RequestFile,
    Settings,
    labels_of,
    literal,
    names,
    put,
    put_settings,
    read_request,
)
from mixwell.cli.session import (
    DATA_DIR,
    AsJson,
    DataDir,
    NoReport,
    Report,
    Url,
    audit_path,
    check_writable,
    concluded,
    connected,
    finished,
    reported,
)
from mixwell.ingest.wildcards import expanded
lazy from mixwell.cli.printing import note
lazy from mixwell.ingest.findings import listed
lazy from mixwell.schemas.jobs import Dataset
lazy from mixwell.schemas.problems import invalid

commands = typer.Typer()


def _role(help: str) -> Any:
    return typer.Option(help=help, metavar="COLUMN", rich_help_panel="Columns")


def _model(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Model")


@commands.command(cls=ListingCommand)
def fit(
    context: typer.Context,
    files: Annotated[list[Path] | None, combining.FILES] = None,
    target: Annotated[str | None, _role("What is to be explained.")] = None,
    channels: Annotated[list[str] | None, _role("Paid channels: spend, clicks or visits.")] = None,
    time: Annotated[str | None, _role('By default, the obvious one; "" for row order.')] = None,
    group: Annotated[str | None, _role('The site or geo; likewise, and "" for none.')] = None,
    region: Annotated[str | None, _role("What each group lies in, such as a country.")] = None,
    controls: Annotated[list[str] | None, _role("Other causes of the target.")] = None,
    organic: Annotated[list[str] | None, _role("Channels that have no spend.")] = None,
    size: Annotated[str | None, _role("Days open, or the size of a geo.")] = None,
    value: Annotated[str | None, _role("Money per unit of the target.")] = None,
    split_by: Annotated[str | None, _role("Fit a batch: one model for each value.")] = None,
    family: Annotated[str | None, _model("bayes (the default) or forest.")] = None,
    likelihood: Annotated[
        str | None, _model("Bayes: poisson, negative_binomial, normal or student_t.")
    ] = None,
    max_lag: Annotated[int | None, _model("The number of lags, counting from lag 0.")] = None,
    holidays: Annotated[
        str | None, _model("A country or subdivision, such as DE or GB-SCT.")
    ] = None,
    holdout: Annotated[int | None, _model("Final periods on which to test a forecast.")] = None,
    trials: Annotated[int | None, _model("Forest: the length of the search.")] = None,
    preset: Annotated[str | None, _model("published: the method as its article has it.")] = None,
    start: Annotated[str | None, _model("Where contributions, shares and ROI start.")] = None,
    end: Annotated[str | None, _model("Where they end.")] = None,
    interval: Annotated[float | None, _model("The level of intervals: 0.9 by default.")] = None,
    currency: Annotated[str | None, _model("What spend is in, such as $ or CHF.")] = None,
    seed: Annotated[int | None, _model("The same seed gives the same numbers.")] = None,
    audit: Annotated[
        bool, typer.Option("--audit", help="Then audit the fit, and save that report beside it.")
    ] = False,
    name: Name = None,
    label: Labels = None,
    request_file: RequestFile = None,
    settings: Settings = None,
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
    """Fit a model to a file or several exports, print what it found, and save a report.

    For example: mixwell fit sales.csv --target revenue --channels tv radio --controls price
    """
    with reported(as_json):
        request = read_request(request_file)
        put_settings(request, settings)
        put(request, "name", name)
        put(request, "labels", labels_of(label) or None)
        for file in (files := files or []):
            file.stat()
        if not files and "dataset_id" not in request:
            raise invalid("usage", "Give a file to fit, or a --request that has a `dataset_id`.")
        if audit and split_by:
            raise invalid("usage", "An audit is of one fit. Run `mixwell audit` on a split's fit.")
        for path in [] if no_report else [report, audit_path(report)][: 1 + audit]:
            check_writable(path, *files, request_file)
    with connected(url, data_dir, as_json) as client:
        if files:
            # Exports are joined on the column that then splits them.
            joined_on = context.params["group"] = split_by if group is None else group
            dataset = combining.dataset_of(client, files, context.params)
            if split_by and joined_on == split_by:
                context.params["group"] = group
        else:
            dataset = client.dataset(str(request["dataset_id"]))
        _add_options(request, context.params, dataset)
        if not request_file:
            _add_obvious_roles(request["columns"], dataset, split_by)
        _check_target(request["columns"], dataset, files)
        _note_readings(request["columns"], dataset)
        if split_by:
            own: Request = {
                field: request.pop(field) for field in ("name", "labels") if field in request
            }
            request = {"split_by": split_by, "fit": request, **own}
        run = finished(lambda: client.submit("batch" if split_by else "fit", request))
        concluded(client, run, None if no_report else report, as_json, audit)


def _add_options(request: Request, given: dict[str, Any], dataset: Dataset) -> None:
    known = {column.name for column in dataset.columns}
    request["dataset_id"] = dataset.id
    for part in ("columns", "model"):
        if not isinstance(request.get(part), dict):
            request[part] = {}
    for role in ("target", "time", "group", "region", "size", "value"):
        if given[role] is not None:
            request["columns"][role] = given[role] or None
    for role in ("channels", "organic", "controls"):
        put(request, f"columns.{role}", names(given[role] or None, known))
    for name in ("family", "likelihood", "max_lag", "holidays", "holdout", "trials", "preset"):
        put(request, f"model.{name}", given[name])
    request["model"].setdefault("family", "bayes")
    for name in ("start", "end"):
        put(request, f"window.{name}", literal(given[name]))
    for name in ("interval", "currency", "seed"):
        put(request, name, given[name])


def _used(columns: Request) -> list[Any]:
    listed = [role if isinstance(role, list) else [role] for role in columns.values()]
    items = [item for role in listed for item in role]
    parts = [list(item.values()) if isinstance(item, dict) else [item] for item in items]
    return [name for part in parts for name in part]


def _suggested(dataset: Dataset, role: str) -> list[str]:
    return [column.name for column in dataset.columns if column.suggested_role == role]


def _add_obvious_roles(columns: Request, dataset: Dataset, split_by: str | None) -> None:
    """Otherwise a file with its newest row first, or many sites, would be read as one series."""
    for role in ("time", "group"):
        free = [
            name for name in _suggested(dataset, role) if name not in [*_used(columns), split_by]
        ]
        if free and role not in columns:
            columns[role] = free[0]
            note(f'Using `{free[0]}` as the {role} column. --{role} sets another, or "" for none.')


def _check_target(columns: Request, dataset: Dataset, files: list[Path]) -> None:
    if columns.get("target"):
        return
    every = listed((column.name for column in dataset.columns), 40)
    message = f"Say what is to be explained with --target. The columns are {every}."
    if files and _suggested(dataset, "target"):
        words = ["mixwell", "fit", *map(str, files)]
        for option in ("target", "channels", "controls"):
            found = _suggested(dataset, option.removesuffix("s"))
            words += [f"--{option}", *found] if found else []
        message += f" Going by their names, try:\n  {shlex.join(words)}"
    raise invalid("missing", message, "columns.target")


def _note_readings(columns: Request, dataset: Dataset) -> None:
    given = [name for name in _used(columns) if isinstance(name, str)]
    used = expanded(given, [column.name for column in dataset.columns])
    for column in dataset.columns:
        for text in column.notes if column.name in used else ():
            note(f"`{column.name}`: {text}")
