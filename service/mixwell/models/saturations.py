"""Diminishing returns. Stock is in multiples of a channel's typical level."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mixwell.panel.panel import Floats

# Single precision overflows at 88.
LARGEST_EXPONENT = 80


@dataclass(frozen=True)
class Saturation:
    """A function of (stock / half) to a power. Stock is [row, draw], and the others are [draw]."""

    code: int
    """Its number in `saturation.stan`."""
    bends: bool
    """Whether it has a half point, and may have a slope."""
    of_power: Callable[[Floats, Floats], Floats]
    """Takes that power, which it may overwrite, and the half point."""

    def __call__(self, stock: Floats, half: Floats, slope: Floats) -> Floats:
        return self.of_power(_power(stock, half, slope), half)

    def relative(self, stock: Floats, half: Floats, slope: Floats) -> Floats:
        """0 with no stock, and 1 at the typical stock."""
        values = self(stock, half, slope)
        values /= self(np.ones_like(half), half, slope)
        return values

    def scaled(
        self, stock: Floats, unscaled: Floats | None, half: Floats, slope: Floats
    ) -> Callable[[float], Floats]:
        """The curve at any multiple of `stock`, plus `unscaled`.

        Powers are most of the time that an analysis takes, so where it can be, one is reused.
        """
        if unscaled is not None:
            return lambda scale: self(stock * scale + unscaled, half, slope)
        power = _power(stock, half, slope)
        return lambda scale: self.of_power(power * scale**slope, half)


def _power(stock: Floats, half: Floats, slope: Floats) -> Floats:
    power = stock / half
    if np.any(slope != 1):
        # This is twice as fast as `**`, and the floor keeps both functions off their slow paths.
        np.log(np.maximum(power, 1e-30, out=power), out=power)
        power *= slope
        np.exp(np.minimum(power, LARGEST_EXPONENT, out=power), out=power)
        power *= stock > 0
    return power


def _straight(power: Floats, half: Floats) -> Floats:
    power *= half
    return power


def _hill(odds: Floats, half: Floats) -> Floats:
    """0 with no stock, a half at `half`, and towards 1 beyond. A slope above 1 makes an S."""
    odds /= odds + 1
    return odds


def _logarithmic(power: Floats, bend: Floats) -> Floats:
    """0 with no stock and 1 at the typical stock. A larger `bend` is closer to a straight line."""
    np.log1p(power, out=power)
    power /= np.log1p(1 / bend)
    return power


SATURATIONS = {
    "none": Saturation(1, False, _straight),
    "hill": Saturation(2, True, _hill),
    # The forest's alone, for counts.
    "log": Saturation(0, True, _logarithmic),
}


def effective_reach(reach: Floats, frequency: Floats, weights: Floats, shape: Floats) -> Floats:
    """[row, draw] The stock of reach times a Hill curve at its frequency, both [row, lag]. The
    curve has this `shape` [half or slope, draw], and is 1 at a frequency of 1."""
    distinct, place = np.unique(frequency, return_inverse=True)
    response = SATURATIONS["hill"].relative(distinct[:, None], *shape)
    stock = np.zeros((len(reach), weights.shape[1]))
    for reached, at, weight in zip(reach.T, place.T, weights, strict=True):
        stock += np.outer(reached, weight) * response[at]
    return stock
