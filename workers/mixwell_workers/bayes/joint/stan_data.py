"""The Stan program's data."""

from itertools import repeat

import numpy as np
import polars as pl

from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.joint.steering import Steering
from mixwell_workers.bayes.joint.surrogate import surrogate
from mixwell_workers.bayes.priors import share_weights
from mixwell_workers.bayes.shapes import StanData, channel_data
from mixwell_workers.features.lags import Timeline
from mixwell_workers.features.lifts import other_arm

ROWS_PER_PATTERN = 2
# Runs pay once the lags of all rows no longer fit in the processor's cache.
RUN, CACHED_LAGS = 12, 80_000
BY_ROW = (
    *("group", "observed", "log_size"),
    *("date", "pattern", "row_columns", "slot", "share_weight", "row_weight"),
)


def stan_data(steering: Steering) -> StanData:
    design = steering.problem.design
    data = _rows(design) | _baseline(design) | _channels(design) | _tests(design)
    data |= _priors(steering) | steering.data | surrogate(steering)
    return _interleaved(data, design)


def _interleaved(data: StanData, design: Design) -> StanData:
    """Reorders the rows so that groups take turns, and numbers them from 1."""
    rows = np.arange(len(design.panel))
    order = np.argsort(rows - design.panel.first_row[design.panel.group], kind="stable")
    place = np.argsort(order) + 1
    data |= {"by_group": place, "tested_row": place[data["tested_row"]]}
    return data | {name: data[name][..., order] for name in BY_ROW}


def _rows(design: Design) -> StanData:
    observed = design.observed.astype(np.int64)
    overdispersed = design.model.likelihood == "negative_binomial"
    distinct, occurrences = np.unique(observed if overdispersed else [], return_counts=True)
    return {
        "N": len(observed),
        "G": len(design.panel.first_row),
        "group": design.panel.group + 1,
        "group_start": design.panel.first_row + 1,
        "group_end": design.panel.last_row + 1,
        "observed": observed,
        "log_size": np.log(design.multiplier),
        "overdispersed": int(overdispersed),
        "learns": int(not design.model.prior_only),
        "uses_surrogate": 0,
        "distinct_counts": len(distinct),
        "distinct": distinct,
        "occurrences": occurrences,
    }


def _baseline(design: Design) -> StanData:
    varying, dated, fixed = design.column_kinds
    _, first_with_date, date = np.unique(design.panel.time, return_index=True, return_inverse=True)
    return {
        "varying": len(varying),
        "dated": len(dated),
        "fixed": len(fixed),
        "P": design.columns.shape[1],
        "dates": len(first_with_date),
        "date": date + 1,
        "row_columns": design.columns[:, varying].T,
        "date_columns": design.columns[first_with_date][:, dated].T,
        "group_columns": design.columns[design.panel.first_row][:, fixed].T,
    }


def _channels(design: Design) -> StanData:
    timeline = design.timeline
    return {
        "slots": len(timeline.values),
        "timeline": timeline.values.T,
        "slot": timeline.slot + 1,
        "random_slopes": int(design.model.random_slopes),
    } | _shortcuts(design)


def _shortcuts(design: Design) -> StanData:
    """Two ways to keep a gradient from reading every lag of every row. Visits are mostly 0 or 1,
    so they repeat a few thousand patterns of lags. Curved channels are worked out in runs."""
    timeline, forms = design.timeline, design.structure.channels
    rows, lags = len(timeline.slot), timeline.max_lag
    straight = [
        at for at, form in enumerate(forms) if not (form.curve.bends or design.model.random_slopes)
    ]
    pattern = np.zeros((len(forms), rows), dtype=np.int64)
    if straight:
        lagged = pl.DataFrame(
            np.vstack([timeline.lagged(channel) for channel in straight]), orient="row"
        )
        pattern[straight] = lagged.to_struct().rank("dense").to_numpy().reshape(-1, rows)
    count = int(pattern.max(initial=0))
    has_patterns = 0 < count <= rows // ROWS_PER_PATTERN
    has_runs = lags >= RUN and rows * lags * (len(forms) - len(straight)) > CACHED_LAGS
    return {
        "patterns": count * has_patterns,
        "pattern": np.maximum(pattern, 1) if has_patterns else pattern[:0],
        "run": RUN if has_runs else 1,
    }


def _tests(design: Design) -> StanData:
    whole, structure, lifts = design.whole, design.structure, design.lifts
    arms = [structure.timeline(other_arm(whole, test)) for test in lifts.tests]
    none, lengths = np.empty((0, structure.max_lag)), [len(rows) for rows in lifts.tested]
    rows = np.concatenate([np.empty(0, dtype=int), *lifts.tested])
    tested = {name for test in lifts.tests for name in test.channels}
    return {
        "tests": len(lifts.tests),
        "tested_rows": len(rows),
        "is_tested": [int(name in tested) for name in whole.channels],
        "test_end": np.cumsum([0, *lengths]),
        "tested_row": np.cumsum(whole.observed)[rows] - 1,
        "other_exposure": [
            np.vstack([none, *map(Timeline.lagged, arms, repeat(channel), lifts.tested)]).T
            for channel in range(len(whole.channels))
        ],
        "tested_value": whole.value[rows] * np.repeat([test.sign for test in lifts.tests], lengths),
        "lift": [test.lift for test in lifts.tests],
        "lift_error": [test.standard_error for test in lifts.tests],
    }


def _priors(steering: Steering) -> StanData:
    problem, priors, design = steering.problem, steering.priors, steering.problem.design
    return channel_data(design, problem.priors, steering.plausible) | {
        "share_weight": share_weights(design, design.panel),
        "prior_on_mean_level": int(priors.on_mean_level),
        "intercept_prior": priors.intercept,
        "slope_prior_mean": priors.slope_mean[design.column_order],
        "slope_prior_root": priors.slope_root[:, design.column_order],
        "pooled_groups": int(design.pools_groups),
        "group_sd_prior": priors.group_sd,
        "dispersion_prior": priors.dispersion,
    }
