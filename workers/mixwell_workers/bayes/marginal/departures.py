"""Lift tests where effects depart from their sizes, by group or over time, as the tests see too."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.mixed import Coefficients

DRAWS = 2000


@dataclass(frozen=True)
class TestedDepartures:
    problem: Problem
    landmarks: Landmarks

    def integrated_out(self) -> Landmarks:
        """With tests of the common effects alone."""
        landmarks, own = self.landmarks, self.problem.own_effects
        solved = self._seen(Coefficients(landmarks.solved.shared, landmarks.solved.own[:, own]))
        whiten = np.linalg.inv(np.linalg.cholesky(self._covariance))
        measured = whiten @ (landmarks.measured - solved[:, :-1])
        values = whiten @ (landmarks.measurements - solved[:, -1])
        return replace(landmarks, measured=measured, measurements=values)

    def held_to(
        self, effects: Floats, drawn: Coefficients, random: np.random.Generator
    ) -> Coefficients:
        """Draws given the target become draws given the lift tests too, by Matheron's rule."""
        missed = self.landmarks.measurements[:, None] - self.landmarks.measured @ effects
        missed += random.standard_normal(missed.shape) - self._seen(drawn)
        step, luck = np.linalg.solve(self._covariance, missed) / DRAWS, self._deviations
        seen = self._seen(luck).T
        return Coefficients(
            drawn.shared + luck.shared @ seen @ step, drawn.own + luck.own @ seen @ step
        )

    def _seen(self, coefficients: Coefficients) -> Floats:
        """[test, draw]"""
        shared, own = self._weights
        return shared @ coefficients.shared + np.tensordot(own, coefficients.own[:, :-1], 2)  # type: ignore[no-any-return]

    @cached_property
    def _deviations(self) -> Coefficients:
        model = self.problem.pilot.model
        return model.deviations(np.random.default_rng(0), DRAWS, self.problem.own_effects)

    @cached_property
    def _covariance(self) -> Floats:
        return np.eye(len(self.landmarks.measurements)) + np.cov(self._seen(self._deviations))

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        """What departures from the sizes add to each test: [test, shared column] for drifts, and
        [test, group, channel] for groups' own, if they have any."""
        problem, design, pilot = self.problem, self.problem.design, self.problem.pilot
        whole, shapes = design.whole, pilot.media.shapes(pilot.normals)
        is_in = np.array(whole.group_names)[whole.group, None] == design.panel.group_names
        shared, own = np.zeros((len(design.lifts.tests), len(pilot.baseline.shared.sd))), []
        for index, medium in enumerate(pilot.media.channels):
            (term, per_size), rows = medium.term(shapes[:, index]), design.lifts.rows(index)
            by_row = problem.measurements.weights[index].toarray() * (term[:, 0] / per_size)
            own.append(by_row @ is_in[rows])
            for drift in problem.drifts:
                if drift.channel == index:
                    shared[:, drift.columns(pilot)] = by_row @ drift.steps(whole.period[rows])
        return shared, np.stack(own, axis=-1)[..., : None if design.model.random_slopes else 0]
