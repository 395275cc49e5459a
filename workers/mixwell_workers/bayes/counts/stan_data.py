"""The Stan program's data."""

from typing import Any, get_args

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats
from mixwell.schemas.bayes import Likelihood
from mixwell_workers.bayes.counts.rough import RoughFit
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.priors import shape_data

StanData = dict[str, Any]

ROWS_PER_PATTERN = 4
# Runs pay once the lags of all rows no longer fit in the processor's cache.
RUN, CACHED_LAGS = 12, 80_000
BY_ROW = (
    *("group", "observed", "log_size"),
    *("date", "pattern", "row_columns", "slot", "share_weight", "row_weight"),
)


def stan_data(rough: RoughFit) -> StanData:
    data = _rows(rough) | _baseline(rough.design) | _channels(rough) | _tests(rough)
    return _interleaved(data | _priors(rough) | _steer(rough), rough.design)


def _interleaved(data: StanData, design: Design) -> StanData:
    """Reorders the rows so that groups take turns, and numbers them from 1."""
    rows = np.arange(len(design.panel))
    order = np.argsort(rows - design.first_row[design.panel.group], kind="stable")
    place = np.argsort(order) + 1
    data |= {"by_group": place, "tested_row": place[data["tested_row"]]}
    return data | {name: data[name][..., order] for name in BY_ROW}


def _rows(rough: RoughFit) -> StanData:
    design, structure = rough.design, rough.design.structure
    observed = design.observed.astype(np.int64)
    is_binomial = structure.likelihood == "negative_binomial"
    distinct, occurrences = np.unique(observed if is_binomial else [], return_counts=True)
    return {
        "N": len(observed),
        "G": len(design.first_row),
        "group": design.panel.group + 1,
        "group_start": design.first_row + 1,
        "group_end": np.r_[design.first_row[1:], len(observed)],
        "observed": observed,
        "log_size": np.log(design.multiplier),
        "likelihood": get_args(Likelihood).index(structure.likelihood) + 1,
        "tempering": rough.tempering,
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
        "group_columns": design.columns[design.first_row][:, fixed].T,
    }


def _channels(rough: RoughFit) -> StanData:
    timeline = rough.design.timeline
    return {
        "slots": len(timeline.values),
        "timeline": timeline.values.T,
        "slot": timeline.slot + 1,
        "random_slopes": int(rough.model.random_slopes),
    } | _shortcuts(rough)


def _shortcuts(rough: RoughFit) -> StanData:
    """Two ways to keep a gradient from reading every lag of every row. Visits are mostly 0 or 1,
    so they repeat a few thousand patterns of lags. Curved channels are worked out in runs."""
    timeline, forms = rough.design.timeline, rough.design.structure.channels
    rows, lags = len(timeline.slot), timeline.max_lag
    straight = [at for at, form in enumerate(forms) if not (form.hill or rough.model.random_slopes)]
    pattern = np.zeros((len(forms), rows), dtype=np.int64)
    if straight:
        lagged = pl.DataFrame(np.vstack([timeline.lagged(own) for own in straight]), orient="row")
        pattern[straight] = lagged.to_struct().rank("dense").to_numpy().reshape(-1, rows)
    count = int(pattern.max(initial=0))
    has_patterns = 0 < count <= rows // ROWS_PER_PATTERN
    has_runs = lags >= RUN and rows * lags * (len(forms) - len(straight)) > CACHED_LAGS
    return {
        "patterns": count * has_patterns,
        "pattern": np.maximum(pattern, 1) if has_patterns else pattern[:0],
        "run": RUN if has_runs else 1,
    }


def _tests(rough: RoughFit) -> StanData:
    design, whole = rough.design, rough.design.whole
    tests = design.lift_tests
    rows = [design.tested(test) for test in tests]
    tested_row = np.concatenate([np.empty(0, dtype=int), *rows])
    return {
        "tests": len(tests),
        "tested_rows": len(tested_row),
        "test_channel": [whole.channels.index(test.channel) + 1 for test in tests],
        "test_end": np.cumsum([0, *map(len, rows)]),
        "tested_row": tested_row,
        "dark_exposure": np.vstack(
            [np.empty((0, design.structure.max_lag)), *map(design.dark, tests)]
        ).T,
        "tested_value": design.panel.value[tested_row],
        "lift": [test.lift for test in tests],
        "lift_error": [test.standard_error for test in tests],
    }


def _priors(rough: RoughFit) -> StanData:
    priors, order = rough.priors, rough.design.column_order
    return shape_data(rough.design, priors.channels) | {
        "share_weight": priors.share_weight,
        "prior_on_mean_level": int(priors.on_mean_level),
        "intercept_prior": priors.intercept,
        "slope_prior_mean": priors.slope_mean[order],
        "slope_prior_root": rough.slope_root[:, order],
        "pooled_groups": int(rough.design.pools_groups),
        "group_sd_prior": priors.group_sd,
        "dispersion_prior": priors.dispersion,
    }


def _steer(rough: RoughFit) -> StanData:
    design, working, first = rough.design, rough.working, rough.first_channel
    terms = rough.columns[:, first:]
    prior_sd = rough.size_sd / rough.leverage
    informed = np.clip(1 - np.diag(rough.covariance)[first:] / prior_sd**2, 0, 1)
    unit = (terms.var(axis=0) + 1e-8) ** (informed / 2) * rough.leverage ** (1 - informed)
    order = np.r_[0, 1 + design.column_order, first + np.arange(len(unit))]
    factor = np.r_[np.ones(first), unit]
    estimate = rough.estimate * factor
    covariance = rough.covariance * np.outer(factor, factor)
    for index, prior in enumerate(rough.priors.channels, first):
        if prior.positive:
            estimate[index] = max(estimate[index], -np.sqrt(covariance[index, index]))

    own_estimate, own_precision = _own_coefficients(rough)
    random_slopes = rough.model.random_slopes
    return {
        "row_weight": working.row_weight,
        "level_estimate": design.group_sums(working.row_weight * working.response),
        "level_precision": design.group_sums(working.precision),
        "level_variance": 1 / working.level_precision.mean(),
        "group_sd_estimate": rough.group_sd,
        "linear_estimate": estimate[order],
        "linear_root": np.linalg.cholesky(covariance[np.ix_(order, order)]),
        "informed": informed,
        "retention_scale": rough.fraction_scales[:, 0],
        "delay_scale": rough.fraction_scales[:, 1],
        "strength_estimate": (own_estimate * unit).T if random_slopes else [],
        "strength_precision": (own_precision / unit**2).T if random_slopes else [],
    }


def _own_coefficients(rough: RoughFit) -> tuple[Floats, Floats]:
    """[group, channel] Each group's own estimate of each coefficient, and its precision."""
    design, working, first = rough.design, rough.working, rough.first_channel
    within = working.split(np.c_[rough.columns[:, first:], working.response - rough.link])[0]
    terms, residual = within[:, :-1], within[:, -1:]
    precision = design.group_sums(terms**2)
    departure = design.group_sums(terms * residual) / (precision + 1e-9)
    return rough.estimate[first:] + departure, precision
