"""How far each channel's figures can be trusted, and what to do about them."""

from mixwell.report.voice import Voice
from mixwell.report.words import named, span
from mixwell.schemas.base import settled
from mixwell.schemas.results import ChannelResult, FitSummary

# One fit cannot say that a figure is `measured`: that is a grade, which an audit gives.
PRECISE, ROUGH, ASSUMED, DOUBTED, UNSOUND = "Precise", "Rough", "Assumed", "In doubt", "Unsound"
MEANINGS = {
    PRECISE: "The range is narrow.",
    ROUGH: "The data inform the figure, but leave it loose. Go by its range.",
    ASSUMED: "The data say little, so the figure is mostly the model's assumption.",
    DOUBTED: "Effort seems to follow results, so the figure may not be an effect.",
    UNSOUND: "A health check failed, so no figure can be relied on.",
}
TONES = dict(zip(MEANINGS, ("pass", "review", "review", "fail", "fail"), strict=True))
# Checks whose concern is with something other than how much a channel brought.
_HARMLESS = ("delay", "prior_only")


def rating(row: ChannelResult, fit: FitSummary) -> str:
    """A precise figure has no check against it, and an interval no wider than itself or, for a
    channel that brings little, than half the return that would break even."""
    if fit.health.verdict == "fail":
        return UNSOUND
    if fit.doubts(row.channel):
        return DOUBTED
    if row.is_assumed:
        return ASSUMED
    is_flagged = any(
        row.channel in check.channels or check.name == "baseline"
        for check in fit.health.checks
        if check.verdict != "pass" and check.name not in _HARMLESS
    )
    repaid = (Voice.of(fit).break_even or 0) * (row.spend or 0)
    is_wide = _width(row) > max(abs(row.contribution.mean), repaid / 2)
    return ROUGH if is_flagged or is_wide or row.evidence is None else PRECISE


def advice(fit: FitSummary) -> list[str]:
    if not fit.channels:
        return []
    if fit.health.verdict == "fail":
        return ["Change nothing on the strength of this fit. Put the failed check right first."]
    voice = Voice.of(fit)
    ratings = {row.channel: rating(row, fit) for row in fit.channels}
    judged = [row for row in fit.channels if ratings[row.channel] in (PRECISE, ROUGH)]
    found = [own for own in (_resize(judged, voice), _move(judged, voice)) if own]
    if doubted := [voice.label(name) for name, own in ratings.items() if own == DOUBTED]:
        doubt = (
            f"Do not change {named(doubted, 3)} on these figures. To learn the effect, decide at "
            "random for a while where or when the effort goes, and fit again."
        )
        return [doubt, *found]
    tested = {name for test in fit.request.model.lift_tests for name in test.channels}
    loose = [row for row in fit.channels if row.roi and ratings[row.channel] != PRECISE]
    found = found or [f"These data alone make no case for changing the {voice.effort}."]
    return found + _test([row for row in loose if row.channel not in tested], voice)


def _width(row: ChannelResult) -> float:
    return row.contribution.upper - row.contribution.lower


def _move(rows: list[ChannelResult], voice: Voice) -> str:
    margins = [(row, row.marginal_roi) for row in rows if row.marginal_roi]
    sure = [own for own in margins if own[1].lower > 0 and own[1].mean > (voice.break_even or 0)]
    if not (sure and voice.has_one_unit):
        return ""
    best, most = max(sure, key=lambda own: own[1].mean)
    worst, least = min(margins, key=lambda own: own[1].mean)
    if best is worst:
        return ""
    if most.holds(least.mean) and least.holds(most.mean):
        verdict = "The intervals overlap too far to favour either."
    elif most.lower <= least.upper:
        verdict = "The intervals overlap, so test a move before you commit to it."
    elif most.mean > settled(best.roi).upper:
        verdict = "That rests on returns which grow with spend, so move it in small steps."
    else:
        same_cost = (
            "That" if voice.currency or voice.in_money else "If their units cost the same, that"
        )
        verdict = f"{same_cost} is a clear case for moving some."
    return (
        f"More of {voice.name(best.channel)} would bring {voice.returned(most)}. "
        f"More of {voice.name(worst.channel)} would bring {voice.returned(least)}. {verdict}"
    )


def _resize(rows: list[ChannelResult], voice: Voice) -> str:
    if (needed := voice.break_even) is None:
        return ""
    margins = {voice.label(row.channel): row.marginal_roi for row in rows if row.marginal_roi}
    less = [name for name, margin in margins.items() if margin.upper < needed]
    more = [name for name, margin in margins.items() if margin.lower > needed]
    cut = f"Spend less on {named(less, 3)}, where the last {voice.unit} does not pay for itself."
    room = f"More on {named(more, 3)} would still clear break-even{voice.caveat}."
    return " ".join([cut] * bool(less) + [room] * bool(more))


def _test(loose: list[ChannelResult], voice: Voice) -> list[str]:
    return [
        f"Consider an experiment on {voice.name(row.channel)}, where the most is unknown: it "
        f"brought anywhere from {span(row.contribution, voice.outcome_currency)}."
        for row in sorted(loose, key=_width)[-1:]
    ]
