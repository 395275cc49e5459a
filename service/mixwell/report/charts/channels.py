"""What each channel did: contributions, returns and shares."""

from dataclasses import replace
from math import isclose

from mixwell.report import vega
from mixwell.report.charts.intervals import Interval, interval_chart, truth_note
from mixwell.report.charts.waterfall import waterfall_chart
from mixwell.report.content import Figure, Spec
from mixwell.report.fit_results import FitResults
from mixwell.report.words import NOTHING, percent
from mixwell.schemas.base import settled
from mixwell.schemas.results import ChannelResult, Cost

_MOST_RETURNS = 12
_EFFECT, _SHAP = "Share of effect", "Share of SHAP importance"


def contributions(fit: FitResults) -> Figure | None:
    rows = [
        Interval(
            fit.voice.label(row.channel),
            row.contribution,
            row.truth.contribution if row.truth else None,
            fit.is_unsure(row),
        )
        for row in fit.channels
    ]
    if not rows:
        return None
    unit = fit.voice.outcome
    caption = (
        f"How much of {unit} would be lost without each channel alone. Bars are {fit.level} "
        f"intervals, and a hollow point cannot be told from zero, or is more assumed than "
        f"measured.{truth_note(rows)}"
    )
    spec = interval_chart(rows, f"Contribution to {unit}", currency=fit.voice.outcome_currency)
    return Figure("contributions", "Contribution", caption, spec)


def _rois(rows: list[ChannelResult], fit: FitResults) -> list[Interval]:
    return [
        Interval(
            fit.voice.label(row.channel),
            row.roi,
            row.truth.roi if row.truth else None,
            fit.is_unsure(row),
        )
        for row in rows
        if row.roi
    ]


def roi(fit: FitResults) -> Figure | None:
    rows = _rois(fit.channels, fit)
    if not rows:
        return None
    caption = f"What the average {fit.voice.unit} brought.{truth_note(rows)}"
    spec = _return_chart(rows, fit)
    return Figure("roi", "Return so far (ROI)", caption, spec, is_half=True)


def marginal_roi(fit: FitResults) -> Figure | None:
    rows = [
        Interval(fit.voice.label(row.channel), row.marginal_roi, None, fit.is_unsure(row))
        for row in fit.channels
        if row.marginal_roi
    ]
    if not rows:
        return None
    caption = "Per unit of 10% more. Move budgets by this one."
    spec = _return_chart(rows, fit)
    return Figure("marginal_roi", "Return on more (marginal ROI)", caption, spec, is_half=True)


def _return_chart(rows: list[Interval], fit: FitResults) -> Spec:
    columns, voice = fit.summary.request.columns, fit.voice
    title = f"{'Value' if columns.value else columns.target[:30]} per {voice.unit}"
    return interval_chart(
        rows, title, voice.break_even or 0, vega.HALF_WIDTH, currency=voice.outcome_currency
    )


def break_even(fit: FitResults) -> Figure | None:
    """The channels that spent the most, for the first page."""
    paid = sorted((row for row in fit.channels if row.roi), key=lambda row: -settled(row.spend))
    if not paid:
        return None
    voice, total = fit.voice, fit.summary.total
    rows = sorted(_rois(paid[:_MOST_RETURNS], fit), key=lambda row: -row.estimate.mean)
    if total and total.roi and len(paid) > 1 and voice.has_one_unit:
        rows.append(Interval("All together", total.roi))
    caption = f"Bars are {fit.level} intervals. A hollow point is not to be relied on."
    if voice.break_even is not None:
        caption = (
            f"Bars are {fit.level} intervals. The dashed line is break-even{voice.caveat}, and a "
            "solid point is clearly to one side of it."
        )
    if voice.tells_cost:
        caption += " At the right is the cost per outcome."
        costs = [Cost.of(row.estimate) for row in rows]
        texts = [voice.each(cost) if cost else NOTHING for cost in costs]
        rows = [replace(row, text=text) for row, text in zip(rows, texts, strict=True)]
    if len(paid) > _MOST_RETURNS:
        caption += f" These {_MOST_RETURNS} of {len(paid)} spent the most."
    spec = _return_chart([replace(row, truth=None) for row in rows], fit)
    return Figure("break_even", f"What each {voice.unit} returned", caption, spec, is_half=True)


def waterfall(fit: FitResults) -> Figure | None:
    if not (parts := fit.summary.parts):
        return None
    spec = waterfall_chart(
        parts, "Actual", fit.voice, {"control": 1, "channel": 5}, vega.HALF_WIDTH
    )
    caption = "The level is what ordinary times bring by themselves."
    alone = {row.channel: row.contribution.mean for row in fit.channels}
    shared = [(own.mean, alone[own.term]) for own in parts if own.kind == "channel"]
    if any(not isclose(*pair, rel_tol=0.005) for pair in shared):
        caption += " Channels share their overlap here, so they differ from their own figures."
    return Figure("waterfall", f"What made up {fit.voice.outcome}", caption, spec, is_half=True)


def lift_tests(fit: FitResults) -> Figure | None:
    if (table := fit.outputs.optional_table("lift_tests")) is None:
        return None
    tests = table.to_dicts()
    names = vega.distinct(
        (f"{fit.voice.label(own['channel'])}, {own['start']}" for own in tests), 36
    )
    sides = {
        "The test": ("lift", "lift_lower", "lift_upper"),
        "The model": ("mean", "lower", "upper"),
    }
    rows = [
        {"name": name, "place": place, "kind": kind, "text": fit.voice.result(test[mean])}
        | {"mean": test[mean], "lower": test[lower], "upper": test[upper]}
        for place, (name, test) in enumerate(zip(names, tests, strict=True))
        for kind, (mean, lower, upper) in sides.items()
    ]
    lines = vega.paired("name", list(sides))
    tones = dict(zip(sides, (vega.ORANGE, vega.BLUE), strict=True))
    place: Spec = lines | {"color": vega.keyed("kind", tones)}
    bar = {"strokeWidth": 6, "strokeCap": "round", "opacity": 0.3}
    text = {"align": "left", "dx": 12, "fontSize": 11, "color": vega.INK}
    layers = [
        vega.layer("rule", bar, x=vega.amount("lower", fit.voice.outcome), x2="upper", **place),
        vega.layer("point", {"size": 62}, x="mean", **place),
        vega.layer("text", text, x={"value": "width"}, text={"field": "text"}, **lines),
    ]
    caption = (
        f"What each experiment measured, and what the model gives for the same dates and groups, "
        f"with {fit.level} intervals. The model has learned from the tests, so a gap that remains "
        "means that the rest of the data disagree."
    )
    spec = vega.chart(rows, layers, 22 * len(rows))
    return Figure("lift_tests", "Lift tests against the model", caption, spec)


def shares(fit: FitResults) -> Figure | None:
    if len(fit.shares.channels) < 2:
        return None
    rows, of_spend = [], f"Share of {fit.voice.effort}"
    for share in fit.shares.channels:
        effect = share.effect_share
        values = {of_spend: share.spend_share, _EFFECT: effect.mean if effect else None}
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
    tones = {of_spend: vega.FAINT, _EFFECT: vega.BLUE, _SHAP: vega.ORANGE}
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
        "A channel whose share of effect is the larger one did better than the average. "
        f"Lines are {fit.level} intervals."
    )
    if _SHAP in tones:
        caption += " SHAP importance is how much a channel moves predictions, not what it adds."
    spec = vega.chart(rows, layers, len(rows) * (19 if len(rows) < 12 else 15))
    return Figure("shares", f"{of_spend} against share of effect", caption, spec)
