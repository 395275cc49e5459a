"""The commands that follow from the table of kinds, the one that compares, and their last step."""

import inspect
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from mixwell.cli.arguments import (
    ListingCommand,
    Request,
    RequestFile,
    Settings,
    literal,
    put,
    put_settings,
    read_request,
)
from mixwell.cli.jobs import find
from mixwell.cli.session import (
    DATA_DIR,
    AsJson,
    DataDir,
    NoReport,
    Report,
    Url,
    check_writable,
    concluded,
    connected,
    finished,
)
from mixwell.kinds import KINDS, Kind
lazy from mixwell.client import Client

commands = typer.Typer()

FitId = Annotated[
    str, typer.Argument(metavar="FIT", help="A fit's id or name, or `last` for the newest.")
]


def ask(client: Client, kind: str, fields: Request, given: dict[str, Any]) -> None:
    report, file, plan = (
        given.get(name) and Path(given[name]) for name in ("report", "request_file", "plan")
    )
    report = None if given["no_report"] else report
    if report:
        check_writable(report, file, plan)
    request = read_request(file)
    put_settings(request, given["settings"])
    for field, value in fields.items():
        put(request, field, value)
    concluded(client, finished(lambda: client.submit(kind, request)), report, given["as_json"])


@commands.command(cls=ListingCommand)
def compare(
    context: typer.Context,
    fits: Annotated[
        list[str] | None, typer.Argument(help="Fits' ids or names. By default, the two newest.")
    ] = None,
    folds: Annotated[int | None, typer.Option(help="Forecast tests: 3, or 0 for none.")] = None,
    request_file: RequestFile = None,
    settings: Settings = None,
    report: Report = Path("comparison.html"),
    no_report: NoReport = False,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """Put fits side by side, and test which forecasts better."""
    with connected(url, data_dir, as_json) as client:
        ids = [find(client, fit, "fit").id for fit in fits or []]
        if not (ids or "fit_ids" in read_request(request_file)):
            ids = [job.id for job in islice(client.jobs("succeeded", "fit"), 2)][::-1]
        ask(client, "comparison", {"fit_ids": ids or None, "folds": folds}, context.params)


def _add_command(kind: Kind) -> None:
    fields = {path.replace(".", "_"): path for path in kind.options}

    def command(
        fit: FitId,
        request_file: RequestFile = None,
        settings: Settings = None,
        report: Report = Path(f"{kind.name}.html"),
        no_report: NoReport = False,
        url: Url = None,
        data_dir: DataDir = DATA_DIR,
        as_json: AsJson = False,
        **options: str | None,
    ) -> None:
        given: Request = {"request_file": request_file, "settings": settings}
        with connected(url, data_dir, as_json) as client:
            request = {path: literal(options[name]) for name, path in fields.items()}
            request["fit_id"] = find(client, fit, "fit").id
            given |= {"report": report, "no_report": no_report, "as_json": as_json}
            ask(client, kind.name, request, given)

    first, *shared, _ = inspect.signature(command).parameters.values()
    own = [
        shared[0].replace(name=name, annotation=Annotated[str | None, typer.Option(help=help)])
        for name, help in zip(fields, kind.options.values(), strict=True)
    ]
    command.__signature__ = inspect.Signature([first, *own, *shared])  # type: ignore[attr-defined]
    commands.command(kind.command, cls=ListingCommand, help=kind.purpose)(command)


for _kind in KINDS.values():
    if _kind.command:
        _add_command(_kind)
