"""Sites or geos: their timelines and their rankings. However many there are, a few are drawn."""

import numpy as np
import polars as pl

from mixwell.models.baseline import is_count
from mixwell.report import vega
from mixwell.report.charts.intervals import Interval, interval_chart
from mixwell.report.content import Figure
from mixwell.report.fit_results import FitResults
from mixwell.schemas.base import Estimate

_LANES, _LANE_PERIODS = 12, 70
_LANE_MARKS = (("triangle-down", -10), ("triangle-up", 10), ("diamond", -17), ("square", 17))
_ENDS, _LEADERS = 10, 12


def swimlane(fit: FitResults) -> Figure | None:
    panel = fit.panel
    if not (fit.is_grouped and (fit.is_count or is_count(panel))):
        return None
    # Merging periods would fill every lane, so a long study is shown by its busiest stretch.
    periods = np.sort(panel.period)
    starts = np.unique(periods)
    held = np.searchsorted(periods, starts + _LANE_PERIODS) - np.searchsorted(periods, starts)
    start = starts[held.argmax()]
    inside = (panel.period >= start) & (panel.period < start + _LANE_PERIODS)
    totals = np.bincount(panel.group, np.nan_to_num(panel.target) * inside)
    ranked = sorted(np.unique(panel.group[inside]), key=lambda group: -totals[group])
    chosen = [ranked[round(at)] for at in np.linspace(0, len(ranked) - 1, min(len(ranked), _LANES))]
    short = vega.labels(panel.group_names[group] for group in chosen)

    channels = [row.channel for row in fit.channels[: len(_LANE_MARKS)]]
    target = fit.summary.request.columns.target
    kinds = vega.distinct([target, *map(fit.voice.label, channels)])
    events = [panel.target, *(panel.exposure[:, panel.channels.index(name)] for name in channels)]
    lanes, marks = [], []
    for place, group in enumerate(chosen):
        rows = np.flatnonzero(inside & (panel.group == group))
        lane = {"name": short[panel.group_names[group]], "place": place}
        times = panel.time[rows].tolist()
        lanes.append(lane | {"slot": -1, "time": times[0], "end": times[-1]})
        marks += [
            lane | {"slot": slot, "kind": kinds[slot], "time": time, "count": count}
            for slot, counts in enumerate(events)
            for time, count in zip(times, counts[rows].tolist(), strict=True)
            if count > 0
        ]

    x = vega.time(fit.periods["time"].dtype, fit.summary.request.columns.time or "Row")
    x["scale"] |= {"padding": 6}
    shapes = ["circle", *(shape for shape, _ in _LANE_MARKS)]
    shared = {
        "x": x,
        "y": vega.category("name"),
        "color": vega.keyed("kind", dict(zip(kinds, [vega.INK, *vega.PALETTE], strict=False))),
        "shape": vega.keyed("kind", dict(zip(kinds, shapes, strict=False))),
    }
    size = {"field": "count", "type": "quantitative", "scale": {"range": [8, 120]}, "legend": None}
    track = {"color": vega.GRID, "strokeWidth": 11, "strokeCap": "round"}
    layers = [
        vega.layer("rule", track, "datum.slot < 0", x=x, x2="end", y=shared["y"]),
        vega.layer("point", None, "datum.slot == 0", size=size, **shared),
    ] + [
        vega.layer("point", {"size": 26, "yOffset": offset}, f"datum.slot == {slot}", **shared)
        for slot, (_, offset) in enumerate(_LANE_MARKS[: len(channels)], 1)
    ]
    caption = (
        f"Each lane runs while its `{fit.summary.request.columns.group}` has rows. Larger dots are "
        f"more {fit.target}, and the small marks are periods with a channel's activity."
    )
    if len(chosen) < len(panel.group_names):
        caption += (
            f" These {len(chosen)} of {len(panel.group_names):,} run from busiest to quietest."
        )
    if not inside.all():
        caption += f" The fullest {_LANE_PERIODS} {fit.period}s are shown."
    if len(channels) < len(fit.channels):
        caption += f" Only the {len(channels)} largest channels are marked."
    spec = vega.chart(lanes + marks, layers, len(lanes) * (36 if len(channels) < 3 else 50))
    return Figure("swimlane", "Timelines", caption, spec)


def ranking(fit: FitResults) -> Figure | None:
    if not fit.is_grouped or (table := fit.outputs.optional_table("group_effects")) is None:
        return None
    table = table.filter(name="intercept").sort("mean", descending=True)
    count, columns = table.height, fit.summary.request.columns
    if count > 2 * _ENDS + 4:
        table = pl.concat([table.head(_ENDS), table.tail(_ENDS)])
    if is_ratio := fit.is_multiplicative:
        table = table.with_columns(pl.col("mean", "lower", "upper").clip(-50, 50).exp())
    rows = [
        Interval(name, Estimate(mean=mean, lower=lower, upper=upper))
        for name, mean, lower, upper in table.select("group", "mean", "lower", "upper").rows()
    ]
    title = (
        f"Times the typical {'rate' if fit.is_count else 'level'}"
        if is_ratio
        else f"{fit.target} above the average"
    )
    caption = (
        f"How each `{columns.group}` does on its own, once channels"
        + (f", `{columns.size}`" if columns.size else "")
        + f" and controls are allowed for. Bars are {fit.level} intervals, and a hollow point "
        "cannot be told from the typical one."
    )
    if len(rows) < count:
        caption += f" These are the top {_ENDS} and the bottom {_ENDS} of {count:,}."
    spec = interval_chart(rows, title, reference=int(is_ratio), is_ratio=is_ratio)
    return Figure("ranking", "Strongest and weakest", caption, spec)


def group_contributions(fit: FitResults) -> Figure | None:
    if not fit.is_grouped or (table := fit.outputs.optional_table("group_contributions")) is None:
        return None
    channels = [row.channel for row in fit.channels[:3]]
    totals = table.group_by("group").agg(pl.col("contribution").abs().sum())
    leaders = totals.sort("contribution", "group", descending=[True, False])["group"][:_LEADERS]
    short = vega.labels(leaders, 20)
    shown = table.filter(pl.col("group").is_in(list(short)), pl.col("channel").is_in(channels))
    rows = [
        fit.in_panel(row["channel"])
        | {"name": short[row["group"]], "rank": list(short).index(row["group"])}
        | {"mean": row["contribution"], "lower": row["lower"], "upper": row["upper"]}
        for row in shown.to_dicts()
    ]
    y = vega.category("name") | {"sort": {"field": "rank", "op": "min"}}
    bar = {"color": vega.SKY, "height": {"band": 0.75}}
    layers = [
        vega.layer("bar", bar, x=vega.amount("mean", tickCount=4), y=y),
        vega.layer("rule", {"color": vega.INK}, x="lower", x2="upper", y=y),
    ]
    spec = vega.panels(rows, layers, names_height=20 * len(short))
    caption = (
        f"What {'the three largest channels' if len(fit.channels) > 3 else 'each channel'} added "
        f"to {fit.voice.outcome}, with {fit.level} intervals."
    )
    if len(short) < totals.height:
        caption += f" These {len(short)} of {totals.height:,} were moved the most by all channels."
    return Figure("group_contributions", "Where the channels mattered most", caption, spec)
