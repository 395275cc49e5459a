"""Lift tests where each group has its own effects, which the tests see too."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixwell.panel.panel import Floats, Ints
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.mixed import Coefficients

DRAWS = 2000


@dataclass(frozen=True)
class GroupTests:
    problem: Problem
    landmarks: Landmarks

    def integrated_out(self) -> Landmarks:
        """With tests of the common effects alone."""
        landmarks, own = self.landmarks, self.problem.own_effects
        solved = np.tensordot(self._weights, landmarks.solved.own[:, own][:, :-1], 2)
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
        return np.tensordot(self._weights, coefficients.own[:, :-1], 2)

    @cached_property
    def _deviations(self) -> Coefficients:
        model = self.problem.pilot.model
        return model.deviations(np.random.default_rng(0), DRAWS, self.problem.own_effects)

    @cached_property
    def _covariance(self) -> Floats:
        return np.eye(len(self._weights)) + np.cov(self._seen(self._deviations))

    @cached_property
    def _weights(self) -> Floats:
        """[test, group, channel] What a group's own departure from a size adds to each test."""
        design, pilot, by_channel = self.problem.design, self.problem.pilot, []
        unseen = np.zeros(len(design.whole) - len(design.panel), dtype=np.int64)
        for index, (medium, scores, _) in enumerate(pilot.media.each(pilot.normals)):
            term, per_size = medium.term(medium.shape.at(scores[1:]))
            tests = (
                test for test in design.lift_tests if test.channel == design.panel.channels[index]
            )
            tested = (design.panel.group[design.tested(test)] for test in tests)
            group: Ints = np.concatenate([design.panel.group, unseen, *tested])
            by_row = self.problem.measurements.weights[index].toarray() * (term[:, 0] / per_size)
            by_channel.append([np.bincount(group, row) for row in by_row])
        return np.stack(by_channel, axis=-1)
