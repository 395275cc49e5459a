"""Commands that ask questions of finished fits."""

from pathlib import Path
from typing import Annotated, Any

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
)
from mixwell.cli.jobs import find
from mixwell.cli.questions import FitId, ask
from mixwell.cli.session import (
    DATA_DIR,
    AsJson,
    DataDir,
    NoReport,
    Report,
    Url,
    connected,
)
lazy from mixwell.client import Client

commands = typer.Typer()

Plan = Annotated[
    Path | None, typer.Option(help="A file of future rows, with the fit's columns and no target.")
]
Horizon = Annotated[
    int | None, typer.Option(help="Build so many future periods. A plan may then be partial.")
]
Start = Annotated[str | None, typer.Option(help="The first period that counts.")]
End = Annotated[str | None, typer.Option(help="The last period that counts.")]
Groups = Annotated[list[str] | None, typer.Option(help="Only these sites or geos.")]


@commands.command(cls=ListingCommand)
def scenario(
    context: typer.Context,
    fit: FitId,
    scale: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FACTOR", help="Multiply a channel or a control."),
    ] = None,
    horizon: Horizon = None,
    plan: Plan = None,
    goal: Annotated[float | None, typer.Option(help="With a future: a total to reach.")] = None,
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

    For example: mixwell scenario last --horizon 13 --scale tv=0 search=1.2
    """
    with connected(url, data_dir, as_json) as client:
        fields = {
            "scale": pairs(scale, "--scale", "tv=1.2") or None,
            "goal.events": goal,
            "goal.by": literal(by),
        }
        ask(client, "scenario", fields | _question(client, context.params), context.params)


@commands.command(cls=ListingCommand)
def allocate(
    context: typer.Context,
    fit: FitId,
    budget: Annotated[float | None, typer.Option(help="The current spend by default.")] = None,
    target: Annotated[
        float | None, typer.Option(help="Instead, the least spend that reaches this total.")
    ] = None,
    target_roi: Annotated[
        float | None, typer.Option(help="Instead, the most spend whose total ROI is this.")
    ] = None,
    flighting: Annotated[
        bool, typer.Option("--flighting", help="Also choose when and where to spend.")
    ] = False,
    caution: Annotated[
        float | None, typer.Option(help="0 to 1: trade expected gain for a safer lower end.")
    ] = None,
    visits: Annotated[
        list[str] | None,
        typer.Option(metavar="CHANNEL=COUNT", help="Instead, place this many whole visits."),
    ] = None,
    horizon: Horizon = None,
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

    For example: mixwell allocate last --horizon 13 --budget 2000000 --set bounds.tv.min=300000
    """
    with connected(url, data_dir, as_json) as client:
        totals = pairs(visits, "--visits", "cra=40").items()
        capacities = {channel: {"total": total} for channel, total in totals}
        fields = {"budget": budget, "target": target, "visits": capacities or None}
        fields |= {"target_roi": target_roi, "caution": caution}
        # An object keeps the limits that `--set` or a request file has given.
        fields["flighting"] = {} if flighting else None
        ask(client, "allocation", fields | _question(client, context.params), context.params)


def _question(client: Client, given: dict[str, Any]) -> Request:
    plan = given["plan"] and uploads.upload(client, Path(given["plan"]), {})
    return {
        "fit_id": find(client, given["fit"], "fit").id,
        "dataset_id": plan and plan.id,
        "horizon": given["horizon"],
        "window.start": literal(given["start"]),
        "window.end": literal(given["end"]),
        "groups": names(given["groups"] or None),
    }
