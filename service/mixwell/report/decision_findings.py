"""What a scenario or an allocation found, in plain words."""

from mixwell.ingest.findings import counted
from mixwell.report.words import (
    amount,
    between,
    chance,
    joined,
    moment,
    named,
    percent,
    with_span,
)
from mixwell.schemas.allocations import AllocatedChannel, AllocationSummary
from mixwell.schemas.base import Estimate
from mixwell.schemas.scenarios import GoalResult, ScenarioSummary

_MOST_LISTED = 4


def is_nil(estimate: Estimate) -> bool:
    return not (estimate.mean or estimate.lower or estimate.upper)


def _change(change: Estimate, base: Estimate) -> str:
    sign = "+" * (change.mean > 0)
    part = f", or {sign}{percent(change.mean / base.mean)}" if base.mean > 0 else ""
    return f"{sign}{with_span(change)}{part}"


def scenario_findings(summary: ScenarioSummary, unit: str) -> list[str]:
    found = [_goal(summary.goal, summary.target)] if summary.goal else []
    found.append(
        f"From {between(summary.start, summary.end)}, this scenario puts the total of {unit} at "
        f"{with_span(summary.total, summary.request.interval)}."
    )
    if not is_nil(summary.difference):
        change = _change(summary.difference, summary.base_total)
        found.append(
            f"Against no change, the difference is {change}. "
            f"The chance that it is a gain is {chance(summary.probability_positive)}."
        )
    if not is_nil(later := summary.after_end.difference):
        periods = counted(summary.after_end.periods, "period")
        found.append(
            f"Carryover into the next {periods} adds {with_span(later)} to that difference."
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


def allocation_findings(summary: AllocationSummary, unit: str) -> list[str]:
    before, after = amount(summary.current_spend), amount(summary.optimal_spend)
    spend = (
        f"keeps spend at {after}" if before == after else f"takes spend from {before} to {after}"
    )
    if summary.aim == "visits":
        spend = f"places {amount(sum(own.optimal for own in summary.channels))} whole visits"
    found = [f"From {between(summary.start, summary.end)}, the best plan {spend}."]
    if is_nil(summary.gain) and is_nil(summary.gain_after_end):
        return [
            *found,
            "Within these limits, the model finds nothing better than the current plan.",
        ]
    found[0] += (
        f" It changes {unit} by {_change(summary.gain, summary.current_total)}. The chance that "
        f"it brings more than the current plan is {chance(summary.probability_better)}."
    )
    moves = sorted(summary.channels, key=lambda own: -abs(own.optimal - own.current))
    for verb, sign in (("Raise", 1), ("Cut", -1)):
        moved = [own for own in moves if sign * (own.optimal - own.current) > own.current / 200]
        if moved:
            rest = [f"{len(moved) - _MOST_LISTED} more"] * (len(moved) > _MOST_LISTED)
            found.append(f"{verb} {joined([*map(_move, moved[:_MOST_LISTED]), *rest])}.")
    if not is_nil(later := summary.gain_after_end):
        found.append(
            f"Carryover past {moment(summary.end)} adds {with_span(later)} to that change."
        )
    limited = [own.channel for own in moves if own.at_bound in ("min", "max")]
    if limited and summary.aim != "visits":
        found.append(f"A bound stops {named(limited)} from moving further.")
    return found


def _move(own: AllocatedChannel) -> str:
    return f"`{own.channel}` from {amount(own.current)} to {amount(own.optimal)}"
