"""A small chart for each channel: its carryover, response, frequency and SHAP values."""

from typing import Any

from mixwell.report import vega
from mixwell.report.content import Figure
from mixwell.report.fit_results import FitResults
from mixwell.schemas.results import Band

_MOST_POINTS = 2_400
_DOT = {"color": vega.ORANGE, "size": 80, "stroke": vega.INK, "strokeWidth": 1}


def _rows(fit: FitResults, band: Band, **more: list[Any]) -> list[dict[str, Any]]:
    fields = {"mean": band.mean, "lower": band.lower, "upper": band.upper, **more}
    lines = zip(*fields.values(), strict=True)
    return [fit.in_panel(band.channel) | dict(zip(fields, line, strict=True)) for line in lines]


def _organic(fit: FitResults) -> str:
    has_any = bool(fit.summary.request.columns.organic)
    return " For an organic channel, read exposure for spend." * has_any


def carryover(fit: FitResults) -> Figure | None:
    curves, rows = fit.curves.carryover, []
    if not curves:
        return None
    for curve in curves:
        truth: dict[str, list[Any]] = {"truth": curve.truth} if curve.truth else {}
        rows += _rows(fit, curve, lag=curve.lag, **truth)
    lags = max(len(curve.lag) for curve in curves)
    x = vega.amount("lag", f"{fit.period.capitalize()}s later", grid=False, tickMinStep=1)
    x["scale"] |= {"nice": False}
    y = vega.amount("lower", tickCount=4)
    layers = [
        vega.layer("area", vega.BAND, x=x, y=y, y2="upper"),
        vega.ZERO_IN_PANELS,
        vega.layer("line", vega.LINE, x="lag", y="mean"),
    ]
    if lags == 1:
        layers.append(
            vega.layer("rule", vega.BAND | {"strokeWidth": 8}, x="lag", y="lower", y2="upper")
        )
    if lags <= 16:
        layers.append(vega.layer("point", {"color": vega.BLUE, "size": 22}, x="lag", y="mean"))
    effect = (
        f"the log of {'the rate of ' * fit.is_count}{fit.target} (0.1 is about 10% more)"
        if fit.is_multiplicative
        else fit.target
    )
    size = fit.summary.request.columns.size
    caption = (
        f"What one more unit adds to {effect}, in its own {fit.period} and in each one "
        f"after it. Bands are {fit.level} intervals."
    )
    if size and fit.is_count:
        caption += f" The rate is per unit of `{size}`."
    if any(own.time_varying for own in fit.summary.request.columns.all_channels):
        caption += " Where an effect changes over time, this is its usual size."
    if any(curve.truth for curve in curves):
        dashed = {"color": vega.RED, "strokeDash": vega.DASHED, "strokeWidth": 2}
        layers.append(vega.layer("line", dashed, "isValid(datum.truth)", x="lag", y="truth"))
        caption += " The dashed red line is the simulation's truth."
    return Figure("carryover", "Carryover", caption, vega.panels(rows, layers))


def response(fit: FitResults) -> Figure | None:
    rows = []
    for curve in fit.curves.response:
        own = _rows(fit, curve, spend=curve.spend, beyond=curve.extrapolated)
        for row in own:
            row["current"] = row["spend"] == curve.current_spend
            row["beyond"] &= not row["current"]
        rows += own
    if not rows:
        return None
    x = vega.amount("spend", f"Total {fit.voice.effort}", grid=False, tickCount=3)
    x["scale"] |= {"nice": False}
    dashed = vega.LINE | {"strokeDash": [3, 3], "strokeWidth": 1.5}
    layers = [
        vega.layer("area", vega.BAND, x=x, y=vega.amount("lower", tickCount=4), y2="upper"),
        vega.ZERO_IN_PANELS,
        vega.layer("line", dashed, x="spend", y="mean"),
        vega.layer("line", vega.LINE, "!datum.beyond", x="spend", y="mean"),
        vega.layer("point", _DOT, "datum.current", x="spend", y="mean"),
    ]
    caption = (
        f"Each channel's contribution to {fit.voice.outcome}, were its {fit.voice.effort} anywhere "
        "from zero to double. The dot is where it was. A curve that flattens is running out of "
        f"room, and a dashed one is outside what the data has seen. Bands are {fit.level} "
        f"intervals, and each panel has its own scale.{_organic(fit)}"
    )
    return Figure("response", "Response curves", caption, vega.panels(rows, layers))


def frequency(fit: FitResults) -> Figure | None:
    best, rows = fit.summary.best_frequencies, []
    for curve in fit.curves.frequency:
        is_best = [own == best[curve.channel] for own in curve.frequency]
        rows += _rows(fit, curve, frequency=curve.frequency, best=is_best)
    if not rows:
        return None
    x = vega.amount("frequency", "Impressions per person", grid=False, tickCount=4)
    x["scale"] |= {"nice": False, "zero": False}
    layers = [
        vega.layer("area", vega.BAND, x=x, y=vega.amount("lower", tickCount=4), y2="upper"),
        vega.ZERO_IN_PANELS,
        vega.layer("line", vega.LINE, x="frequency", y="mean"),
        vega.layer("point", _DOT, "datum.best", x="frequency", y="mean"),
    ]
    caption = (
        "Each channel's ROI, had the same impressions gone to more people less often, or to fewer "
        "more often. The dot is the best of the frequencies that are common in the data. Bands "
        f"are {fit.level} intervals."
    )
    return Figure("frequency", "ROI against frequency", caption, vega.panels(rows, layers))


def shap_dependence(fit: FitResults) -> Figure | None:
    curves, rows = fit.curves.shap_dependence, []
    if not curves:
        return None
    for curve in curves:
        own = fit.in_panel(curve.channel)
        points = sorted(set(zip(curve.spend, curve.shap, strict=True)))
        # From the highest spend down, so that thinning keeps the far end of the curve.
        points = points[:: -max(-(-len(points) * len(curves) // _MOST_POINTS), 1)]
        line = zip(curve.lowess_spend, curve.lowess, strict=True)
        rows += [own | {"kind": "row", "spend": x, "shap": y} for x, y in points]
        rows += [own | {"kind": "lowess", "spend": x, "shap": y} for x, y in line]
        rows.append(own | {"kind": "mean", "spend": curve.mean_spend})
    x = vega.amount("spend", f"Spend in a {fit.period}", grid=False, tickCount=3)
    dots = {"color": vega.BLUE, "opacity": 0.35, "size": 14}
    mean = {"color": vega.MUTED, "strokeDash": vega.DASHED}
    smooth = {"color": vega.RED, "strokeWidth": 2.2}
    layers = [
        vega.layer("point", dots, "datum.kind == 'row'", x=x, y=vega.amount("shap", tickCount=4)),
        vega.ZERO_IN_PANELS,
        vega.layer("rule", mean, "datum.kind == 'mean'", x="spend"),
        vega.layer("line", smooth, "datum.kind == 'lowess'", x="spend", y="shap"),
    ]
    caption = (
        f"How far a row's spend moved its predicted {fit.target} from the average. The solid line "
        "is a LOWESS curve, and the dashed one is the mean spend. Scatter at one level of spend "
        f"comes from carryover and from interactions.{_organic(fit)}"
    )
    return Figure("shap", "SHAP values against spend", caption, vega.panels(rows, layers))
