"""A simulated dataset, with the process that made it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats
from mixwell.schemas.columns import Columns
from mixwell.schemas.truth import TrueChannel, TrueParameter, Truth


@dataclass(frozen=True)
class Simulated:
    table: pl.DataFrame
    columns: Columns
    expected: Callable[[Floats], Floats]
    """The true mean target [row], given scales of the channels [row, channel]. Exposure from
    before the data is scaled as its group's first row is."""
    parameters: list[TrueParameter]
    carryover: dict[str, list[float]] = field(default_factory=dict)
    effects: Callable[[Floats], Floats] | None = None
    """Where channels add to the target: what any spend [row, channel] would add to each row."""

    @cached_property
    def truth(self) -> Truth:
        names = [channel.name for channel in self.columns.all_channels]
        ones = np.ones((self.table.height, len(names)))
        whole = self.expected(ones).sum()
        gained = [whole - self.expected(ones - alone).sum() for alone in np.eye(len(names))]
        channels = [
            TrueChannel(
                channel=name,
                contribution=added,
                roi=added / spend if (spend := float(self.table[name].sum())) else None,
                effect_share=added / sum(gained) if sum(gained) else None,
                carryover=self.carryover.get(name),
            )
            for name, added in zip(names, gained, strict=True)
        ]
        return Truth(target=self.columns.target, parameters=self.parameters, channels=channels)


def autocorrelated(shocks: Floats, correlation: float) -> Floats:
    """[series, period] Unit-variance noise, each period correlated with the one before."""
    noise = shocks.copy()
    if correlation:
        for period in range(1, noise.shape[1]):
            fresh = np.sqrt(1 - correlation**2) * shocks[:, period]
            noise[:, period] = correlation * noise[:, period - 1] + fresh
    return noise


def carried_over(exposure: Floats, weights: Floats) -> Floats:
    """[series, period] Written apart from the models' lags, so that it can judge them."""
    return np.array([np.convolve(series, weights)[: len(series)] for series in exposure])
