"""Charts over time: the fit, the holdout and the decomposition."""

import polars as pl

from mixwell.report import vega
from mixwell.report.content import Figure, Spec
from mixwell.report.fit_results import FitResults
from mixwell.report.words import percent

_MOST_PERIODS = 260
_BASELINE, _OTHERS = "#dfe4e9", "#8793a0"


def over_time(
    table: pl.DataFrame, periods: pl.DataFrame, values: list[str], by: tuple[str, ...] = ()
) -> tuple[pl.DataFrame, int]:
    """Totals over groups for each period, and how many periods each point is the mean of."""
    periods = periods.join(table.select("time").unique(), on="time")
    first = pl.col("period") - pl.col("period").min()
    step = periods.select(first.max()).item() // _MOST_PERIODS + 1
    points = periods.with_columns(point=first // step).with_columns(
        start=pl.col("time").min().over("point"), count=pl.col("period").n_unique().over("point")
    )
    totals = table.group_by("time", *by).agg(pl.col(values).sum()).join(points, on="time")
    means = totals.group_by("start", *by).agg(pl.col(values).sum() / pl.col("count").first())
    return means.rename({"start": "time"}).sort("time", *by), step


def _how(fit: FitResults, step: int) -> str:
    summed = f" Summed over every `{fit.summary.request.columns.group}`." * fit.is_grouped
    return summed + f" Each point is the mean of {step} {fit.period}s." * (step > 1)


def _time(fit: FitResults, rows: pl.DataFrame) -> Spec:
    return vega.time(rows["time"].dtype, fit.summary.request.columns.time or "Row")


def _against_actual(
    fit: FitResults, table: pl.DataFrame, lines: dict[str, str], height: int
) -> tuple[Spec, str]:
    """`lines` has the name of each column that is drawn beside `actual`, the model's first."""
    table = table.drop_nulls("actual")
    rows, step = over_time(table, fit.periods, ["actual", "lower", "upper", *lines])
    # The ends of intervals do not add up, so a total or a mean of rows gets no band.
    has_band = rows.height == table.height
    x, y = _time(fit, rows), vega.amount("value", fit.target, zero=False)
    named = {"actual": "Actual", **lines}
    tones = dict(zip(named.values(), [vega.INK, vega.BLUE, vega.ORANGE, vega.GREEN], strict=False))
    dashes = dict(zip(named.values(), [[1, 0], [1, 0], vega.DASHED, [2, 2]], strict=False))
    long = rows.rename(named).unpivot(list(tones), index="time", variable_name="kind")
    colour = vega.keyed("kind", tones, symbolType="stroke", symbolStrokeWidth=2, symbolSize=300)
    dash = vega.keyed("kind", dashes)
    width = {"condition": {"test": "datum.kind == 'Actual'", "value": 0.7}, "value": 1.8}
    dots = {"color": vega.INK, "size": 9 if rows.height > 60 else 22}
    layers = [
        vega.layer("line", x=x, y=y, color=colour, strokeDash=dash, strokeWidth=width),
        vega.layer("point", dots, "datum.kind == 'Actual'", x=x, y="value"),
    ]
    if has_band:
        band = vega.layer("area", vega.BAND, x=x, y="lower", y2="upper")
        layers.insert(0, band | {"data": vega.data(rows.select("time", "lower", "upper"))})
    note = f" The band should hold about {fit.level} of the actual values." * has_band
    return vega.chart(long, layers, height), note + _how(fit, step)


def fitted(fit: FitResults, table: pl.DataFrame) -> Figure:
    spec, note = _against_actual(fit, table, {"mean": "Fitted"}, 220)
    caption = f"The model beside the data that it learned from.{note}"
    return Figure("fitted", "Actual against fitted", caption, spec)


def holdout(fit: FitResults) -> Figure | None:
    if (table := fit.outputs.optional_table("holdout")) is None:
        return None
    lines = {"mean": "Forecast", "seasonal_naive": "Seasonal naive", "no_channel": "No channels"}
    lines = {column: name for column, name in lines.items() if column in table.columns}
    spec, note = _against_actual(fit, table, lines, 180)
    caption = f"A forecast of the final periods, by a model that never saw their results.{note}"
    return Figure("holdout", "Forecast of held-out periods", caption, spec)


def decomposition(fit: FitResults) -> Figure | None:
    if not fit.channels:
        return None
    table = fit.outputs.table("contributions")
    by_size = sorted(fit.channels, key=lambda row: -abs(row.contribution.mean))
    shown = [row.channel for row in by_size[: len(vega.PALETTE)]]
    others = len(by_size) - len(shown)
    parts, step = over_time(table, fit.periods, ["part"], ("channel",))
    places = {name: place for place, name in enumerate(shown, 1)}
    place = pl.col("channel").replace_strict(places, default=len(shown) + 1)
    rows = (
        parts.with_columns(place=pl.when(pl.col("channel").is_null()).then(0).otherwise(place))
        .group_by("time", "place")
        .agg(pl.col("part").sum())
        .sort("time", "place")
    )
    names = [fit.labels[name] for name in shown]
    names.insert(0, "Baseline (no channels)" if "Baseline" in names else "Baseline")
    names += [f"{others} more"] * (others > 0)
    tones = dict(zip(names, [_BASELINE, *vega.PALETTE, _OTHERS], strict=False))
    rows = rows.with_columns(kind=pl.Series(names).gather(rows["place"]))
    unit = fit.voice.outcome
    area = vega.layer(
        "area",
        {"interpolate": "step"},
        x=_time(fit, rows),
        y=vega.amount("part", unit) | {"stack": "zero"},
        color=vega.keyed("kind", tones, symbolType="square", columns=4 if others else 7),
        order="place",
    )
    total, added = table["part"].sum(), table.drop_nulls("channel")["part"].sum()
    share = percent(float(added) / float(total)) if float(total) > 0 else None
    caption = (
        f"The fitted total, stacked from the bottom in the legend's order. The baseline is what "
        f"would have happened with no channel at all.{_how(fit, step)}"
    )
    if share:
        caption += f" The channels' best estimates add up to {share} of the whole."
    return Figure("decomposition", "Where it came from", caption, vega.chart(rows, [area], 240))
