"""Commands that ask questions of finished fits."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mixwell.cli import uploads
from mixwell.cli.arguments import (
    ListingCommand,
    Request,
    RequestFile,
    Settings,
    literal,
    names,
    pairs,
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

if TYPE_CHECKING:
    from mixwell.client import Client
    from mixwell.schemas.jobs import Kind

commands = typer.Typer()

FitId = Annotated[str, typer.Argument(metavar="FIT", help="A fit's id, or `last` for the newest.")]
Plan = Annotated[
    Path | None, typer.Option(help="A file of future rows, with the fit's columns and no target.")
]
Start = Annotated[str | None, typer.Option(help="The first period that counts.")]
End = Annotated[str | None, typer.Option(help="The last period that counts.")]
Groups = Annotated[list[str] | None, typer.Option(help="Only these sites or geos.")]


@commands.command(cls=ListingCommand)
def scenario(
    context: typer.Context,
    fit: FitId,
    scale: Annotated[
        list[str] | None, typer.Option(metavar="CHANNEL=FACTOR", help="Multiply a channel.")
    ] = None,
    plan: Plan = None,
    goal: Annotated[float | None, typer.Option(help="With a plan: a total to reach.")] = None,
    by: Annotated[str | None, typer.Option(help="The goal's deadline.")] = None,
    start: Start = None,
    end: End = None,
    groups: Groups = None,
    request_file: RequestFile = None,
    settings: Settings = None,
    report: Report = Path("scenario.html"),
    no_report: NoReport = False,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """Predict a changed past or a future plan.

    For example: mixwell scenario last --scale tv=0 search=1.2
    """
    with connected(url, data_dir, as_json) as client:
        fields = {
            "scale": pairs(scale, "--scale", "tv=1.2") or None,
            "goal.events": goal,
            "goal.by": literal(by),
        }
        _ask(client, "scenario", fields | _question(client, context.params), context.params)


@commands.command(cls=ListingCommand)
def allocate(
    context: typer.Context,
    fit: FitId,
    budget: Annotated[float | None, typer.Option(help="The current spend by default.")] = None,
    target: Annotated[
        float | None, typer.Option(help="Instead, the least spend that reaches this total.")
    ] = None,
    visits: Annotated[
        list[str] | None,
        typer.Option(metavar="CHANNEL=COUNT", help="Instead, place this many whole visits."),
    ] = None,
    plan: Plan = None,
    start: Start = None,
    end: End = None,
    groups: Groups = None,
    request_file: RequestFile = None,
    settings: Settings = None,
    report: Report = Path("allocation.html"),
    no_report: NoReport = False,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """Find the best use of a budget, or of a number of visits.

    For example: mixwell allocate last --budget 2000000 --set bounds.tv.min=300000
    """
    with connected(url, data_dir, as_json) as client:
        totals = pairs(visits, "--visits", "cra=40").items()
        capacities = {channel: {"total": total} for channel, total in totals}
        fields = {"budget": budget, "target": target, "visits": capacities or None}
        _ask(client, "allocation", fields | _question(client, context.params), context.params)


@commands.command(cls=ListingCommand)
def compare(
    context: typer.Context,
    fits: Annotated[
        list[str] | None, typer.Argument(help="Fits' ids. By default, the two newest.")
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
        _ask(client, "comparison", {"fit_ids": ids or None, "folds": folds}, context.params)


def _question(client: "Client", given: dict[str, Any]) -> Request:
    plan = given["plan"] and uploads.upload(client, Path(given["plan"]), {})
    return {
        "fit_id": find(client, given["fit"], "fit").id,
        "dataset_id": plan and plan.id,
        "window.start": literal(given["start"]),
        "window.end": literal(given["end"]),
        "groups": names(given["groups"] or None),
    }


def _ask(client: "Client", kind: "Kind", fields: Request, given: dict[str, Any]) -> None:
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
