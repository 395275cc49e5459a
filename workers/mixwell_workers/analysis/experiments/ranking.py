"""Every channel in every design, and the order in which those tests are worth running."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr, ndtri

from mixwell.ingest.findings import figure, listed
from mixwell.panel.panel import Mask, Panel
from mixwell.planning.experiments import Candidates
from mixwell.schemas.base import Window, settled
from mixwell.schemas.experiments import Experiment, ExperimentRequest, ExperimentSummary, LiftEntry
from mixwell.schemas.model import LiftTest
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import Provenance
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.experiments.designs import Design, against_controls, against_forecast
from mixwell_workers.analysis.experiments.worth import Budget
from mixwell_workers.analysis.lift import modelled_lift
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.work import Result, WorkError, Workspace

POWER = 0.8
# The oldest stretch of the data is as poor a stand-in as one whose spend is off by this log factor.
STALENESS = 0.5


def run_experiment(model: FittedModel, candidates: Candidates, workspace: Workspace) -> Result:
    request, panel, cores = candidates.request, candidates.fit.panel, workspace.cores
    designs = list(
        against_forecast(model, candidates, candidates.future, cores)
        if candidates.future
        else against_controls(
            panel, candidates.taking_part, candidates.last_year, candidates.lengths, request.seed
        )
    )
    budget = Budget.of(model, candidates, cores)
    tests: list[Experiment] = []
    for done, design in enumerate(designs):
        workspace.progress("designing", (done + 1) / (len(designs) + 1))
        tests += _experiments(model, candidates, budget, design)
    allowed = sorted(_within_limits(tests, request), key=_merit, reverse=True)
    best: dict[str, Experiment] = {}
    for test in allowed:
        best.setdefault(test.channel, test)
    left_out = [name for name in candidates.channels if name not in best]
    message = f"No test of {listed(left_out)} is possible within these limits and groups."
    summary = ExperimentSummary(
        request=request,
        warnings=candidates.warnings + [Problem(code="no_test", message=message)] * bool(left_out),
        target=candidates.fit.request.columns.target,
        break_even=budget.break_even,
        tests=list(best.values()),
        provenance=Provenance(seed=request.seed),
    )
    tables = {"tests": _table(summary.tests), "designs": _table(allowed)}
    arms = [
        {"channel": test.channel, "group": group, "arm": arm}
        for test in summary.tests
        for arm, groups in (("treated", test.treated), ("control", test.controls))
        for group in groups
    ]
    return Result(summary, tables=tables | ({"arms": pl.DataFrame(arms)} if arms else {}))


def _merit(test: Experiment) -> tuple[float, float]:
    """Nearly value less cost where the cost is small. It never falls below zero, or a test that is
    free because it teaches nothing would come before all that nearly repay their cost.
    Tests of no value go by how much they would teach."""
    doubt = test.expected_lift.upper - test.expected_lift.lower
    return test.value**2 / (test.value + test.cost or 1), doubt / test.standard_error


def _within_limits(tests: list[Experiment], request: ExperimentRequest) -> list[Experiment]:
    if not tests:
        raise WorkError(
            "These groups share no stretch of periods with spend and a whole target that is as "
            "long as a test. Lower `max_periods`, or name other `groups`."
        )
    most = np.inf if request.max_extra_spend is None else request.max_extra_spend
    if not (funded := [test for test in tests if test.spend_change <= most]):
        least = figure(min(test.spend_change for test in tests))
        raise WorkError(f"Every test adds at least {least}, which is over `max_extra_spend`.")
    if not (allowed := [test for test in funded if test.cost <= (request.max_cost or np.inf)]):
        least = figure(min(test.cost for test in funded))
        raise WorkError(f"Every test costs at least {least}, which is over `max_cost`.")
    return allowed


def _experiments(
    model: FittedModel, candidates: Candidates, budget: Budget, design: Design
) -> Iterator[Experiment]:
    request, whole = candidates.request, candidates.fit.panel
    columns = candidates.fit.request.columns
    interval, error = settled(request.interval), design.standard_error
    threshold, rows = ndtri((1 + interval) / 2), design.treated[whole.group]
    panel, names = whole.take(rows), np.array(whole.group_names)
    treated = names[design.treated].tolist() if columns.group else []
    outcome = "the value of " * bool(columns.value) + f"`{columns.target}`"
    for name in candidates.channels:
        channel = panel.channels.index(name)
        window = _stand_in(panel, candidates.last_year[rows], channel, design.periods)
        if window is None:
            continue
        usual = panel.spend[panel.rows_in(window), channel].sum()
        for scale in dict.fromkeys(request.scales):
            entry = dict(window, channel=name, groups=treated or None, scale=scale)
            lift = modelled_lift(model, panel, LiftTest(**entry, lift=0, standard_error=error))
            yield Experiment(
                channel=name,
                scale=scale,
                periods=design.periods,
                method=settled(request.method),
                treated=treated,
                controls=names[candidates.taking_part & ~design.treated].tolist(),
                pre_periods=design.pre_periods,
                control_weight=design.control_weight,
                usual_spend=usual,
                spend_change=(scale - 1) * usual,
                expected_lift=estimate(lift, interval),
                standard_error=error,
                smallest_effect=(threshold + ndtri(POWER)) * error,
                power=ndtr(np.abs(lift) / error - threshold).mean(),
                cost=budget.cost(channel, scale, usual),
                value=budget.value(lift, error),
                analysis=design.analysis(outcome, scale),
                lift_test=LiftEntry(**entry, standard_error=error),
            )


def _stand_in(panel: Panel, last_year: Mask, channel: int, periods: int) -> Window | None:
    """A late stretch with a whole target, whose spend is near the last year's usual one."""
    spend = panel.spend[:, channel]
    usual = periods * np.sum(
        panel.group_sums(spend * last_year) / np.maximum(np.bincount(panel.group, last_year), 1)
    )
    count = max(int(panel.period.max()) + 1, periods)
    spent, exposed, seen, missing = (
        sliding_window_view(np.bincount(panel.period, own, count), periods)
        for own in (spend, panel.exposure[:, channel], panel.observed, ~panel.observed)
    )
    usable = spent.any(axis=1) & exposed.any(axis=1) & seen.all(axis=1) & ~missing.any(axis=1)
    if not (usual and len(starts := np.flatnonzero(usable))):
        return None
    off = np.abs(np.log(spent[starts].sum(axis=1) / usual))
    first = starts[np.argmin(off - STALENESS * starts / count)]
    times = panel.time[(first <= panel.period) & (panel.period < first + periods)]
    return Window(start=times.min().item(), end=times.max().item())


def _table(tests: list[Experiment]) -> pl.DataFrame:
    """Groups are counted here, and named in the table `arms`."""
    return pl.DataFrame(
        [
            test.model_dump(exclude={"analysis", "lift_test"})
            | {"treated": len(test.treated), "controls": len(test.controls)}
            | {"expected_lift": test.expected_lift.mean}
            | {f"lift_{end}": getattr(test.expected_lift, end) for end in ("lower", "upper")}
            for test in tests
        ],
        schema_overrides={"pre_periods": pl.Int64, "control_weight": pl.Float64},
    )
