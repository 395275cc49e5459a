"""What both families end in: a model that predicts the target for any panel, draw by draw."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import groupby
from typing import Protocol

import numpy as np

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell_workers.features.parts import Parts

# Blocks of about this many rows x draws stay in the processor's cache.
BLOCK_CELLS = 128_000


class Predictor(Protocol):
    """A fitted model bound to one panel. Its methods may run in several threads at once."""

    @property
    def block_rows(self) -> int:
        """How many rows `observed` is best asked about at a time."""

    def expected(self, rows: Ints, scales: Floats) -> Iterator[Floats]:
        """The mean target [row, draw], once for each line of `scales` [variant, channel].

        A scale multiplies a channel in every period, its history included. Scales in single
        precision say that six digits will do, which is quicker.
        """

    def parts(self, rows: Ints, baseline: Floats) -> Parts:
        """What each control, the trend, the season and holidays add to `baseline`, the mean target
        [row, draw] with no channel. The rest of it is the level. The panel is the fit's own."""

    def observed(self, rows: Ints, expected: Floats, random: np.random.Generator) -> Floats:
        """[row, draw] Targets that might be seen, given these means."""


class FittedModel(Protocol):
    """Everything that it learned from the data is frozen, scales and centres too."""

    @property
    def draws(self) -> int: ...

    def on(self, panel: Panel, unscaled: Panel | None = None) -> Predictor:
        """The panel has the fit's channels, control terms and period numbers, and any rows.

        `unscaled` has the same rows. Its exposure is added to the panel's, after any scale.
        """

    def to_bytes(self) -> bytes:
        """An `.npz` archive with no pickle in it."""


def variant_sums(
    baseline: Floats, term: Callable[[int, float], Floats | float], scales: Floats
) -> Iterator[Floats]:
    """The baseline plus `term(channel, scale)` of every channel, for each line of `scales`.

    Most variants differ from the usual one in a single channel, so only that is worked out again.
    Each sum is a new array.
    """
    usual = np.sort(scales, axis=0)[len(scales) // 2]
    terms = [term(channel, scale) for channel, scale in enumerate(usual)]
    whole = reduce(np.add, terms, baseline)
    for changed, variants in groupby(
        scales, lambda variant: np.flatnonzero(variant != usual).tolist()
    ):
        rest = reduce(np.subtract, (terms[channel] for channel in changed), whole)
        for variant in variants:
            changes = (term(channel, variant[channel]) for channel in changed)
            yield reduce(np.add, changes, rest) if changed else rest.copy()


def evenly(count: int, most: int) -> Ints:
    """At most so many of the places up to `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def in_blocks[Outcome](
    size: int, rows: Mask, cores: int, work: Callable[[Ints], Outcome]
) -> Iterator[Outcome]:
    """Applies `work` to the rows a block at a time, so that memory stays flat. In row order."""
    indices = np.flatnonzero(rows)
    blocks = [indices[start : start + size] for start in range(0, len(indices), size)]
    with ThreadPoolExecutor(cores) as pool:
        yield from pool.map(work, blocks)
