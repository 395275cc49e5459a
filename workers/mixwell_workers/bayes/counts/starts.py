"""Where chains start, and a first guess at the scale of each parameter."""

import numpy as np
from scipy.special import expit, softmax

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.chains import Point
from mixwell_workers.bayes.counts.rough import RoughFit
from mixwell_workers.bayes.counts.stan_data import StanData
from mixwell_workers.bayes.priors import unbounded_fraction

# Chains start from a flattened posterior of the shapes, so that R-hat can see several modes.
FLATTENING = 3
STEP = 0.15
SHAPE = ("unbounded_retention", "unbounded_delay", "half", "hill_slope")


class Starts:
    def __init__(self, rough: RoughFit, data: StanData) -> None:
        self._rough, self._groups = rough, data["G"]
        self._slopes = len(data["strength_estimate"])
        self._shape_variances, self._scalars = _shape_variances(rough), _scalars(rough, data)

    def point(self, random: np.random.Generator) -> Point:
        rough = self._rough
        point: Point = {"whitened": random.standard_normal(len(rough.estimate))}
        point |= {name: [] for name in SHAPE}
        for space, variance in zip(rough.spaces, self._shape_variances, strict=True):
            known = rough.candidates[space.channel]
            shape = random.choice(known.shapes.T, p=softmax(known.score / FLATTENING))
            shape += random.normal(0, np.sqrt(variance) / 2)
            values = np.r_[self._unbounded(space.channel, shape[:2]), np.exp(shape[2:])]
            for index in np.flatnonzero(space.free):
                point[SHAPE[index]].append(values[index])
        for name, (guesses, spread) in self._scalars.items():
            jitter = np.exp(random.normal(0, np.sqrt(spread) / 2, len(guesses)))
            point[name] = np.array(guesses) * jitter
        point["level_deviate"] = random.standard_normal(self._groups)
        point["strength_deviate"] = random.standard_normal((self._slopes, self._groups))
        return {name: value for name, value in point.items() if np.size(value)}

    def metric(self) -> tuple[Floats, int]:
        """The unconstrained parameters' variances, and how many of them all groups share.

        The groups' own come last in the program. Each is close to a standard normal.
        """
        free = np.array([space.free for space in self._rough.spaces], dtype=bool).reshape(-1, 4)
        shapes = self._shape_variances.copy()
        for channel, known in self._rough.candidates.items():
            low, high = self._unbounded(channel, known.best[:2, 0] + [[-STEP], [STEP]])
            shapes[channel, :2] *= ((high - low) / (2 * STEP)) ** 2
        shared = np.concatenate(
            [
                np.ones(len(self._rough.estimate)),
                shapes.T[free.T],
                *(np.full(len(values), variance) for values, variance in self._scalars.values()),
            ]
        )
        return np.r_[shared, np.ones((1 + self._slopes) * self._groups)], len(shared)

    def _unbounded(self, channel: int, logits: Floats) -> Floats:
        """A retention and a delay, as the program samples them."""
        return unbounded_fraction(expit(logits), self._rough.fraction_scales[channel])


def _shape_variances(rough: RoughFit) -> Floats:
    """[channel, parameter] From the curvature of the score at the best shape."""
    variances = np.ones((len(rough.spaces), 4))
    for space in rough.spaces:
        steps = STEP * np.eye(4)[:, space.free]
        best = rough.candidates[space.channel].best
        score = rough.scores(space, best + np.c_[steps, -steps, np.zeros(4)])
        curvature = (2 * score[-1] - score[:-1].reshape(2, -1).sum(axis=0)) / STEP**2
        variances[space.channel, space.free] = 1 / np.maximum(np.abs(curvature), 1)
    return variances


def _scalars(rough: RoughFit, data: StanData) -> dict[str, tuple[list[float], float]]:
    """The variance parameters that this model has: values, and unconstrained variance."""
    likelihood = rough.design.structure.likelihood
    mean = rough.design.multiplier * np.exp(rough.link)
    overdispersed = ((mean / (mean + rough.dispersion)) ** 2).sum() * rough.tempering
    strength_sd = []
    for own, precision in zip(data["strength_estimate"], data["strength_precision"], strict=True):
        weight = precision + 1e-9
        excess = np.average((own - np.average(own, weights=weight)) ** 2, weights=weight)
        excess = max(excess - 1 / weight.mean(), 0.1 / weight.mean())
        strength_sd.append(min(np.sqrt(excess), 0.1))
    groups = (rough.working.reliability**2).sum()
    return {
        "group_sd": ([rough.group_sd] * data["pooled_groups"], 1 / (2 * groups + 1)),
        "strength_sd": (strength_sd, 4 / (data["G"] + 4)),
        "dispersion": (
            [rough.dispersion] * (likelihood == "negative_binomial"),
            1 / (overdispersed / 2 + 1),
        ),
    }
