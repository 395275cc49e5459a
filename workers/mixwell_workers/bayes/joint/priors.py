"""The priors of the baseline and the noise, as the program takes them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.regression.counts import LEVEL_SD, SPREAD
from mixwell_workers.regression.dynamics import PRIORS
from mixwell_workers.regression.priors import Pair


@dataclass(frozen=True)
class Priors:
    on_mean_level: bool
    """Whether `intercept` is about the mean group's level, as against the intercept itself."""
    intercept: Pair
    slope_mean: Floats
    """[column]"""
    slope_root: Floats
    """[column, column] Its product with the slopes, less their mean, is standard normal."""
    group_sd: tuple[float, float, float]
    """Student-t: degrees of freedom, location and scale."""
    dispersion: Pair
    """Lognormal, of Stan's parameter. Users see its reciprocal, whose mean is better behaved."""

    @classmethod
    def of(cls, problem: Problem) -> Self:
        design, model, stated = problem.design, problem.design.model, problem.design.model.priors
        intercept = (float(design.group_level.mean()), LEVEL_SD)
        if stated.intercept:
            # Where groups are not pooled, the program applies this sd twice.
            mean, sd = stated.intercept.moments
            intercept = (mean, sd / np.sqrt(1 if design.pools_groups else 2))
        group_sd = (1.0, 0.7, 0.4) if model.preset else (3.0, 0.0, 2 * SPREAD)
        if stated.group_sd:
            group_sd = (100.0, *stated.group_sd.moments)
        log_mean, log_sd = (
            stated.dispersion.log_moments if stated.dispersion else PRIORS["dispersion"]
        )
        slopes = problem.prior_means[:-1], _slope_root(problem)
        return cls(stated.intercept is None, intercept, *slopes, group_sd, (-log_mean, log_sd))


def _slope_root(problem: Problem) -> Floats:
    """The pilot has learned how far the calendar's terms may go."""
    design, pilot, columns = problem.design, problem.pilot, problem.design.columns
    root = np.diag(1 / pilot.variances.shared.sd(pilot.baseline.shared)[: columns.shape[1]])
    unstated = [
        index
        for index, control in enumerate(design.panel.control_terms)
        if control.term not in design.model.priors.controls and columns[:, index].any()
    ]
    if design.model.preset and unstated:
        # The article has standard normals on the coefficients of the controls' scaled Q factor.
        scaled = columns[:, unstated] / np.sqrt(len(columns) - 1)
        root[np.ix_(unstated, unstated)] = np.linalg.qr(scaled, mode="r")
    return root
