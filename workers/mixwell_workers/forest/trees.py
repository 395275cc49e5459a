"""Fitted trees as plain arrays, which predict with NumPy alone and outlive any library version."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mixwell.panel.panel import Floats, Ints


@dataclass(frozen=True)
class Trees:
    """The nodes of many trees, end to end. The trees of one member add up to its prediction."""

    children: Ints
    """[node, left or right] A leaf is its own child. Above the threshold is right."""
    feature: Ints
    threshold: Floats
    value: Floats
    cover: Floats
    """[node] The training rows that reached it."""
    roots: Ints
    """[tree]"""
    members: Ints
    """[member] Its first tree."""
    depth: Ints
    """[tree]"""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The members of all the parts."""
        nodes = np.cumsum([0, *(len(part.value) for part in parts)])
        trees = np.cumsum([0, *(len(part.roots) for part in parts)])
        return cls(
            children=np.vstack([part.children + nodes[at] for at, part in enumerate(parts)]),
            feature=np.concatenate([part.feature for part in parts]),
            threshold=np.concatenate([part.threshold for part in parts]),
            value=np.concatenate([part.value for part in parts]),
            cover=np.concatenate([part.cover for part in parts]),
            roots=np.concatenate([part.roots + nodes[at] for at, part in enumerate(parts)]),
            members=np.concatenate([part.members + trees[at] for at, part in enumerate(parts)]),
            depth=np.concatenate([part.depth for part in parts]),
        )

    def times(self, factor: float) -> Self:
        return replace(self, value=self.value * factor)

    def predict(self, features: Floats) -> Floats:
        """[member, row], from features [row, feature]."""
        # Trees are grown on single precision, and must see the same roundings.
        flat = features.astype(np.float32).astype(np.float64).ravel()
        row_start = np.arange(len(features)) * features.shape[1]
        children = self.children.ravel()
        node = self.roots[:, None]
        for _ in range(self.depth.max(initial=1)):
            right = flat.take(self.feature.take(node) + row_start) > self.threshold.take(node)
            node = children.take(2 * node + right)
        return np.add.reduceat(self.value.take(node), self.members)
