"""What a fit leaves unexplained."""

import numpy as np

from mixwell.panel.panel import Floats
from mixwell.schemas.results import Check
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.bayes.residuals import (
    LEADS,
    autocorrelation_check,
    count_checks,
    future_exposure_check,
)
from mixwell_workers.regression.landmarks import Landmarks


def residual_checks(
    problem: Problem, landmarks: Landmarks, effects: Floats, fitted: FittedRows
) -> list[Check]:
    """`effects` [landmark] is the mean over draws."""
    design, pilot = problem.design, problem.pilot
    if design.model.is_count:
        return count_checks(design, fitted)
    left = pilot.model.unexplained((pilot.baseline.target - landmarks.curves @ effects)[:, None])
    checks = [autocorrelation_check(design, left[: pilot.rows, 0])]
    if not design.panel.channels:
        return checks
    known = pilot.model.unexplained(pilot.terms(landmarks.mode))
    scores = []
    for channel in range(len(design.panel.channels)):
        exposure = pilot.model.unexplained(design.around_now(channel, LEADS))
        present, future = np.c_[known, exposure[:, : -len(LEADS)]], exposure[:, -len(LEADS) :]
        present /= np.linalg.norm(present, axis=0) + 1e-300
        surprise = future - present @ np.linalg.lstsq(present, future, rcond=1e-8)[0]
        size = np.linalg.norm(surprise, axis=0) + 1e-6 * np.linalg.norm(future, axis=0) + 1e-300
        scores.append(np.abs(left[:, 0] @ surprise / size).max())
    return [*checks, future_exposure_check(design, scores)]
