"""What a scenario or an allocation found, in plain words."""

from mixwell.ingest.findings import counted
from mixwell.report.decision_tables import allocation_table, amount_of, scenario_table
from mixwell.report.opening import Opening, resting_on
from mixwell.report.voice import Voice
from mixwell.report.words import (
    amount,
    between,
    chance,
    joined,
    moment,
    named,
    number,
    percent,
    with_span,
)
from mixwell.schemas.allocations import AllocationSummary
from mixwell.schemas.base import Estimate
from mixwell.schemas.results import FitSummary
from mixwell.schemas.scenarios import Answer, GoalResult, ScenarioSummary

_MOST_LISTED = 4


def scenario_opening(summary: ScenarioSummary, fit: FitSummary | None) -> Opening:
    voice = Voice.of(fit, summary.target)
    findings = _scenario(summary, voice) + _assumed(summary)
    return resting_on(fit, summary, findings, scenario_table(summary, voice))


def allocation_opening(summary: AllocationSummary, fit: FitSummary | None) -> Opening:
    voice = Voice.of(fit, summary.target)
    findings = _allocation(summary, voice) + _assumed(summary)
    return resting_on(fit, summary, findings, allocation_table(summary, voice))


def _is_nil(estimate: Estimate) -> bool:
    return not (estimate.mean or estimate.lower or estimate.upper)


def _signed(change: Estimate, voice: Voice) -> str:
    return "+" * (change.mean > 0) + voice.estimate(change)


def _change(change: Estimate, base: Estimate, voice: Voice) -> str:
    part = (
        f", or {'+' * (change.mean > 0)}{percent(change.mean / base.mean)}" if base.mean > 0 else ""
    )
    return _signed(change, voice) + part


def _sureness(summary: Answer, event: str, probability: float) -> str:
    """The model's own chance takes the causal reading for granted."""
    if summary.causal_doubts:
        return "But a check doubts that the channels cause this, so test it before you count on it."
    return f"The chance that {event} is {chance(probability)}."


def _assumed(summary: Answer) -> list[str]:
    if not (count := sum(own.basis not in ("plan", "cost") for own in summary.assumptions)):
        return []
    return [
        f"Future values are assumed from the past in {counted(count, 'column')}. To change "
        "them, edit the table `future` and send it back as a plan."
    ]


def _scenario(summary: ScenarioSummary, voice: Voice) -> list[str]:
    found = [_goal(summary.goal, summary.target)] if summary.goal else []
    found.append(
        f"From {between(summary.start, summary.end)}, this scenario puts the total of "
        f"{voice.outcome} at {voice.estimate(summary.total, summary.request.interval)}."
    )
    if not _is_nil(summary.difference):
        verb = "would be, on the model's reading," if summary.causal_doubts else "is"
        found.append(
            f"Against no change, the difference {verb} "
            f"{_change(summary.difference, summary.base_total, voice)}. "
            f"{_sureness(summary, 'it is a gain', summary.probability_positive)}"
        )
    if not _is_nil(later := summary.after_end.difference):
        periods = counted(summary.after_end.periods, "period")
        found.append(
            f"Carryover into the next {periods} adds {voice.estimate(later)} to that difference."
        )
    if new := summary.new_groups:
        found.append(f"The fit has never seen {named(new)}, which widens the intervals.")
    return found


def _goal(goal: GoalResult, target: str) -> str:
    when = goal.likely_time
    likely = "The goal will more likely than not take longer than the plan runs."
    if when.median is not None:
        latest = "past the plan's end" if when.upper is None else when.upper
        likely = f"It should be reached around {moment(when.median)} ({when.lower} to {latest})."
    return (
        f"The chance of reaching {amount(goal.events)} `{target}` by {moment(goal.by)} is "
        f"{chance(goal.probability)}. Expect {with_span(goal.events_by)} by then, counting the "
        f"{amount(goal.so_far)} so far. {likely}"
    )


def _allocation(summary: AllocationSummary, voice: Voice) -> list[str]:
    before, after = voice.cost(summary.current_spend), voice.cost(summary.optimal_spend)
    spend = (
        f"keeps spend at {after}" if before == after else f"takes spend from {before} to {after}"
    )
    if summary.aim == "visits":
        spend = f"places {amount(sum(own.optimal for own in summary.channels))} whole visits"
    plan = "the model's best plan" if summary.causal_doubts else "the best plan"
    found = [f"From {between(summary.start, summary.end)}, {plan} {spend}."]
    if _is_nil(summary.gain) and _is_nil(summary.gain_after_end):
        return [
            *found,
            "Within these limits, the model finds nothing better than the current plan.",
        ]
    verb = "On the model's reading it would change" if summary.causal_doubts else "It changes"
    found[0] += (
        f" {verb} {voice.outcome} by {_change(summary.gain, summary.current_total, voice)}. "
        f"{_sureness(summary, 'it brings more than the current plan', summary.probability_better)}"
    )
    found += _sources(summary, voice) + _moves(summary, voice)
    if not _is_nil(later := summary.gain_after_end):
        found.append(
            f"Carryover past {moment(summary.end)} adds {voice.estimate(later)} to that change."
        )
    if summary.current_roi and summary.optimal_roi and voice.has_one_unit:
        found.append(
            f"The total return per {voice.unit} goes from {voice.result(summary.current_roi.mean)} "
            f"to {voice.estimate(summary.optimal_roi)}."
        )
    limited = [own.channel for own in summary.channels if own.at_bound in ("min", "max")]
    if limited and summary.aim != "visits":
        found.append(f"A bound stops {named(list(map(voice.label, limited)))} from moving further.")
    return found


def _sources(summary: AllocationSummary, voice: Voice) -> list[str]:
    budget, mix = summary.gain_from_budget, summary.gain_from_mix
    if budget is None or mix is None or _is_nil(budget):
        return []
    before, after = (
        sum(getattr(own, end) for own in summary.channels) for end in ("current", "optimal")
    )
    if summary.aim == "visits":
        size, split = "the number of visits", "where and when they are made"
    else:
        size = f"the {'larger' if after > before else 'smaller'} budget"
        asked = {"calendar": summary.request.flighting, "frequency": summary.request.best_frequency}
        split = joined(["the new mix", *(name for name, is_new in asked.items() if is_new)])
    return [
        f"Of that, {_signed(budget, voice)} comes from {size} alone, and {_signed(mix, voice)} "
        f"from {split}."
    ]


def _moves(summary: AllocationSummary, voice: Voice) -> list[str]:
    channels = sorted(summary.channels, key=lambda own: -abs(own.optimal - own.current))
    words, found = amount_of(summary, voice), []
    verbs = ("It would raise", "It would cut") if summary.causal_doubts else ("Raise", "Cut")
    for verb, sign in zip(verbs, (1, -1), strict=True):
        moves = [
            f"{voice.name(own.channel)} from {words(own.current)} to {words(own.optimal)}"
            for own in channels
            if sign * (own.optimal - own.current) > own.current / 200
        ]
        rest = [f"{len(moves) - _MOST_LISTED} more"] * (len(moves) > _MOST_LISTED)
        found += [f"{verb} {joined(moves[:_MOST_LISTED] + rest)}."] * bool(moves)
    bought = [
        f"{voice.name(own.channel)} at a frequency of {number(own.optimal_frequency)}"
        for own in channels
        if own.optimal_frequency and summary.request.best_frequency
    ]
    return found + [f"It buys {joined(bought)}."] * bool(bought)
