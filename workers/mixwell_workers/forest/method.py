"""What the default method and the published one have in common."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from mixwell.models.forest import least_training_periods
from mixwell.models.resolved import ResolvedForest
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.schemas.results import Check
from mixwell_workers.forest.candidates import Candidate
from mixwell_workers.forest.model import ForestFitted
from mixwell_workers.work import WorkError


@dataclass(frozen=True)
class Score:
    rmse: float
    rssd: float | None = None


@dataclass(frozen=True)
class Split:
    training: Mask
    test: Mask


@dataclass(frozen=True)
class Built:
    model: ForestFitted
    tree_weight: float | None = None
    evidence: Floats | None = None
    checks: list[Check] = field(default_factory=list)


class Method(Protocol):
    @property
    def folds(self) -> int: ...

    def score(self, candidate: Candidate, fold: int) -> Score:
        """On one fold's test rows. It may run in a fork."""

    def finalists(self, ranked: list[Candidate], cores: int) -> list[int]:
        """The places in the ranking of those that make up the model, the best first."""

    def build(self, panel: Panel, finalists: list[Candidate], cores: int) -> Built:
        """Learns from the rows of the panel that have a target."""


def splits(panel: Panel, settings: ResolvedForest) -> list[Split]:
    """The final runs of `test_size` periods, the earliest first, each with all that came before.

    A fold with too little before it is left out. That happens only where targets were hidden
    after the request was checked, as in a comparison.
    """
    periods, size = np.unique(panel.period[panel.observed]), settings.test_size
    folds = []
    for start in len(periods) - size * np.arange(settings.folds, 0, -1):
        if start >= least_training_periods(panel):
            training = panel.observed & (panel.period < periods[start])
            test = panel.observed & np.isin(panel.period, periods[start : start + size])
            test &= np.isin(panel.group, panel.group[training])
            folds += [Split(training, test)] if test.any() else []
    if not folds:
        raise WorkError(
            f"No fold can be tested. A search needs {least_training_periods(panel)} periods to "
            f"learn from, then {size} more of the same groups. Lower `test_size` or `holdout`."
        )
    return folds


def rssd(effects: Floats, spend: Floats) -> float:
    """The distance between the paid channels' shares of effect and of spend."""
    shares = [amounts / (np.abs(amounts).sum() or 1) for amounts in (effects[: len(spend)], spend)]
    return float(np.linalg.norm(shares[0] - shares[1]))
