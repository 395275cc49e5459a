"""A fitted forest, which predicts for any panel with NumPy alone."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from mixwell.panel.panel import Floats, Ints, Panel
from mixwell_workers.analysis.archive import Archive, read_archive, write_archive
from mixwell_workers.analysis.model import BLOCK_CELLS, variant_sums
from mixwell_workers.features.lags import Timeline, follows_previous
from mixwell_workers.features.movement import Movement, packed, unpacked
from mixwell_workers.features.parts import Departures, Part, Parts
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.shapes import Shapes
from mixwell_workers.forest.smooth import Smooth
from mixwell_workers.forest.trees import Trees

MEMBERS, DRAWS = 20, 200


@dataclass(frozen=True)
class Context:
    """The features that the trees get besides the channels."""

    names: Any
    """[feature] Text: `trend`, `season`, `holiday`, or a control's column."""
    is_control: Any
    """[feature]"""
    loadings: Floats
    """[term of the frame, feature]"""
    trend: Floats
    """[period or value, point] A broken line that is added to the first feature."""

    def features(self, columns: Floats, period: Ints) -> Floats:
        features = columns @ self.loadings
        features[:, 0] += np.interp(period, *self.trend)
        return features  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Noise:
    sd: Floats
    """[group] In the average group's units."""
    shape: Floats
    """[normal score or residual, point] Gives normal noise the tails of the residuals."""
    autocorrelation: Floats
    dispersion: Floats
    """Counts have a variance of mean + dispersion x mean squared."""
    drift: Floats
    """[draw] How the trend goes on bending after the fitted periods."""


@dataclass(frozen=True)
class ForestFitted:
    """Each draw is one replicate of the smooth stage, plus a mix of the forests' members."""

    frame: Frame
    smooth: Smooth
    movements: list[Movement]
    context: Context
    forests: list[Trees]
    forest_shapes: Shapes
    """[channel, forest] The adstock that each forest's features have."""
    mix: Floats
    """[member of each forest in turn, draw] The members of one forest have the same mean."""
    noise: Noise

    @property
    def draws(self) -> int:
        return len(self.noise.drift)

    @property
    def forest_weights(self) -> Floats:
        """[forest] The weight of each of its members in the mean over draws."""
        first = np.cumsum([0, *(len(forest.members) for forest in self.forests[:-1])])
        return self.mix.mean(axis=1)[first].round(12)

    def on(self, panel: Panel, unscaled: Panel | None = None) -> ForestPredictor:
        return ForestPredictor(self, panel, unscaled)

    def to_bytes(self) -> bytes:
        records = {"smooth": self.smooth, "context": self.context, "noise": self.noise}
        records |= {"shapes": self.forest_shapes}
        records |= {f"forest{index}": forest for index, forest in enumerate(self.forests)}
        arrays = {
            f"{name}.{field}": array
            for name, record in records.items()
            for field, array in vars(record).items()
        }
        frame = np.frombuffer(self.frame.model_dump_json().encode(), np.uint8)
        return write_archive(True, frame=frame, mix=self.mix, **arrays, **packed(self.movements))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        stored = read_archive(content, {1: _with_named_forms})

        def read(kind: Any, name: str) -> Any:
            return kind(*(stored[f"{name}.{field.name}"] for field in fields(kind)))

        shapes = read(Shapes, "shapes")
        return cls(
            frame=Frame.model_validate_json(stored["frame"].tobytes()),
            smooth=read(Smooth, "smooth"),
            movements=unpacked(stored),
            context=read(Context, "context"),
            forests=[read(Trees, f"forest{index}") for index in range(shapes.bend.shape[1])],
            forest_shapes=shapes,
            mix=stored["mix"],
            noise=read(Noise, "noise"),
        )


def _with_named_forms(stored: Archive) -> Archive:
    """In version 1, every curve is a logarithm, and a geometric kernel has a delay of NaN."""
    geometric = np.isnan(stored["smooth.delay"]).any(axis=1)
    forms = {"saturation": "log", "kernels": np.where(geometric, "geometric", "delayed").tolist()}
    frame = json.dumps(json.loads(stored["frame"].tobytes()) | forms).encode()
    for name in ("smooth", "shapes"):
        stored[f"{name}.slope"] = np.ones_like(stored[f"{name}.bend"])
    return stored | {"frame": np.frombuffer(frame, np.uint8)}


class ForestPredictor:
    def __init__(self, model: ForestFitted, panel: Panel, unscaled: Panel | None) -> None:
        frame = model.frame
        self.model, self.panel = model, panel
        self.columns = frame.columns(panel)
        self.context = model.context.features(self.columns, panel.period)
        self._timeline = Timeline.of(panel, frame.max_lag)
        self._unscaled = None if unscaled is None else Timeline.of(unscaled, frame.max_lag)
        self._unit = frame.exposure_unit(panel)
        self._size = frame.size(panel)
        self._follows = follows_previous(panel)
        self._bending = frame.calendar.future_bending(panel)
        self.movements = [movement.on(panel, model.draws) for movement in model.movements]
        self._stand_in = _stand_ins(frame, panel, model.draws)
        self._weights = [_weights(shapes, frame) for shapes in (model.smooth, model.forest_shapes)]
        channels = len(model.context.names) + np.arange(len(panel.channels))
        self._splits_on = [np.isin(channels, forest.feature) for forest in model.forests]

    @property
    def block_rows(self) -> int:
        return BLOCK_CELLS // self.model.draws

    def expected(self, rows: Ints, scales: Floats) -> Iterator[Floats]:
        model, smooth = self.model, self.model.smooth
        stock, forest_stock = self.stocks(rows), self.forest_stocks(rows)
        draw = np.arange(model.draws)
        baseline = (
            smooth.intercept[self._stand_in[self.panel.group[rows]], draw]
            + self.columns[rows] @ smooth.slopes
            + self._bending[rows, None] * model.noise.drift
        )
        scale, context = self._scale(rows), self.context[rows]
        for movement in self.movements:
            baseline += movement.level(rows) + movement.season(rows)
        saturate = model.frame.curve
        height = smooth.effect / saturate(np.ones_like(smooth.bend), smooth.bend, smooth.slope)
        unscaled, forest_unscaled = None, np.zeros_like(forest_stock)
        if self._unscaled:
            unscaled = self.stocks(rows, self._unscaled)
            forest_unscaled = self.forest_stocks(rows, self._unscaled)
        curves = [
            saturate.scaled(carried, None if unscaled is None else unscaled[index], bend, slope)
            for index, (carried, bend, slope) in enumerate(
                zip(stock, smooth.bend, smooth.slope, strict=True)
            )
        ]

        def term(channel: int, factor: float) -> Floats | float:
            if not height[channel].any() or (not factor and unscaled is None):
                return 0.0
            curve = curves[channel](factor)
            curve *= height[channel]
            return curve

        known: list[dict[bytes, Floats]] = [{} for _ in model.forests]
        for factors, mean in zip(scales, variant_sums(baseline, term, scales), strict=True):
            corrections = []
            for index, forest in enumerate(model.forests):
                key = factors[self._splits_on[index]].tobytes()
                if key not in known[index]:
                    channels = forest_stock[index] * factors + forest_unscaled[index]
                    known[index][key] = forest.predict(np.hstack([context, channels]))
                corrections.append(known[index][key])
            mean += np.vstack(corrections).T @ model.mix
            mean *= scale
            yield np.maximum(mean, 0, out=mean) if model.frame.counts else mean

    def parts(self, rows: Ints, baseline: Floats) -> Parts:
        """The trees' corrections are shared out by moving one feature after another."""
        model, context, parts = self.model, self.model.context, self._departures.of(rows)
        ordinary = self.columns[rows] - self._departures.columns[rows]
        features = context.features(ordinary, np.zeros_like(rows))
        features = np.hstack([features, np.zeros((len(rows), len(self.panel.channels)))])
        before = [forest.predict(features) for forest in model.forests]
        for index, name in enumerate(context.names.tolist()):
            features[:, index] = self.context[rows, index]
            after = [
                forest.predict(features) if index in forest.feature else known
                for forest, known in zip(model.forests, before, strict=True)
            ]
            if (change := np.vstack(after) - np.vstack(before)).any():
                part = Part("control" if context.is_control[index] else name, name)
                parts[part] = parts.get(part, 0) + change.T @ model.mix
            before = after
        scale = self._scale(rows)
        return {part: added * scale for part, added in parts.items()}

    @cached_property
    def _departures(self) -> Departures:
        model, frame = self.model, self.model.frame
        return Departures(
            self.panel, frame.calendar, frame.controls, model.smooth.slopes, model.movements
        )

    def observed(self, rows: Ints, expected: Floats, random: np.random.Generator) -> Floats:
        noise = self.model.noise
        if self.model.frame.counts:
            dispersion = max(float(noise.dispersion), 1e-9)
            rate = expected * random.gamma(1 / dispersion, dispersion, expected.shape)
            return random.poisson(rate).astype(float)
        shocks, kept = random.standard_normal(expected.shape), float(noise.autocorrelation)
        for row in np.flatnonzero(self._follows[rows[1:]] & (np.diff(rows) == 1)) + 1:
            shocks[row] = kept * shocks[row - 1] + np.sqrt(1 - kept**2) * shocks[row]
        sd = noise.sd[self._stand_in[self.panel.group[rows]]]
        return expected + self._scale(rows) * sd * np.interp(shocks, *noise.shape)

    def stocks(self, rows: Ints, timeline: Timeline | None = None) -> Floats:
        """[channel, row, draw] For the smooth stage."""
        return self._stocks(rows, timeline or self._timeline, self._weights[0])

    def forest_stocks(
        self, rows: Ints, timeline: Timeline | None = None, forests: list[int] | slice = slice(None)
    ) -> Floats:
        """[forest, row, channel] For the trees."""
        return self._stocks(rows, timeline or self._timeline, self._weights[1][..., forests]).T

    def _stocks(self, rows: Ints, timeline: Timeline, weights: Floats) -> Floats:
        stock = np.empty((len(weights), len(rows), weights.shape[2]))
        for channel, by_lag in enumerate(weights):
            lagged = timeline.lagged(channel, rows) / self._unit[rows, channel, None]
            np.matmul(lagged, by_lag, out=stock[channel])
        return stock

    def _scale(self, rows: Ints) -> Floats:
        level = np.take(self.model.frame.level, self._stand_in[self.panel.group[rows]])
        return self._size[rows, None] * level  # type: ignore[no-any-return]


def _weights(shapes: Shapes, frame: Frame) -> Floats:
    """[channel, lag, draw]"""
    channels, draws = shapes.retention.shape
    weights = [frame.lag_weights(at, shapes.retention, shapes.delay) for at in range(channels)]
    return np.reshape(weights, (channels, frame.max_lag, draws))


def _stand_ins(frame: Frame, panel: Panel, draws: int) -> Ints:
    """[group, draw] The fit's group that it is. A new group is another of them in each draw."""
    places = {name: index for index, name in enumerate(frame.groups)}
    stand_in = np.empty((len(panel.group_names), draws), dtype=np.int64)
    by_level = np.argsort(frame.level)
    evenly = by_level[((np.arange(draws) + 0.5) * len(by_level) / draws).astype(int)]
    for index, name in enumerate(panel.group_names):
        if name in places:
            stand_in[index] = places[name]
        else:
            stand_in[index] = np.random.default_rng(zlib.crc32(name.encode())).permutation(evenly)
    return stand_in
