"""The pilot fit: the channels' most probable scores, in turn with the baseline's variances."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mixwell.panel.panel import Floats
from mixwell_workers.features.movement import Movement
from mixwell_workers.regression.baseline import Baseline, within_sd
from mixwell_workers.regression.media import DELAY, PER_CHANNEL, Media
from mixwell_workers.regression.mixed import MixedModel
from mixwell_workers.regression.variances import Noise, Sizes, Variances

ROUNDS, FEWEST_ROUNDS = 24, 8
# A round costs in step with the rows, and many rows settle the variances sooner.
ROWS_FOR_ALL_ROUNDS = 3_000
LONGEST_STEP = 1.0
# A still level's steps have this part of the variance that was first guessed.
LARGE_SHIFTS, STILL = 4, 0.1
ROUND_OF_LARGE_SHIFTS = 3
DELAYS_TRIED = np.linspace(-2.4, 2.4, 13)
ROUNDS_WITH_A_SEARCH = (1, 4)


@dataclass(frozen=True)
class Pilot:
    baseline: Baseline
    """Its rows are the first of every channel's."""
    media: Media
    noise: Noise
    variances: Variances
    normals: Floats
    """[free score, 1] Where the channels are most probable."""

    @classmethod
    def guessed(cls, baseline: Baseline, media: Media, noise: Noise) -> Self:
        return cls(
            baseline, media, noise, Variances.guessed(baseline), np.zeros((len(media.free), 1))
        )

    def on(self, baseline: Baseline) -> Self:
        """Starting afresh with another baseline, from where the channels are now."""
        return replace(self, baseline=baseline, variances=Variances.guessed(baseline))

    def learned(self, effort: float = 1.0) -> Self:
        rounds = ROUNDS * min(ROWS_FOR_ALL_ROUNDS / self.rows, 1) ** 0.5
        pilot = self
        for round_ in range(int(np.ceil(effort * max(rounds, FEWEST_ROUNDS)))):
            if round_ in ROUNDS_WITH_A_SEARCH:
                pilot = pilot._with_best_delays()
            if round_ == ROUND_OF_LARGE_SHIFTS:
                pilot = pilot._with_large_shifts()
            pilot = pilot._stepped()
        return pilot

    @property
    def rows(self) -> int:
        return len(self.baseline.target)

    @cached_property
    def model(self) -> MixedModel:
        """Of the baseline alone."""
        return self.variances.model(self.baseline)

    @property
    def bend_sd(self) -> float:
        """Of each change in the trend's slope."""
        terms = self.baseline.shared
        return float(self.variances.shared.sd(terms)[terms.where("trend_bend")].max(initial=0))

    def terms(self, normals: Floats) -> Floats:
        """[row, channel] Each channel's effect for a size of 1, at one set of scores."""
        terms = np.empty((self.rows, len(self.media.channels)))
        for index, (medium, scores, _) in enumerate(self.media.each(normals)):
            term, per_size = medium.term(medium.shape.at(scores[1:]))
            terms[:, index] = term[: self.rows, 0] / per_size
        return terms

    def movements(self, shared: Floats, own: Floats, left: Floats) -> list[Movement]:
        """From the baseline's coefficients, [column, draw] and [group, column, draw], and from
        the residuals [row]."""
        baseline, variances = self.baseline, self.variances
        lines = (
            (baseline.shared, shared[None], variances.shared.sd(baseline.shared)[None], ()),
            (baseline.own, own, variances.own_sd(baseline), baseline.seen.group_names),
        )
        movements = [
            paths.movement(*line) for paths, line in zip(baseline.paths, lines, strict=False)
        ]
        last = baseline.seen.last_row
        if movements and len(movements[-1].shifts) == len(last) and not baseline.errors:
            movements[-1] = replace(
                movements[-1],
                last_period=baseline.seen.period[last],
                last_error=left[last],
                autocorrelation=np.array(variances.autocorrelation),
            )
        return movements

    def linearised(self) -> tuple[Floats, Floats]:
        """A target [row, 1] in which the channels are these columns times their normals."""
        effect, (slopes,) = self.media.tangent(
            self.normals, self.rows, lambda _, values: values[: self.rows]
        )
        return self.baseline.target[:, None] - effect + slopes @ self.normals, slopes

    def _with_large_shifts(self) -> Self:
        """Proposes the few large shifts that a level which is otherwise still would need.

        Small steps would smear each over many periods, or give it to a campaign that began with it.
        Later rounds shrink those that are not needed.
        """
        terms, sizes = self.baseline.shared, self.variances.shared
        if not len(shifts := terms.where("shift")):
            return self
        still = Sizes(sizes.common.copy(), sizes.alone.copy())
        still.common[shifts], still.alone[shifts] = STILL, 1
        variances, (target, slopes) = replace(self.variances, shared=still), self.linearised()
        scale = 1 if self.baseline.errors else within_sd(self.baseline.seen, self.baseline.target)
        steps = terms.columns[:, shifts] * scale
        left = variances.model(self.baseline, slopes).unexplained(np.hstack([target, steps]))
        gram, alone = left.T @ left + np.eye(1 + len(shifts)), sizes.alone.copy()
        for _ in range(LARGE_SHIFTS):
            precision = np.diag(gram)[1:]
            evidence = (gram[0, 1:] ** 2 / precision - np.log(precision)) / 2
            best = int(evidence.argmax())
            if evidence[best] < np.log(len(shifts)):
                break
            size = gram[0, 1 + best] / precision[best] * np.ptp(steps[:, best])
            alone[shifts[best]] += (
                size**2 / sizes.common[shifts[best]] / terms.sd[shifts[best]] ** 2
            )
            gram -= np.outer(gram[1 + best], gram[1 + best]) / precision[best]
            gram[1 + best, 1 + best] = 1
        return replace(self, variances=replace(self.variances, shared=Sizes(sizes.common, alone)))

    def _stepped(self) -> Self:
        baseline, variances = self.baseline, self.variances
        target, slopes = self.linearised()
        model = variances.model(baseline, slopes)
        fit = model.solve(target)
        left = (target - model.fitted(fit))[:, 0]
        step = fit.shared[-len(self.normals) :] - self.normals
        variances = variances.updated(baseline, self.noise, model, fit, left)
        if baseline.errors:
            count = len(baseline.shared.sd)
            channels = baseline.target - left - baseline.shared.columns @ fit.shared[:count, 0]
            baseline = baseline.relinearised(fit.shared[:count, 0], channels)
        normals = self.normals + step * 0.8 / max(np.abs(step).max() / LONGEST_STEP, 1)
        return replace(self, baseline=baseline, variances=variances, normals=normals)

    def _with_best_delays(self) -> Self:
        """A delay can have several optima, so each tries a grid."""
        pilot = self
        for index, medium in enumerate(self.media.channels):
            if not medium.shape.delay:
                continue
            effects = [effect[: self.rows] for effect in self.media.effects(pilot.normals)]
            rest = self.baseline.target[:, None] - sum(effects) + effects[index]
            scores = np.repeat(self.media.scores(pilot.normals), len(DELAYS_TRIED), axis=1)
            tried = scores[1 + PER_CHANNEL * index :][:PER_CHANNEL]
            tried[DELAY] = DELAYS_TRIED
            term = medium.term(medium.shape.at(tried[1:]))[0][: self.rows]
            left, terms = np.split(self.model.unexplained(np.hstack([rest, term])), [1], axis=1)
            explained = (left[:, 0] @ terms) ** 2 / ((terms**2).sum(axis=0) + 1e-30)
            best = int(np.argmax(explained - DELAYS_TRIED**2))
            pilot = replace(pilot, normals=self.media.normals(scores[:, [best]]))
        return pilot
