"""What a search chooses among."""

from dataclasses import dataclass

import numpy as np

from mixwell.models.resolved import ForestChannel, ResolvedForest
from mixwell.models.trials import retention_column
from mixwell.panel.panel import Floats
from mixwell.schemas.forest import TreeSpace
from mixwell_workers.forest.shapes import ShapeRanges

Setting = bool | int | float


@dataclass(frozen=True)
class TreeSettings:
    n_estimators: int
    max_depth: int
    min_samples_leaf: int
    bootstrap: bool
    max_features: float
    min_samples_split: int = 2
    ccp_alpha: float = 0.0
    learning_rate: float = 0.1


@dataclass(frozen=True)
class Candidate:
    retention: Floats
    """[channel]"""
    trees: TreeSettings


@dataclass(frozen=True)
class Space:
    ranges: dict[str, tuple[Setting, Setting]]
    """By the name of its column in the table of trials. A fixed setting has equal ends."""
    channels: tuple[str, ...]
    shapes: ShapeRanges

    @classmethod
    def of(cls, channels: list[ForestChannel], settings: ResolvedForest) -> Space:
        stated = {retention_column(channel.name): channel.retention for channel in channels}
        stated |= {name: getattr(settings, name) for name in TreeSpace.model_fields}
        ranges = {
            name: setting if isinstance(setting, tuple) else (setting, setting)
            for name, setting in stated.items()
            if setting is not None
        }
        rates = np.array(
            [ranges[retention_column(channel.name)] for channel in channels], dtype=float
        )
        shapes = ShapeRanges(rates.reshape(-1, 2)[:, 0], rates.reshape(-1, 2)[:, 1])
        return cls(ranges, tuple(channel.name for channel in channels), shapes)

    def candidate(self, chosen: dict[str, Setting]) -> Candidate:
        retention = np.array([chosen[retention_column(name)] for name in self.channels], float)
        trees = {name: chosen[name] for name in TreeSpace.model_fields if name in chosen}
        return Candidate(retention, TreeSettings(**trees))  # type: ignore[arg-type]
