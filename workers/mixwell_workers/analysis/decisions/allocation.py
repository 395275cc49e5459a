"""An allocation's plan, and what it gains."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from mixwell.ingest.findings import listed
from mixwell.panel.panel import Floats, Panel
from mixwell.planning.allocations import Allocation
from mixwell.planning.budgets import Budget
from mixwell.planning.scenarios import PLAN_FILE, packed
from mixwell.planning.situation import Situation
from mixwell.planning.visits import Visiting
from mixwell.schemas.allocations import AllocatedChannel, AllocationRequest, AllocationSummary
from mixwell.schemas.base import Estimate, settled
from mixwell.schemas.problems import Problem
from mixwell_workers.analysis.attribution import MARGIN
from mixwell_workers.analysis.decisions.outcome import Outcomes
from mixwell_workers.analysis.decisions.response import Response, each_alone
from mixwell_workers.analysis.decisions.schedule import Scheduler
from mixwell_workers.analysis.decisions.split import Split
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.work import Result


@dataclass(frozen=True)
class Found:
    plan: Panel
    channels: list[AllocatedChannel]
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)


def run_allocation(
    model: FittedModel,
    allocation: Allocation,
    cores: int = 1,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Result:
    request, situation, choice = allocation.request, allocation.situation, allocation.choice
    outcomes, interval = Outcomes(model, situation, cores), settled(request.interval)
    if isinstance(choice, Visiting):
        found = _visits(outcomes, choice, request, progress)
    else:
        found = _spend(outcomes, choice, request)
    base, plan, rows = situation.panel, found.plan, situation.counted
    current, optimal = outcomes.within(base), outcomes.within(plan)
    later = outcomes.after_end(plan) - outcomes.after_end(base)
    whole_gain = optimal - current + later * settled(request.count_after_end)
    summary = AllocationSummary(
        request=request,
        warnings=allocation.warnings + _warnings(found.channels),
        aim=request.aim,
        target=situation.fit.columns.target,
        start=situation.start,
        end=situation.end,
        current_spend=base.spend[rows].sum(),
        optimal_spend=plan.spend[rows].sum(),
        channels=found.channels,
        current_total=estimate(current, interval),
        optimal_total=estimate(optimal, interval),
        gain=estimate(optimal - current, interval),
        gain_after_end=estimate(later, interval),
        probability_better=np.mean(whole_gain > 0),
    )
    tables = {"plan": _plan_table(situation, found), **found.tables}
    if situation.fit.columns.group:
        amounts = {own: own if request.visits else f"{own}_spend" for own in ("current", "optimal")}
        tables["groups"] = (
            tables["plan"]
            .group_by("group", "channel", maintain_order=True)
            .agg(pl.sum(column).alias(name) for name, column in amounts.items())
            .sort("group", maintain_order=True)
        )
    return Result(summary, tables=tables, files={PLAN_FILE: packed(situation, plan)})


def _spend(outcomes: Outcomes, budget: Budget, request: AllocationRequest) -> Found:
    spending, situation = budget.spending, outcomes.situation
    response = Response(outcomes, spending, settled(request.count_after_end))
    split = Split.of(response, budget)
    if request.target is None:
        best = split.most(spending.current, price=request.marginal_roi or 0.0)
    else:
        best = split.cheapest(spending.current, request.target)
    plan, names = spending.plan(best), situation.panel.paid

    around = response.draws(
        each_alone(best, list(np.outer(best, [1 - MARGIN / 2, 1 + MARGIN / 2])))
    )
    returns = [
        estimate(extra / (MARGIN * spend), settled(request.interval)) if spend else None
        for extra, spend in zip(around[1::2] - around[::2], best, strict=True)
    ]
    amounts = np.c_[spending.current, best, budget.lower, budget.upper]
    beyond, cent = situation.extrapolated(plan), 10.0**-split.decimals
    channels = [
        _channel(name, amounts[index], cent, returns[index], beyond[index])
        for index, name in enumerate(names)
    ]
    knots = split.knots(best)
    curves = {
        "channel": np.repeat(names, [len(own) for own in knots]),
        "spend": np.concatenate(knots),
        "gain": np.concatenate(response.curves(best, knots)),
    }
    return Found(plan, channels, {"response": pl.DataFrame(curves)})


def _visits(
    outcomes: Outcomes,
    visiting: Visiting,
    request: AllocationRequest,
    progress: Callable[[float], None],
) -> Found:
    after_end = settled(request.count_after_end)
    schedule = Scheduler(outcomes.model, visiting, after_end, outcomes.cores).best(progress)
    current, optimal = visiting.current.sum(axis=0), schedule.sum(axis=0)
    amounts = np.c_[current, optimal, np.zeros(len(current)), visiting.total]
    channels = [
        _channel(name, own, 0.0, None, False)
        for name, own in zip(settled(request.visits), amounts, strict=True)
    ]
    return Found(visiting.plan(schedule), channels)


def _channel(
    name: str, amounts: Floats, rounding: float, marginal_roi: Estimate | None, extrapolated: bool
) -> AllocatedChannel:
    current, optimal, lower, upper = amounts.tolist()
    at_bound: Literal["min", "max", "fixed"] | None = None
    if lower == upper:
        at_bound = "fixed"
    elif min(optimal - lower, upper - optimal) <= rounding:
        at_bound = "min" if optimal - lower < upper - optimal else "max"
    return AllocatedChannel(
        channel=name,
        current=current,
        optimal=optimal,
        scale=optimal / current if current else None,
        min=lower,
        max=upper,
        at_bound=at_bound,
        marginal_roi=marginal_roi,
        extrapolated=bool(extrapolated),
    )


def _plan_table(situation: Situation, found: Found) -> pl.DataFrame:
    base, plan = situation.panel.take(situation.counted), found.plan.take(situation.counted)
    keys, parts = base.keys(), []
    for name in (own.channel for own in found.channels):
        index = base.channels.index(name)
        spends = {
            column: panel.spend[:, index] if name in base.paid else pl.lit(None, pl.Float64)
            for column, panel in (("current_spend", base), ("optimal_spend", plan))
        }
        exposures = {"current": base.exposure[:, index], "optimal": plan.exposure[:, index]}
        parts.append(keys.with_columns(channel=pl.lit(name), **exposures, **spends))
    return pl.concat(parts)


def _warnings(channels: list[AllocatedChannel]) -> list[Problem]:
    beyond = [own.channel for own in channels if own.extrapolated]
    message = (
        f"In this plan the mean active period of {listed(beyond)} is larger than any that the fit "
        "saw in that group. Lower its upper bound or, for whole visits, ask for `visits`."
    )
    return [Problem(code="extrapolated", message=message)] if beyond else []
