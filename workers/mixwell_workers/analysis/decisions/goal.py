"""Whether and when a number of events is reached."""

from dataclasses import replace

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats
from mixwell.planning.scenarios import Scenario, rows_to_come
from mixwell.schemas.base import Estimate, Time, Window, settled
from mixwell.schemas.scenarios import Goal, GoalResult, LikelyTime
from mixwell_workers.analysis.decisions.forecast import Forecast, numbered
from mixwell_workers.analysis.estimates import ends
from mixwell_workers.analysis.model import FittedModel


def judge_goal(
    model: FittedModel, scenario: Scenario, goal: Goal, cores: int = 1, misses: Floats | None = None
) -> tuple[GoalResult, pl.DataFrame]:
    """The goal is resolved. Events are units of the target, whatever their value."""
    interval, seed = settled(scenario.request.interval), settled(scenario.request.seed)
    so_far, by = settled(goal.so_far), settled(goal.by)
    plan = replace(scenario.changed, value=np.ones(len(scenario.changed)))
    rows = rows_to_come(scenario.situation)
    times, moment = np.unique(plan.time[rows]), numbered(plan.time.astype(np.int64), rows)
    [sums] = Forecast.of(model, plan, plan, rows, [moment], interval, seed, cores, misses).sums
    expected, seen = so_far + sums[:2].cumsum(axis=1)
    probability = np.logical_or.accumulate(seen >= goal.events).mean(axis=1)
    mean, (lower, upper) = expected.mean(axis=1), ends(seen, interval)

    def when(chance: float) -> Time | None:
        place = np.searchsorted(probability, chance)
        return times[place].item() if place < len(times) else None

    due = moment[rows & plan.rows_in(Window(end=by))].max()
    result = GoalResult(
        events=goal.events,
        by=by,
        so_far=so_far,
        probability=probability[due],
        events_by=Estimate(mean=mean[due], lower=lower[due], upper=upper[due]),
        likely_time=LikelyTime(
            median=when(0.5), lower=when((1 - interval) / 2), upper=when((1 + interval) / 2)
        ),
    )
    columns = {"mean": mean, "lower": lower, "upper": upper, "probability": probability}
    return result, pl.DataFrame({"time": times, **columns})
