"""What `marginal.stan` is given, and where its chains start."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.bayes.sampling import Program
from mixwell_workers.bayes.shapes import channel_data, shape_parameters
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.priors import (
    FREQUENCY_HALF,
    FREQUENCY_SLOPE,
    MULTIPLIER,
    POSITIVE_MULTIPLIER,
    TOTAL_SHARE,
    TOTAL_SLACK,
)

GUESSES = 400
# The noise of counts is known, as if from so many rows.
KNOWN_NOISE = 10**6
# The part of what the data say of a channel alone that is taken to be left by the others.
VISIBLE = 0.5
# Chains start this far from the mode, in rough posterior sds.
DISPERSION = 0.7
# The ramp on which a multiplier is sampled. Like its prior, it is steep only above zero.
KNEE, LEAK, STRAIGHT = 1.0, 0.1, 1e3


def marginal_program(
    problem: Problem, landmarks: Landmarks, random: np.random.Generator
) -> Program:
    mode, spread = landmarks.mode, landmarks.spread
    around = mode + spread @ np.random.default_rng(0).standard_normal((len(mode), GUESSES))
    data = _model(problem, landmarks, around) | _steer(problem, landmarks)
    # Small steps give the slopes of the change of variables, and so the covariance after it.
    here, *moved = _joined(_sampled(data, landmarks, mode + np.c_[0 * mode, 1e-3 * spread])).T
    slopes = (np.array(moved) - here) / 1e-3
    metric = slopes.T @ slopes
    metric[1, 1] = 1 / (2 * data["N"] + 4)
    metric += np.diag(1e-6 * np.diag(metric) + 1e-14)
    chains = problem.design.model.chains
    luck = DISPERSION * random.standard_normal((len(mode), chains))
    starts = _sampled(data, landmarks, mode + spread @ luck)
    points = [
        {k: values[..., at] for k, values in starts.items() if values.size} for at in range(chains)
    ]
    return Program("marginal", data, points, (metric + metric.T) / 2, len(metric))


def _model(problem: Problem, landmarks: Landmarks, around: Floats) -> dict[str, Any]:
    design, channels = problem.design, landmarks.media.channels
    lags, is_known = design.structure.max_lag, bool(landmarks.pilot.baseline.errors)
    data = channel_data(design, problem.priors, landmarks.media.shapes(around))
    for index, medium in enumerate(channels):
        if medium.pooled:
            data["size_prior"][index] = 0, medium.part
    frequencies = (
        0 * medium.lagged if medium.frequency is None else medium.frequency for medium in channels
    )
    return data | {
        "landmarks": landmarks.ends[-1],
        "ends": landmarks.ends,
        "lagged_exposure": np.vstack(
            [np.empty((0, lags)), *(medium.lagged for medium in channels)]
        ).T,
        "lagged_frequency": np.vstack([np.empty((0, lags)), *frequencies]).T,
        "N": KNOWN_NOISE if is_known else landmarks.pilot.rows * (not design.model.prior_only),
        "equations": len(landmarks.response),
        "root_columns": landmarks.root.T,
        "response": landmarks.response,
        "rest": KNOWN_NOISE if is_known else landmarks.rest,
        "tests": len(landmarks.measurements),
        "test_columns": landmarks.measured.T,
        "lift": landmarks.measurements,
        "share_weight": np.concatenate([[], *(medium.share_weight for medium in channels)]),
        "pooled": [int(medium.pooled) for medium in channels],
        "total_prior": TOTAL_SHARE,
        "frequency_priors": [FREQUENCY_HALF, FREQUENCY_SLOPE],
        "total_slack": TOTAL_SLACK,
        "multiplier_prior": list(MULTIPLIER.values()),
        "positive_multiplier_prior": POSITIVE_MULTIPLIER,
    }


def _steer(problem: Problem, landmarks: Landmarks) -> dict[str, Any]:
    ends, root = landmarks.ends, np.vstack([landmarks.root, landmarks.measured])
    widest = int(np.diff(ends).max(initial=1))
    visibility = np.zeros((ends[-1], widest))
    for first, last in pairwise(ends):
        triangle = np.linalg.qr(root[:, first:last]).R
        visibility[first : first + len(triangle), : last - first] = VISIBLE * triangle
    # A signed, stated prior has no knee, so its ramp is as good as straight.
    leak = np.array(
        [0 if prior.positive else LEAK if prior.pooled else STRAIGHT for prior in problem.priors]
    )
    return {
        "widest": widest,
        "visibility_columns": visibility.T,
        "leak": leak,
        "knee": KNEE / (1 + leak),
    }


def _sampled(data: dict[str, Any], landmarks: Landmarks, normals: Floats) -> dict[str, Floats]:
    """The program's parameters [..., draw], in its order."""
    media, ends = landmarks.media, landmarks.ends
    total, sizes, shapes = (
        media.total(normals),
        media.sizes(normals),
        media.shapes(normals),
    )
    unbounded = np.empty_like(sizes)
    for index, medium in enumerate(media.channels):
        term, per_size = medium.term(shapes[:, index])
        scale = data["size_prior"][index, 1] * (total + TOTAL_SLACK) ** medium.pooled
        root = data["visibility_columns"].T[ends[index] : ends[index + 1], : len(term)]
        precision = ((root @ term * (scale / per_size)) ** 2).sum(axis=0)
        relative = medium.relative(sizes[index], total) / (1 if medium.pooled else scale)
        ramp = relative * np.sqrt(1 + precision) / data["knee"][index]
        unbounded[index] = _unramped(ramp, data["leak"][index])
    return {
        "log_total": np.log(total),
        "log_noise": 0 * total,
        "unbounded_size": unbounded,
        **shape_parameters(data, shapes),
    }


def _unramped(value: Floats, leak: float) -> Floats:
    """The inverse of the program's `ramp`, by Newton's steps down from above it."""
    value = value if leak else np.maximum(value, 1e-6)
    unbounded = np.maximum(value, 0)
    for _ in range(25):
        excess = leak * unbounded + np.logaddexp(0, unbounded) - value
        unbounded = unbounded - excess / (leak + expit(unbounded))
    return unbounded


def _joined(parameters: dict[str, Floats]) -> Floats:
    return np.vstack(list(parameters.values()))
