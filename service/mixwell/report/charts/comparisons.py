"""Charts that put fits side by side."""

from typing import Literal

import polars as pl

from mixwell.report import vega
from mixwell.report.charts.intervals import limits
from mixwell.report.charts.series import over_time
from mixwell.report.content import Figure, Spec
from mixwell.report.words import level
from mixwell.schemas.base import settled
from mixwell.schemas.comparisons import ComparisonSummary

_MEASURES = {
    "effect_share": ("shares", "Share of effect"),
    "roi": ("roi", "Return so far (ROI)"),
    "contribution": ("contributions", "Contribution"),
}
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3]]


def _styled(summary: ComparisonSummary, styles: list[object]) -> Spec:
    """The lists differ in length, so ten fits get ten different pairs of colour and shape."""
    chosen = {own.label: styles[place % len(styles)] for place, own in enumerate(summary.fits)}
    return vega.keyed("kind", chosen, columns=5)


def _marks(summary: ComparisonSummary) -> Spec:
    return {"color": _styled(summary, [*vega.PALETTE]), "shape": _styled(summary, [*vega.SHAPES])}


def side_by_side(
    summary: ComparisonSummary, measure: Literal["effect_share", "roi", "contribution"]
) -> Figure | None:
    channels = sorted(summary.channels, key=lambda own: -own.fits[0].contribution.mean)
    short = vega.labels(own.channel for own in channels)
    views = (view for own in channels for view in own.fits)
    low, high = limits([estimate for view in views if (estimate := getattr(view, measure))])
    rows = [
        {"name": short[own.channel], "place": place, "kind": view.label, "spend": view.spend_share}
        | {end: min(max(value, low), high) for end, value in estimate}
        | {
            "is_cut": estimate.lower < low or estimate.upper > high,
            "inside": low <= estimate.mean <= high,
        }
        for place, own in enumerate(channels)
        for view in own.fits
        if (estimate := getattr(view, measure))
    ]
    if not rows:
        return None
    name, title = _MEASURES[measure]
    is_share = measure == "effect_share"
    x = vega.amount("lower", None, format="%") if is_share else vega.amount("lower")
    place, marks = vega.paired("name", [own.label for own in summary.fits]), _marks(summary)
    bar = {"strokeWidth": 5, "strokeCap": "round", "opacity": 0.35}
    layers = [
        vega.layer("rule", bar, x=x, x2="upper", color=marks["color"], **place),
        vega.rule("x", 0),
        vega.layer("point", {"size": 60}, "datum.inside", x="mean", **marks, **place),
    ]
    caption = f"Each fit's estimate, with its {level(settled(summary.request.interval))} interval."
    if any(row["is_cut"] for row in rows):
        caption += " The widest run past the edge."
    if is_share:
        tick = {"color": vega.INK, "thickness": 2, "size": 14, "opacity": 1}
        layers.append(vega.layer("tick", tick, x="spend", **place))
        caption += " The upright black mark is the channel's share of spend."
    height = len({row["name"] for row in rows}) * (14 + 12 * len(summary.fits))
    return Figure(name, title, caption, vega.chart(rows, layers, height))


def folds(summary: ComparisonSummary, table: pl.DataFrame | None) -> Figure | None:
    if table is None:
        return None
    name = pl.format("{} to {}", "start", "end")
    rows = table.select("rmse", name=name, place="fold", kind="label")
    place, marks = vega.paired("name", [own.label for own in summary.fits]), _marks(summary)
    layers = [
        vega.layer(
            "rule", x=vega.amount("rmse", "RMSE"), x2={"datum": 0}, color=marks["color"], **place
        ),
        vega.layer("point", {"size": 70}, x="rmse", **marks, **place),
    ]
    caption = "Each fit learned from all that came before a fold, and forecast it. Lower is better."
    if summary.seasonal_naive:
        rows = rows.with_columns(naive=table["seasonal_naive_rmse"])
        tick = {"color": vega.MUTED, "thickness": 2, "size": 14, "opacity": 1}
        layers.append(vega.layer("tick", tick, x="naive", **place))
        caption += " The upright grey mark is the seasonal-naive forecast's."
    spec = vega.chart(rows, layers, len(summary.folds) * (14 + 12 * len(summary.fits)))
    return Figure("folds", "Error in each fold", caption, spec)


def forecasts(summary: ComparisonSummary, table: pl.DataFrame | None) -> Figure | None:
    if table is None:
        return None
    table = table.drop_nulls("actual").rename({"label": "kind"})
    periods = table.select(pl.col("time").unique().sort()).with_row_index("period")
    naive = ["seasonal_naive"] * bool(summary.seasonal_naive)
    rows, step = over_time(table, periods, ["actual", "mean", *naive], ("kind",))
    x = vega.time(rows["time"].dtype, "Period")
    colour, dash = _styled(summary, [*vega.PALETTE]), _styled(summary, [*_DASHES])
    colour["legend"] |= {"symbolType": "stroke", "symbolStrokeWidth": 2, "symbolSize": 300}
    first = {
        "data": vega.data(rows.filter(kind=summary.fits[0].label).select("time", "actual", *naive))
    }
    layers = [
        vega.layer("line", x=x, y=vega.amount("mean", zero=False), color=colour, strokeDash=dash),
        vega.layer("point", {"color": vega.INK, "size": 18}, x=x, y="actual") | first,
    ]
    caption = "Black dots are what happened, summed over any groups."
    if naive:
        layers.insert(1, vega.layer("line", {"color": vega.FAINT}, x=x, y=naive[0]) | first)
        caption += " The grey line is the seasonal-naive forecast."
    caption += f" Each point is the mean of {step} periods." * (step > 1)
    return Figure(
        "forecasts", "The forecasts", caption, vega.chart(rows.drop("actual"), layers, 220)
    )
