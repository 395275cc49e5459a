"""A scenario's totals and tables."""

import numpy as np
import polars as pl

from mixwell.panel.reach import frequencies_in
from mixwell.planning.scenarios import Scenario
from mixwell.schemas.base import settled
from mixwell.schemas.results import Provenance
from mixwell.schemas.scenarios import AfterEnd, ScenarioChannel, ScenarioSummary
from mixwell_workers.analysis.decisions.forecast import (
    Forecast,
    assumption_errors,
    numbered,
    summarised,
)
from mixwell_workers.analysis.decisions.goal import judge_goal
from mixwell_workers.analysis.decisions.outcome import Outcomes
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.work import Result


def run_scenario(model: FittedModel, scenario: Scenario, cores: int = 1) -> Result:
    request, situation, plan = scenario.request, scenario.situation, scenario.changed
    base, rows, columns = situation.panel, situation.counted, situation.fit.columns
    interval, seed = settled(request.interval), settled(request.seed)
    buckets = [numbered(plan.period, rows), numbered(plan.group, rows)]
    misses = assumption_errors(model, scenario, cores)
    forecast = Forecast.of(model, plan, base, rows, buckets, interval, seed, cores, misses)
    by_period, by_group = forecast.sums

    counted = plan.take(rows)
    keys = counted.keys()
    times = keys.group_by(period=pl.Series(counted.period)).agg(pl.min("time")).sort("period")
    actual = pl.Series("actual", counted.target, nan_to_null=True)
    tables = {
        "periods": times.select("time").hstack(summarised(by_period, interval)),
        "rows": keys.with_columns(actual, *forecast.rows, value=counted.value),
        **situation.future(plan),
    }
    if columns.group:
        groups = pl.DataFrame({"group": counted.group_names})
        tables["groups"] = groups.hstack(summarised(by_group, interval))
    goal = None
    if request.goal:
        goal, tables["goal"] = judge_goal(model, scenario, request.goal, cores, misses)

    expected, seen, before = by_group.sum(axis=1)
    outcomes = Outcomes(model, situation, cores)
    summary = ScenarioSummary(
        request=request,
        **situation.answer(scenario.warnings),
        total=estimate(seen, interval).model_copy(update={"mean": float(expected.mean())}),
        expected_total=estimate(expected, interval),
        base_total=estimate(before, interval),
        difference=estimate(expected - before, interval),
        probability_positive=np.mean(expected > before),
        after_end=AfterEnd(
            periods=situation.lags,
            effect=estimate(outcomes.carried_over(plan), interval),
            difference=estimate(outcomes.after_end(plan) - outcomes.after_end(base), interval),
        ),
        channels=_channels(scenario),
        new_groups=sorted(set(counted.group_names) - set(situation.fitted.group_names)),
        goal=goal,
        provenance=Provenance(seed=seed),
    )
    return Result(summary, tables=tables)


def _channels(scenario: Scenario) -> list[ScenarioChannel]:
    situation, plan = scenario.situation, scenario.changed
    before, after = (
        dict(zip(plan.paid, panel.spend[situation.counted].sum(axis=0), strict=True))
        for panel in (situation.panel, plan)
    )
    frequencies = frequencies_in(plan, situation.counted)
    return [
        ScenarioChannel(
            channel=name,
            base_spend=before.get(name),
            spend=after.get(name),
            frequency=frequencies.get(name),
            extrapolated=beyond,
        )
        for name, beyond in zip(plan.channels, situation.extrapolated(plan).tolist(), strict=True)
    ]
