"""What a computation is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

import polars as pl
from pydantic import BaseModel

from mixwell.schemas.results import Summary


class WorkError(Exception):
    """A job cannot finish, for a reason that is safe and useful to show to its owner."""


@dataclass(frozen=True)
class Workspace:
    folder: Path
    """Empty scratch space, for this attempt alone."""
    cores: int
    progress: Callable[[str, float], None] = lambda phase, fraction: None
    """Takes the phase, and the part of the whole job that is done. Cheap, and thread-safe."""

    def part(self, start: float, end: float) -> Workspace:
        """For a step that takes the job from `start` to `end`, with a folder of its own."""
        return Workspace(
            Path(mkdtemp(dir=self.folder)),
            self.cores,
            lambda phase, fraction: self.progress(phase, start + fraction * (end - start)),
        )


@dataclass(frozen=True)
class Result:
    summary: Summary
    documents: dict[str, BaseModel] = field(default_factory=dict)
    """By name: `shares`, `curves`."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    """By the name under which `/tables/{name}` serves each."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By file name: `draws.nc`, `model.npz`."""
