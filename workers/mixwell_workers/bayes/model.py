"""A fitted Bayesian model: posterior draws that predict the target for any panel."""

import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.special import exprel

from mixwell.models.saturations import effective_reach
from mixwell.panel.panel import Floats, Ints, Panel
from mixwell_workers.analysis.archive import Archive, read_archive, write_archive
from mixwell_workers.analysis.model import BLOCK_CELLS, evenly, variant_sums
from mixwell_workers.bayes.structure import Structure
from mixwell_workers.features.lags import Timeline, follows_previous
from mixwell_workers.features.levels import Levels, Wandering, waiting
from mixwell_workers.features.movement import Movement, packed, unpacked
from mixwell_workers.features.parts import Departures, Parts

# A prior-only run can imply rates that overflow.
HIGHEST_LOG_RATE = 40
# The tails of a Student-t are too long to raise e to. This is in its scales.
LONGEST_TAIL = 8


@dataclass(frozen=True)
class Draws:
    """On the model's own scales. The last axis of each is the draw."""

    slopes: Floats
    """[baseline column, draw]"""
    intercepts: Floats
    """[group, draw]"""
    new_intercept: Floats
    """[mean or sd, draw] Of a group that was not fitted."""
    coefficient: Floats
    """[channel, draw]"""
    coefficient_sd: Floats
    """[channel, draw] Between groups. Zero without random slopes."""
    group_coefficient: Floats
    """[channel, group, draw] No groups without random slopes."""
    shape: Floats
    """[parameter, channel, draw] In the order of `ChannelForm.parameters`, as far as needed."""
    noise: Floats
    """[sd, autocorrelation, degrees of freedom or dispersion; draw]"""
    future_bend: Floats
    """[draw] The slope changes after the fitted periods, as one multiple of their joint sd."""

    def thinned(self, most: int) -> Self:
        kept = evenly(len(self.future_bend), most)
        return replace(self, **{f.name: getattr(self, f.name)[..., kept] for f in fields(self)})


@dataclass(frozen=True)
class BayesFitted:
    structure: Structure
    groups: tuple[str, ...]
    """Those that had a target to learn from."""
    relative_noise: Floats
    """[group]"""
    posterior: Draws
    movements: list[Movement]
    drifts: list[Movement]
    """Of the coefficient of each channel that is `time_varying`."""
    levels: Levels | None

    @property
    def draws(self) -> int:
        return len(self.posterior.future_bend)

    @cached_property
    def weights(self) -> list[Floats]:
        """For each channel, [lag, draw] adding up to 1."""
        shapes = zip(self.structure.channels, *self.posterior.shape[:2], strict=True)
        return [
            form.carryover.normalised(*shape, self.structure.max_lag) for form, *shape in shapes
        ]

    def on(self, panel: Panel, unscaled: Panel | None = None) -> BayesPredictor:
        return BayesPredictor(self, panel, unscaled)

    def to_bytes(self) -> bytes:
        levels = vars(self.levels) if self.levels else {}
        return write_archive(
            structure=self.structure.model_dump_json().encode(),
            groups=np.array(self.groups, dtype=str),
            relative_noise=self.relative_noise,
            **vars(self.posterior),
            **packed(self.movements),
            **packed(self.drifts, "drift"),
            **{f"levels.{name}": array for name, array in levels.items()},
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        archive = read_archive(content, {1: _with_named_forms})
        levels = {key[7:]: array for key, array in archive.items() if key.startswith("levels.")}
        return cls(
            Structure.model_validate_json(archive["structure"].item()),
            tuple(archive["groups"].tolist()),
            archive["relative_noise"],
            Draws(**{field.name: archive[field.name] for field in fields(Draws)}),
            unpacked(archive),
            unpacked(archive, "drift"),
            Levels(**levels) if levels else None,
        )


def _with_named_forms(stored: Archive) -> Archive:
    """In version 1, a channel's kernel and saturation are flags."""
    structure = json.loads(stored["structure"].item())
    for form in structure["channels"]:
        form["kernel"] = "delayed" if form.pop("delayed") else "geometric"
        form["saturation"] = "hill" if form.pop("hill") else "none"
    return stored | {"structure": np.array(json.dumps(structure).encode())}


class BayesPredictor:
    def __init__(self, model: BayesFitted, panel: Panel, unscaled: Panel | None) -> None:
        self.structure, self.posterior, self.panel = model.structure, model.posterior, panel
        self.model, structure, posterior = model, self.structure, self.posterior
        self.timeline = structure.timeline(panel)
        self.unscaled = None if unscaled is None else structure.timeline(unscaled)
        self.baseline = structure.baseline(panel)
        self.bending = structure.calendar.future_bending(panel)
        self.movements = [movement.on(panel, model.draws) for movement in model.movements]
        self.frequencies = structure.frequencies(panel)
        varying = [at for at, form in enumerate(structure.channels) if form.time_varying]
        drifts = (drift.on(panel, model.draws) for drift in model.drifts)
        self.drifts = dict(zip(varying, drifts, strict=True))
        self.wandering = model.levels and Wandering(model.levels, panel)
        self.age = structure.calendar.age(panel) if model.levels else panel.period
        self.multiplier = structure.multiplier(panel)
        self.follows = follows_previous(panel)
        self.weights = model.weights
        # Continuous noise is correlated within a block, so those blocks hold long stretches.
        self.block_rows = max(BLOCK_CELLS // model.draws, 64 if structure.is_count else 256)

        known = {name: index for index, name in enumerate(model.groups)}
        place = np.array([known.get(name, -1) for name in panel.group_names])
        self.relative_noise = np.where(place >= 0, model.relative_noise[place], 1.0)
        self.intercepts = posterior.intercepts[place]
        self.random_slopes = posterior.group_coefficient.size > 0
        self.coefficients = (
            posterior.group_coefficient[:, place]
            if self.random_slopes
            else posterior.coefficient[:, None]
        )
        for group in np.flatnonzero(place < 0):
            # Seeded by name, so a new group is the same group in every scenario.
            random = np.random.default_rng(zlib.crc32(panel.group_names[group].encode()))
            luck = random.standard_normal((1 + len(self.weights), model.draws))
            mean, sd = posterior.new_intercept
            self.intercepts[group] = mean + (
                model.levels.newcomer(random) if model.levels else sd * luck[0]
            )
            if self.random_slopes:
                effects = posterior.coefficient + posterior.coefficient_sd * luck[1:]
                self.coefficients[:, group] = effects

    def expected(self, rows: Ints, scales: Floats) -> Iterator[Floats]:
        structure, posterior, group = self.structure, self.posterior, self.panel.group[rows]
        baseline = self.intercepts[group] + self.baseline[rows] @ posterior.slopes
        if self.bending[rows].any():
            baseline += self.bending[rows, None] * posterior.future_bend
        for movement in self.movements:
            baseline += movement.level(rows) + movement.season(rows)
        if structure.log_amounts:
            baseline += self._half_variance(rows)
        pool, dtype = None, scales.dtype
        if self.wandering and self.model.levels:
            baseline += self.wandering.level(rows)
            age = self.age[rows]
            pool = waiting(self.model.levels.pool, age, 1.0 * (age == self.panel.period[rows]))
            pool = np.multiply(pool, np.exp(np.minimum(baseline, HIGHEST_LOG_RATE)), dtype=dtype)
        curves = [self._curve(channel, rows, dtype) for channel in range(len(structure.channels))]
        coefficients = list(self.coefficients[:, group if self.random_slopes else 0].astype(dtype))
        for channel, drift in self.drifts.items():
            coefficients[channel] = coefficients[channel] + drift.level(rows)

        def term(channel: int, scale: float) -> Floats | float:
            if not (scale or self.unscaled):
                return 0.0
            curve = curves[channel](scale)
            curve *= coefficients[channel]
            return curve

        multiplier = self.multiplier[rows, None]
        if structure.is_multiplicative:
            # An additive baseline may dwarf a channel, so it keeps all its digits.
            baseline, multiplier = (own.astype(dtype, copy=False) for own in (baseline, multiplier))
        for link in variant_sums(baseline, term, scales):
            if structure.is_multiplicative:
                np.exp(np.minimum(link, HIGHEST_LOG_RATE, out=link), out=link)
            if pool is not None:
                link += pool
            link *= multiplier
            yield link

    def parts(self, rows: Ints, baseline: Floats) -> Parts:
        parts, unit = self._departures.of(rows), self.multiplier[rows, None]
        if self.structure.is_multiplicative:
            # Factors share what they add together by their logarithms, so no order matters.
            unit = baseline * exprel(-sum(parts.values()))
        return {part: link * unit for part, link in parts.items()}

    @cached_property
    def _departures(self) -> Departures:
        panel, calendar = self.panel, self.structure.calendar
        slopes = np.roll(self.posterior.slopes, -len(panel.control_terms), axis=0)
        return Departures(panel, calendar, lambda rows: rows.controls, slopes, self.model.movements)

    def _curve(self, channel: int, rows: Ints, dtype: DTypeLike) -> Callable[[float], Floats]:
        """The channel's term [row, draw], at any scale."""
        form, shape = self.structure.channels[channel], self.posterior.shape[:, channel]
        weights, shape = self.weights[channel].astype(dtype), shape.astype(dtype)

        def stock(timeline: Timeline) -> Floats:
            lagged = timeline.lagged(channel, rows).astype(dtype, copy=False)
            if not (self.frequencies and form.typical_frequency):
                return lagged @ weights  # type: ignore[no-any-return]
            frequency = self.frequencies.lagged(channel, rows)
            return effective_reach(lagged, frequency, weights, shape[4:])

        unscaled = stock(self.unscaled) if self.unscaled else None
        return form.curve.scaled(stock(self.timeline), unscaled, *shape[2:4])

    def _half_variance(self, rows: Ints) -> Floats:
        """[row, draw] Of the noise: the log of the mean of amounts over their median."""
        sd, autocorrelation = self.posterior.noise[:2]
        relative = self.relative_noise[self.panel.group[rows], None]
        return (relative * sd) ** 2 / (1 - autocorrelation**2) / 2  # type: ignore[no-any-return]

    def observed(self, rows: Ints, expected: Floats, random: np.random.Generator) -> Floats:
        sd, autocorrelation, degrees, dispersion = self.posterior.noise
        likelihood = self.structure.likelihood
        if likelihood == "negative_binomial":
            expected = expected * random.standard_gamma(dispersion, expected.shape) / dispersion
        if self.structure.is_count:
            return random.poisson(np.minimum(expected, 1e15)).astype(float)
        noise = sd * (
            random.standard_t(degrees, expected.shape)
            if likelihood == "student_t"
            else random.standard_normal(expected.shape)
        )
        follows = self.follows[rows] & (np.diff(rows, prepend=-2) == 1)
        noise[~follows] /= np.sqrt(1 - autocorrelation**2)
        for row in np.flatnonzero(follows):
            noise[row] += autocorrelation * noise[row - 1]
        relative = self.relative_noise[self.panel.group[rows], None]
        if self.structure.log_amounts:
            noise = relative * np.clip(noise, -LONGEST_TAIL * sd, LONGEST_TAIL * sd)
            return expected * np.exp(noise - self._half_variance(rows))  # type: ignore[no-any-return]
        return expected + self.multiplier[rows, None] * relative * noise  # type: ignore[no-any-return]
