"""What each channel did: contributions, returns and shares."""

from mixwell.report import vega
from mixwell.report.charts.intervals import Interval, interval_chart, truth_note
from mixwell.report.content import Figure
from mixwell.report.findings import outcome
from mixwell.report.fit_results import FitResults
from mixwell.report.words import percent

_SPEND, _EFFECT, _SHAP = "Share of spend", "Share of effect", "Share of SHAP importance"


def contributions(fit: FitResults) -> Figure | None:
    rows = [
        Interval(
            row.channel,
            row.contribution,
            row.truth.contribution if row.truth else None,
            row.is_assumed,
        )
        for row in fit.channels
    ]
    if not rows:
        return None
    unit = outcome(fit.summary.request)
    caption = (
        f"How much of {unit} would be lost without each channel alone. Bars are {fit.level} "
        f"intervals, and a hollow point cannot be told from zero, or is more assumed than "
        f"measured.{truth_note(rows)}"
    )
    spec = interval_chart(rows, f"Contribution to {unit}")
    return Figure("contributions", "Contribution", caption, spec)


def roi(fit: FitResults) -> Figure | None:
    rows = [
        Interval(row.channel, row.roi, row.truth.roi if row.truth else None, row.is_assumed)
        for row in fit.channels
        if row.roi
    ]
    if not rows:
        return None
    caption = f"What an average unit of spend brought.{truth_note(rows)}"
    spec = interval_chart(rows, _per_unit(fit), width=vega.HALF_WIDTH)
    return Figure("roi", "Return so far (ROI)", caption, spec, is_half=True)


def marginal_roi(fit: FitResults) -> Figure | None:
    rows = [
        Interval(row.channel, row.marginal_roi, None, row.is_assumed)
        for row in fit.channels
        if row.marginal_roi
    ]
    if not rows:
        return None
    caption = "What each unit of 10% more spend would bring. Move budgets by this one."
    spec = interval_chart(rows, _per_unit(fit), width=vega.HALF_WIDTH)
    return Figure("marginal_roi", "Return on more (marginal ROI)", caption, spec, is_half=True)


def _per_unit(fit: FitResults) -> str:
    columns = fit.summary.request.columns
    return f"{'Value' if columns.value else columns.target[:30]} per unit of spend"


def shares(fit: FitResults) -> Figure | None:
    if len(fit.shares.channels) < 2:
        return None
    rows = []
    for share in fit.shares.channels:
        effect = share.effect_share
        values = {_SPEND: share.spend_share, _EFFECT: effect.mean if effect else None}
        for kind, value in (values | {_SHAP: share.shap_share}).items():
            if value is not None:
                ends = effect.model_dump() if effect and kind == _EFFECT else {}
                # An interval of a ratio can be vast, and would flatten every bar.
                lower, upper = max(ends.get("lower", value), -1), min(ends.get("upper", value), 2)
                rows.append(
                    fit.in_panel(share.channel)
                    | {"kind": kind, "share": value, "lower": lower, "upper": upper}
                    | {"text": percent(value)}
                )
    tones = {_SPEND: vega.FAINT, _EFFECT: vega.BLUE, _SHAP: vega.ORANGE}
    tones = {kind: tone for kind, tone in tones.items() if any(r["kind"] == kind for r in rows)}
    if not tones:
        return None
    place = vega.paired("panel", list(tones))
    x = vega.amount("share", format="%", tickCount=6)
    colour = vega.keyed("kind", tones, symbolType="square")
    text = {"align": "left", "dx": 12, "fontSize": 11, "color": vega.INK}
    layers = [
        vega.layer("bar", x=x, color=colour, **place),
        vega.layer("rule", {"color": vega.INK}, x="lower", x2="upper", **place),
        vega.layer("text", text, x={"value": "width"}, text={"field": "text"}, **place),
    ]
    caption = fit.shares.reason or (
        "A channel whose share of effect exceeds its share of spend earned more than the average. "
        f"Lines are {fit.level} intervals."
    )
    if _SHAP in tones:
        caption += " SHAP importance is how much a channel moves predictions, not what it adds."
    spec = vega.chart(rows, layers, len(rows) * (19 if len(rows) < 25 else 16))
    return Figure("shares", "Share of spend against share of effect", caption, spec)
