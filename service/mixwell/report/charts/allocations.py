"""Charts of allocations."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from mixwell.report import vega
from mixwell.report.charts.plans import by_period, short_labels
from mixwell.report.content import Figure, Spec
from mixwell.report.voice import Voice
from mixwell.report.words import amount, between
from mixwell.schemas.allocations import AllocationSummary

_MOST_GROUPS, _MOST_SLOTS = 20, 60
_TONES = {"Current": vega.FAINT, "Best": vega.BLUE}
_DOT = {"size": 80, "stroke": vega.INK, "strokeWidth": 1}


def _paired_bars(pairs: Sequence[tuple[str, float, float]], title: str) -> Spec:
    short = vega.labels(name for name, *_ in pairs)
    rows = [
        {"name": short[name], "place": place, "kind": kind, "value": value, "text": amount(value)}
        for place, (name, *values) in enumerate(pairs)
        for kind, value in zip(_TONES, values, strict=True)
    ]
    place = vega.paired("name", list(_TONES))
    colour = vega.keyed("kind", _TONES, symbolType="square")
    text = {"align": "left", "dx": 5, "fontSize": 11, "color": vega.INK}
    layers = [
        vega.layer("bar", x=vega.amount("value", title), color=colour, **place),
        vega.layer("text", text, x="value", text={"field": "text"}, **place),
    ]
    return vega.chart(rows, layers, len(rows) * (19 if len(rows) < 25 else 16))


def _amounts(summary: AllocationSummary) -> str:
    return "Visits" if summary.aim == "visits" else "Spend"


def split(summary: AllocationSummary, voice: Voice) -> Figure:
    rows = sorted(summary.channels, key=lambda row: -row.optimal)
    spec = _paired_bars(
        [(voice.label(row.channel), row.current, row.optimal) for row in rows], _amounts(summary)
    )
    caption = f"{_amounts(summary)} from {between(summary.start, summary.end)}."
    return Figure("allocation", "The current plan against the best", caption, spec)


def response(table: pl.DataFrame | None, summary: AllocationSummary, voice: Voice) -> Figure | None:
    if table is None:
        return None
    channels = sorted(summary.channels, key=lambda row: -row.optimal)
    short, rows = short_labels((row.channel for row in channels), voice), []
    for place, row in enumerate(channels):
        own = {"panel": short[row.channel], "place": place}
        curve = table.filter(channel=row.channel).sort("spend").select("spend", "gain")
        rows += [own | {"kind": "curve"} | point for point in curve.to_dicts()]
        for kind, spend in (("Current", row.current), ("Best", row.optimal)):
            # A bound may keep the curve from reaching the current spend.
            if curve["spend"][0] <= spend <= curve["spend"][-1]:
                gain = float(np.interp(spend, curve["spend"], curve["gain"]))
                rows.append(own | {"kind": kind, "spend": spend, "gain": gain})
    x = vega.amount("spend", "Spend", zero=False, grid=False, tickCount=3)
    y = vega.amount("gain", zero=False, tickCount=4)
    layers = [
        vega.layer("line", vega.LINE, "datum.kind == 'curve'", x=x, y=y),
        vega.layer(
            "point", _DOT | {"fill": "white"}, "datum.kind == 'Current'", x="spend", y="gain"
        ),
        vega.layer(
            "point", _DOT | {"fill": vega.ORANGE}, "datum.kind == 'Best'", x="spend", y="gain"
        ),
    ]
    caption = (
        f"The expected change in {voice.outcome} as one channel moves and the others stay. "
        "The hollow dot is the current spend, and the filled one is the best."
    )
    return Figure("response", "Why this split", caption, vega.panels(rows, layers))


def group_split(table: pl.DataFrame | None, summary: AllocationSummary) -> Figure | None:
    if table is None or (count := table["group"].n_unique()) < 2:
        return None
    totals = table.group_by("group").agg(pl.col("current", "optimal").sum())
    moved = (pl.col("optimal") - pl.col("current")).abs()
    shown = totals.sort(moved, "group", descending=[True, False]).head(_MOST_GROUPS // 2 + 2)
    pairs = shown.sort("optimal", "group", descending=[True, False]).rows()
    caption = f"{_amounts(summary)} over all channels."
    if shown.height < count:
        caption += f" These {shown.height} of {count:,} move the most."
    return Figure("groups", "Group by group", caption, _paired_bars(pairs, _amounts(summary)))


def schedule(plan: pl.DataFrame, summary: AllocationSummary, voice: Voice) -> Figure | None:
    """Whole visits: where and when."""
    visits = plan.filter(pl.col("optimal") > 0).with_columns(pl.col("group").fill_null("All"))
    if visits.is_empty():
        return None
    times = plan["time"].unique().sort()
    visits = visits.filter(pl.col("time") <= times[:_MOST_SLOTS].max())
    totals = visits.group_by("group").agg(pl.col("optimal").sum())
    busiest = totals.sort("optimal", "group", descending=[True, False])["group"][:_MOST_GROUPS]
    short = vega.labels(busiest)
    kinds = short_labels([row.channel for row in summary.channels[: len(vega.SHAPES)]], voice)
    rows = [
        {"name": short[group], "place": list(short).index(group), "time": time, "kind": kinds[name]}
        for group, time, name in visits.select("group", "time", "channel").rows()
        if group in short and name in kinds
    ]
    if not rows:
        return None
    x = vega.time(times.dtype, "Period")
    x["scale"] |= {"padding": 12}
    names = list(kinds.values())
    marks = vega.layer(
        "point",
        {"size": 55},
        x=x,
        color=vega.keyed("kind", dict(zip(names, vega.PALETTE, strict=False))),
        shape=vega.keyed("kind", dict(zip(names, vega.SHAPES, strict=False))),
        **vega.paired("name", names, grid=True),
    )
    caption = "A mark for each period with a visit. The table `plan` has the whole schedule."
    if len(short) < totals.height or len(times) > _MOST_SLOTS:
        caption += f" Shown: {len(short)} groups, and the first {len(times[:_MOST_SLOTS])} periods."
    height = len(short) * (14 + 7 * len(names))
    return Figure("schedule", "The schedule", caption, vega.chart(rows, [marks], height))


def calendar(plan: pl.DataFrame, voice: Voice) -> Figure:
    amounts = plan.select("channel", "time", Current="current_spend", Best="optimal_spend")
    caption = "Spend in each period. Each panel has its own scale, and the table `plan` every row."
    return Figure("calendar", "When to spend", caption, by_period(amounts, _TONES, voice))


def frontier(table: pl.DataFrame, summary: AllocationSummary, voice: Voice, level: str) -> Figure:
    x = vega.amount("spend", "Budget", zero=False, grid=False)
    y = vega.amount("gain_lower", f"Change in {voice.outcome}")
    dashed = {"color": vega.INK, "strokeDash": vega.DASHED, "strokeWidth": 1.2}
    layers = [
        vega.layer("area", vega.BAND, x=x, y=y, y2="gain_upper"),
        vega.rule("y", 0, color=vega.FAINT),
        vega.layer("line", dashed, x="spend", y="gain_from_budget"),
        vega.layer("line", vega.LINE, x="spend", y="gain"),
    ]
    for fill, spend, gain in (
        ("white", summary.current_spend, 0.0),
        (vega.ORANGE, summary.optimal_spend, summary.gain.mean),
    ):
        point = vega.layer("point", _DOT | {"fill": fill}, x="spend", y="gain")
        layers.append(point | {"data": vega.data([{"spend": spend, "gain": gain}])})
    caption = (
        f"The gain over the current plan (hollow dot) at the best mix for each budget, with its "
        f"{level} interval. The filled dot is this plan, and the dashed line the current mix."
    )
    return Figure("frontier", "What other budgets bring", caption, vega.chart(table, layers, 240))
