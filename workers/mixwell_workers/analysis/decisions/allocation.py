"""An allocation's plan, and what it gains."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from mixwell.ingest.findings import listed
from mixwell.panel.panel import Floats, Panel
from mixwell.panel.reach import frequencies_in
from mixwell.planning.allocations import Allocation
from mixwell.planning.budgets import Budget
from mixwell.planning.constraints import BINDING
from mixwell.planning.scenarios import PLAN_FILE, packed
from mixwell.planning.situation import Situation
from mixwell.planning.spending import Spending
from mixwell.planning.visits import Visiting
from mixwell.schemas.allocations import (
    AllocatedCategory,
    AllocatedChannel,
    AllocationRequest,
    AllocationSummary,
)
from mixwell.schemas.base import Estimate, settled
from mixwell.schemas.problems import Problem
from mixwell_workers.analysis.attribution import MARGIN
from mixwell_workers.analysis.decisions.aims import Search
from mixwell_workers.analysis.decisions.outcome import Outcomes
from mixwell_workers.analysis.decisions.response import Response, each_alone
from mixwell_workers.analysis.decisions.schedule import Scheduler
from mixwell_workers.analysis.decisions.split import Split
from mixwell_workers.analysis.estimates import band, estimate
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.work import Result


@dataclass(frozen=True)
class Found:
    plan: Panel
    pro_rata: Panel
    """The current plan, scaled to the same total."""
    channels: list[AllocatedChannel]
    fields: dict[str, Any] = field(default_factory=dict)
    """Further ones of the summary."""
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
    pro_rata = current if found.pro_rata is base else outcomes.within(found.pro_rata)
    later = outcomes.after_end(plan) - outcomes.after_end(base)
    whole_gain = optimal - current + later * settled(request.count_after_end)
    frequencies = {
        "current_frequency": frequencies_in(base, rows),
        "optimal_frequency": frequencies_in(plan, rows),
    }
    summary = AllocationSummary(
        request=request,
        **situation.answer(allocation.warnings + _warnings(found.channels)),
        aim=request.aim,
        current_spend=base.spend[rows].sum(),
        optimal_spend=plan.spend[rows].sum(),
        channels=[
            own.model_copy(
                update={key: means.get(own.channel) for key, means in frequencies.items()}
            )
            for own in found.channels
        ],
        current_total=estimate(current, interval),
        optimal_total=estimate(optimal, interval),
        gain=estimate(optimal - current, interval),
        gain_from_budget=estimate(pro_rata - current, interval),
        gain_from_mix=estimate(optimal - pro_rata, interval),
        gain_after_end=estimate(later, interval),
        probability_better=np.mean(whole_gain > 0),
        **found.fields,
    )
    tables = {"plan": _plan_table(situation, found), **found.tables, **situation.future(plan)}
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
    search, interval = Search(outcomes, budget, request), settled(request.interval)
    cells, spending, situation = search.best(), budget.allowance.channels, outcomes.situation
    plan, names, response = budget.spending.plan(cells), situation.panel.paid, search.response
    best: Floats = np.clip(
        np.bincount(budget.spending.channel, cells), budget.lower, budget.upper
    ).astype(float)
    if not budget.spending.is_by_channel:
        # A channel's curve is traced by scaling its new calendar.
        chosen = Spending(replace(situation, panel=plan))
        response = Response(outcomes, chosen, settled(request.count_after_end))

    around = response.draws(
        each_alone(best, list(np.outer(best, [1 - MARGIN / 2, 1 + MARGIN / 2])))
    )
    returns = [
        estimate(extra / (MARGIN * spend), interval) if spend else None
        for extra, spend in zip(around[1::2] - around[::2], best, strict=True)
    ]
    split = Split.of(response, budget)
    amounts = np.c_[spending.current, best, budget.lower, budget.upper]
    beyond = situation.extrapolated(plan)
    near = np.maximum(10.0**-split.decimals, BINDING * spending.unit)
    channels = [
        _channel(name, amounts[index], near[index], returns[index], beyond[index])
        for index, name in enumerate(names)
    ]
    knots = split.knots(best)
    curves = {
        "channel": np.repeat(names, [len(own) for own in knots]),
        "spend": np.concatenate(knots),
        "gain": np.concatenate(response.curves(best, knots)),
    }
    others = search.frontier(cells)
    sums = search.totals(np.vstack([0 * cells, cells, others]))
    fields: dict[str, Any] = {
        f"{name}_roi": estimate((own - sums[0]).sum(axis=0) / spend.sum(), interval)
        for name, own, spend in (
            ("current", search.ascent.current, spending.current),
            ("optimal", sums[1], cells),
        )
        if spend.any()
    }
    fields["categories"] = []
    for name, members in situation.fit.columns.categories.items():
        current, optimal = amounts[np.isin(names, members), :2].sum(axis=0)
        fields["categories"].append(
            AllocatedCategory(category=name, current=current, optimal=optimal)
        )
    as_now = replace(spending, at_best_frequency=False)
    ends = sums[0], search.ascent.current[0]
    frontier = _frontier(outcomes, as_now, others.sum(axis=1), sums[2:], *ends, interval)
    tables = {"response": pl.DataFrame(curves), "frontier": frontier}
    return Found(plan, _pro_rata(as_now, cells.sum()), channels, fields, tables)


def _pro_rata(spending: Spending, total: float) -> Panel:
    if np.isclose(total, spending.current.sum(), rtol=1e-9, atol=0):
        return spending.situation.panel
    return spending.plan(_mix(spending) * total)


def _mix(spending: Spending) -> Floats:
    mix = spending.current if spending.current.any() else spending.usual
    return mix / (mix.sum() or 1)


def _frontier(
    outcomes: Outcomes,
    spending: Spending,
    spends: Floats,
    sums: Floats,
    bare: Floats,
    current: Floats,
    interval: float,
) -> pl.DataFrame:
    """`sums` are the `Search.totals` of the best plans of `spends`, and `bare` that of none."""
    totals = sums[:, 0]
    gains = band(totals - current, interval)
    scaled = Response(outcomes, spending, False).means(np.outer(spends, _mix(spending)))
    returns = (sums - bare).sum(axis=1).mean(axis=1)
    return pl.DataFrame(
        {
            "spend": spends,
            "total": totals.mean(axis=1),
            "gain": gains["mean"],
            "gain_lower": gains["lower"],
            "gain_upper": gains["upper"],
            "gain_from_budget": np.where(
                np.isclose(scaled, current.mean(), rtol=1e-9), 0, scaled - current.mean()
            ),
            "roi": pl.Series(returns / np.where(spends > 0, spends, np.nan), nan_to_null=True),
        }
    )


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
    # Where the current plan has none of a kind, any place is as likely as another.
    pattern = np.where(current > 0, visiting.current, 1.0)
    pro_rata = visiting.plan(pattern * (optimal / pattern.sum(axis=0)))
    return Found(visiting.plan(schedule), pro_rata, channels)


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
        frequencies = {
            column: pl.Series(panel.ad_frequency[:, index]).replace(0, None)
            for column, panel in (("current_frequency", base), ("optimal_frequency", plan))
            if panel.ad_frequency is not None
        }
        parts.append(keys.with_columns(channel=pl.lit(name), **exposures, **spends, **frequencies))
    return pl.concat(parts)


def _warnings(channels: list[AllocatedChannel]) -> list[Problem]:
    beyond = [own.channel for own in channels if own.extrapolated]
    message = (
        f"This plan runs {listed(beyond)} higher, on average, than the fit ever saw, so "
        "that gain rests on the model's shape and not on data. Lower its upper bound or, for whole "
        "visits, ask for `visits`."
    )
    return [Problem(code="extrapolated", message=message)] if beyond else []
