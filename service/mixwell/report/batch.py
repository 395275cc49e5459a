"""The overview of a batch. Each split has a report of its own."""

import polars as pl

from mixwell.ingest.findings import counted
from mixwell.report import vega
from mixwell.report.batch_findings import batch_opening, outcome
from mixwell.report.charts.intervals import Interval, interval_chart
from mixwell.report.content import Figure, Listing, Report, Section
from mixwell.report.provenance import provenance, settings
from mixwell.report.tables import Cell, Table, estimated
from mixwell.report.words import NOTHING, amount, level
from mixwell.schemas.batches import BatchSummary, Split
lazy from mixwell.store.outputs import Outputs

_MOST_DRAWN = 25


def batch_report(outputs: Outputs) -> Report:
    summary = BatchSummary.model_validate_json(outputs.document("summary"))
    request, first = summary.request, batch_opening(summary)
    columns = request.fit.columns
    fits = sorted(summary.fits, key=lambda own: -(own.spend or 0))
    sums = f"Sums of the splits' best estimates, in units of {outcome(summary)}."
    channels = [
        Listing("Over all splits", sums, first.table) if first.table.rows else None,
        _spread(outputs.optional_table("channels"), columns.labels),
    ]
    return Report(
        kind="Batch report",
        title=f"What drives `{columns.target}`, by `{request.split_by}`",
        facts=[counted(len(fits), "split"), *["A refresh"] * bool(request.refresh_of)],
        opening=first,
        sections=[
            Section("What needs a look", [_failures(fits), _changes(fits)]),
            Section("The channels", channels),
            Section("The splits", [_returns(fits, request.fit.interval), _splits(fits, summary)]),
            Section("For the analyst", [settings(request)]),
        ],
        provenance=provenance(outputs.job, summary.provenance),
        names=[columns.target, request.split_by, *columns.labels, *(own.split for own in fits)],
    )


def _failures(fits: list[Split]) -> Listing | None:
    if not (rows := [own for own in fits if own.error]):
        return None
    table = {
        "Split": [own.split for own in rows],
        "Why": [vega.plain(own.error or "") for own in rows],
    }
    return Listing("Not fitted", "A rerun fits only these.", Table.of(table, labels=2))


def _changes(fits: list[Split]) -> Listing | None:
    if not (rows := [own for own in fits if own.is_missed or own.restated or own.surprises]):
        return None
    table = Table.of(
        {
            "Split": [own.split for own in rows],
            "Actual": [
                Cell(amount(own.actual), "outside the interval" * own.is_missed) for own in rows
            ],
            "Forecast": [estimated(own.forecast) for own in rows],
            "Restated": [", ".join(own.restated) or NOTHING for own in rows],
            "Past its old interval": [", ".join(own.surprises) or NOTHING for own in rows],
        }
    )
    caption = "Even a right model's forecast falls outside its interval now and then."
    return Listing("Changed since the last batch", caption, table)


def _spread(table: pl.DataFrame | None, labels: dict[str, str]) -> Figure | None:
    if (
        table is None
        or (rows := table.filter(pl.col("verdict") != "fail").drop_nulls("roi")).is_empty()
    ):
        return None
    names = rows["channel"].unique(maintain_order=True)
    short = dict(zip(names, vega.distinct(labels.get(own, own) for own in names), strict=True))
    rows = rows.select(
        "roi",
        name=pl.col("channel").replace(short),
        place=-pl.col("contribution").sum().over("channel"),
    )
    medians = rows.group_by("name", maintain_order=True).agg(pl.median("roi"), pl.first("place"))
    x, y = vega.amount("roi", "ROI"), vega.category("name")
    tick = {"color": vega.INK, "thickness": 2, "size": 20, "opacity": 1}
    layers = [
        vega.layer("point", {"color": vega.BLUE, "size": 50, "opacity": 0.35}, x=x, y=y),
        vega.layer("tick", tick, x="roi", y=y) | {"data": vega.data(medians)},
        vega.rule("x", 0),
    ]
    caption = "A dot is one split's best estimate, and the black mark their median."
    return Figure(
        "roi", "ROI across the splits", caption, vega.chart(rows, layers, 30 * len(short))
    )


def _returns(fits: list[Split], interval: float) -> Figure | None:
    rows = [Interval(own.split, own.roi) for own in fits if own.roi and own.verdict != "fail"]
    if not rows:
        return None
    caption = f"All paid channels together, with {level(interval)} intervals, by falling spend."
    caption += f" The first {_MOST_DRAWN} are shown." * (len(rows) > _MOST_DRAWN)
    return Figure("splits", "ROI of each split", caption, interval_chart(rows[:_MOST_DRAWN], "ROI"))


def _splits(fits: list[Split], summary: BatchSummary) -> Listing:
    currency = summary.request.fit.currency or ""
    table: dict[str, list[str | Cell]] = {
        "Split": [Cell(own.split, own.id) for own in fits],
        "Health": [Cell(own.verdict or own.state, ", ".join(own.concerns)) for own in fits],
        "Spend": [amount(own.spend, currency) for own in fits],
        "Contribution": [estimated(own.contribution) for own in fits],
        "ROI": [estimated(own.roi) for own in fits],
    }
    caption = "Under each is the id of its fit, which has a full report."
    return Listing("Every split", caption, Table.of(table, 2), is_folded=len(fits) > _MOST_DRAWN)
