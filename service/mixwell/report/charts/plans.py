"""Charts of scenarios and allocations."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from mixwell.report import vega
from mixwell.report.charts.intervals import Interval, interval_chart
from mixwell.report.content import Figure, Spec
from mixwell.report.words import amount, between
from mixwell.schemas.allocations import AllocationSummary
from mixwell.schemas.base import Estimate
from mixwell.schemas.scenarios import GoalResult

_MOST_POINTS, _MOST_GROUPS, _MOST_SLOTS = 400, 20, 60


def _sampled(periods: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Intervals cannot be averaged, so a long series is thinned instead."""
    step = (periods.height - 1) // _MOST_POINTS + 1
    return periods.gather_every(step), f" One period in {step} is drawn." * (step > 1)


def _banded(rows: pl.DataFrame, y: Spec) -> list[Spec]:
    x = vega.time(rows["time"].dtype, "Period")
    if rows.height == 1:
        return [
            vega.layer("rule", vega.BAND | {"strokeWidth": 12}, x=x, y=y, y2="upper"),
            vega.layer("point", {"color": vega.BLUE}, x=x, y="mean"),
        ]
    return [
        vega.layer("area", vega.BAND, x=x, y=y, y2="upper"),
        vega.layer("line", vega.LINE, x=x, y="mean"),
    ]


def forecast(periods: pl.DataFrame, unit: str, level: str) -> Figure:
    rows, thinned = _sampled(periods.select("time", "mean", "lower", "upper", "base"))
    y = vega.amount("lower", unit, zero=False)
    y["scale"] |= {"padding": 12}
    layers = _banded(rows, y)
    caption = f"The scenario, with the {level} interval of what would be seen.{thinned}"
    if (periods["difference"] != 0).any():
        dashed = {"color": vega.INK, "strokeDash": vega.DASHED, "strokeWidth": 1.2}
        layers.append(vega.layer("line", dashed, x=layers[0]["encoding"]["x"], y="base"))
        caption += " The dashed line is the forecast with nothing changed."
    return Figure("forecast", "Period by period", caption, vega.chart(rows, layers, 230))


def _differences(table: pl.DataFrame, key: str) -> pl.DataFrame:
    return table.select(key, mean="difference", lower="difference_lower", upper="difference_upper")


def difference(periods: pl.DataFrame, unit: str, level: str) -> Figure | None:
    if (periods["difference"] == 0).all():
        return None
    rows, thinned = _sampled(_differences(periods, "time"))
    layers = [*_banded(rows, vega.amount("lower", f"Change in {unit}")), vega.rule("y", 0)]
    caption = f"The scenario less the unchanged plan, with its {level} interval.{thinned}"
    return Figure("difference", "What the change does", caption, vega.chart(rows, layers, 170))


def goal(table: pl.DataFrame | None, result: GoalResult | None, target: str) -> Figure | None:
    if table is None or result is None:
        return None
    rows, thinned = _sampled(table)
    layers = _banded(rows, vega.amount("lower", f"Total {target}", zero=False))
    limit = {"color": vega.RED, "strokeDash": vega.DASHED, "strokeWidth": 1.5}
    due = vega.layer("rule", limit, x=layers[0]["encoding"]["x"])
    layers += [
        vega.rule("y", result.events, **limit),
        due | {"data": vega.data([{"time": result.by}])},
    ]
    caption = (
        f"The running total and its interval. The dashed lines are the goal of "
        f"{amount(result.events)} and its deadline.{thinned}"
    )
    return Figure("goal", "Towards the goal", caption, vega.chart(rows, layers, 230))


def by_group(table: pl.DataFrame | None, unit: str, level: str) -> Figure | None:
    if table is None or table.height < 2:
        return None
    is_change = (table["difference"] != 0).any()
    rows = _differences(table, "group") if is_change else table
    largest = rows.sort(pl.col("mean").abs(), "group", descending=[True, False]).head(_MOST_GROUPS)
    intervals = [
        Interval(name, Estimate(mean=mean, lower=lower, upper=upper))
        for name, mean, lower, upper in largest.select("group", "mean", "lower", "upper").rows()
    ]
    title = f"Change in {unit}" if is_change else f"Total of {unit}"
    caption = f"{title}, with {level} intervals."
    if len(intervals) < table.height:
        caption += f" These are the {len(intervals)} largest of {table.height:,}."
    return Figure("groups", "Group by group", caption, interval_chart(intervals, title))


def _paired_bars(pairs: Sequence[tuple[str, float, float]], title: str) -> Spec:
    short, tones = (
        vega.labels(name for name, *_ in pairs),
        {"Current": vega.FAINT, "Best": vega.BLUE},
    )
    rows = [
        {"name": short[name], "place": place, "kind": kind, "value": value, "text": amount(value)}
        for place, (name, *values) in enumerate(pairs)
        for kind, value in zip(tones, values, strict=True)
    ]
    place = vega.paired("name", list(tones))
    colour = vega.keyed("kind", tones, symbolType="square")
    text = {"align": "left", "dx": 5, "fontSize": 11, "color": vega.INK}
    layers = [
        vega.layer("bar", x=vega.amount("value", title), color=colour, **place),
        vega.layer("text", text, x="value", text={"field": "text"}, **place),
    ]
    return vega.chart(rows, layers, len(rows) * (19 if len(rows) < 25 else 16))


def _amounts(summary: AllocationSummary) -> str:
    return "Visits" if summary.aim == "visits" else "Spend"


def split(summary: AllocationSummary) -> Figure:
    rows = sorted(summary.channels, key=lambda row: -row.optimal)
    spec = _paired_bars(
        [(row.channel, row.current, row.optimal) for row in rows], _amounts(summary)
    )
    caption = f"{_amounts(summary)} from {between(summary.start, summary.end)}."
    return Figure("allocation", "The current plan against the best", caption, spec)


def response(table: pl.DataFrame | None, summary: AllocationSummary, unit: str) -> Figure | None:
    if table is None:
        return None
    channels = sorted(summary.channels, key=lambda row: -row.optimal)
    short, rows = vega.labels(row.channel for row in channels), []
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
    dot = {"size": 80, "stroke": vega.INK, "strokeWidth": 1}
    layers = [
        vega.layer("line", vega.LINE, "datum.kind == 'curve'", x=x, y=y),
        vega.layer(
            "point", dot | {"fill": "white"}, "datum.kind == 'Current'", x="spend", y="gain"
        ),
        vega.layer(
            "point", dot | {"fill": vega.ORANGE}, "datum.kind == 'Best'", x="spend", y="gain"
        ),
    ]
    caption = (
        f"The expected change in {unit} as one channel moves and the others stay at their best. "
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


def schedule(plan: pl.DataFrame, summary: AllocationSummary) -> Figure | None:
    """Whole visits: where and when."""
    visits = plan.filter(pl.col("optimal") > 0).with_columns(pl.col("group").fill_null("All"))
    if visits.is_empty():
        return None
    times = plan["time"].unique().sort()
    visits = visits.filter(pl.col("time") <= times[:_MOST_SLOTS].max())
    totals = visits.group_by("group").agg(pl.col("optimal").sum())
    busiest = totals.sort("optimal", "group", descending=[True, False])["group"][:_MOST_GROUPS]
    short = vega.labels(busiest)
    kinds = vega.labels(row.channel for row in summary.channels[: len(vega.SHAPES)])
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
