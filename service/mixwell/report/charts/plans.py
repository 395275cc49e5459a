"""Charts of scenarios."""

from collections.abc import Iterable

import polars as pl

from mixwell.ingest.names import cells_of
from mixwell.report import vega
from mixwell.report.charts.intervals import Interval, interval_chart
from mixwell.report.content import Figure, Spec
from mixwell.report.voice import Voice
from mixwell.report.words import amount
from mixwell.schemas.base import Estimate
from mixwell.schemas.results import FitSummary
from mixwell.schemas.scenarios import GoalResult

_MOST_POINTS, _MOST_GROUPS, _MOST_PANELS = 400, 20, 20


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


def short_labels(channels: Iterable[str], voice: Voice) -> dict[str, str]:
    names = list(dict.fromkeys(channels))
    return dict(zip(names, vega.distinct(map(voice.label, names)), strict=True))


def by_period(amounts: pl.DataFrame, tones: dict[str, str], voice: Voice) -> Spec:
    """A panel for each `channel`, with a line in `time` for each of the columns in `tones`."""
    short = short_labels(amounts["channel"], voice)
    sums = amounts.group_by("channel", "time", maintain_order=True).agg(pl.col(list(tones)).sum())
    rows = [
        {
            "panel": short[name],
            "place": place,
            "time": row["time"],
            "kind": kind,
            "value": row[kind],
        }
        for place, name in enumerate(list(short)[:_MOST_PANELS])
        for row in _sampled(sums.filter(channel=name).sort("time"))[0].to_dicts()
        for kind in tones
    ]
    x = vega.time(amounts["time"].dtype, None)
    x["axis"] |= {"tickCount": 3}
    colour = vega.keyed("kind", tones) | ({} if len(tones) > 1 else {"legend": None})
    y = vega.amount("value", tickCount=3)
    mark = "line" if amounts["time"].n_unique() > 1 else "point"
    return vega.panels(rows, [vega.layer(mark, {"strokeWidth": 2}, x=x, y=y, color=colour)])


def planned(future: pl.DataFrame | None, fit: FitSummary | None, voice: Voice) -> Figure | None:
    columns = fit.request.columns if fit else None
    if future is None or not (columns and columns.time and columns.all_channels):
        return None
    time = cells_of(future, columns.time)
    amounts = pl.concat(
        pl.DataFrame(
            {"channel": own.name, "time": time, "Plan": cells_of(future, own.spend or own.name)}
        )
        for own in columns.all_channels
    )
    caption = f"Each channel's {voice.effort} in each period."
    return Figure("plan", "The plan", caption, by_period(amounts, {"Plan": vega.BLUE}, voice))
