"""Each fit, fitted again up to several origins and judged on the periods that follow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Ints, Panel
from mixwell.planning.comparisons import Contender
from mixwell.schemas.base import Estimate
from mixwell.schemas.comparisons import Fold
from mixwell.schemas.fits import FitRequest
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.fitted import FittedRows, errors
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.work import Workspace

RESAMPLES = 2_000


@dataclass(frozen=True)
class Backtest:
    contenders: list[Contender]
    predictions: list[list[FittedRows]]
    """[contender][fold] Every contender has the same rows, in the same order."""
    interval: float

    @classmethod
    def of(
        cls,
        contenders: list[Contender],
        refit: Callable[[Panel, FitRequest, Workspace], FittedModel],
        interval: float,
        workspace: Workspace,
    ) -> "Backtest":
        folds = len(contenders[0].refits)
        count = len(contenders) * folds
        predictions: list[list[FittedRows]] = [[] for _ in contenders]
        for done in range(count):
            own = contenders[done // folds]
            fold = own.refits[done % folds]
            part = workspace.part(done / count, (done + 1) / count)
            phase = f"refitting: {own.label}, fold {done % folds + 1} of {folds}"
            model = refit(fold.training, fold.request, _in_phase(part, phase))
            predictions[done // folds].append(
                FittedRows.of(
                    model, own.panel, fold.tested, interval, fold.request.seed, part.cores
                )
            )
        return cls(contenders, predictions, interval)

    @property
    def best(self) -> int:
        return int(self._squared_errors.sum(axis=1).argmin())

    def folds(self) -> list[Fold]:
        times = [fold.panel.time for fold in self.predictions[0]]
        return [Fold(start=own.min().item(), end=own.max().item(), rows=len(own)) for own in times]

    def metrics(self, contender: int) -> dict[str, float | None]:
        rows = self._rows(contender)
        held = rows["actual"].is_between(rows["lower"], rows["upper"]).to_numpy().mean()
        return {**errors(rows["actual"].to_numpy(), rows["mean"].to_numpy()), "coverage": held}

    def rmse_above_best(self, contender: int) -> Estimate:
        """Errors carry on from period to period, so the interval resamples runs of periods."""
        squares = self._squared_errors[[contender, self.best]]
        rows = np.unique(self._periods, return_counts=True)[1]
        periods, run = len(rows), round(len(rows) ** 0.5)
        starts = np.random.default_rng(0).integers(periods, size=(RESAMPLES, -(-periods // run), 1))
        drawn = ((starts + np.arange(run)) % periods).reshape(RESAMPLES, -1)[:, :periods]
        own, best = np.sqrt(squares[:, drawn].sum(axis=2) / rows[drawn].sum(axis=1))
        observed = np.subtract(*np.sqrt(squares.sum(axis=1) / rows.sum()))
        return estimate(own - best, self.interval).model_copy(update={"mean": float(observed)})

    def tables(self) -> dict[str, pl.DataFrame]:
        scores, rows = [], []
        for index, own in enumerate(self.contenders):
            names = {"fit_id": own.fit_id, "label": own.label}
            for number, (fold, fitted) in enumerate(
                zip(self.folds(), self.predictions[index], strict=True), 1
            ):
                span = {"fold": number, "start": fold.start, "end": fold.end}
                scores.append(names | span | fitted.errors())
            keys = [pl.lit(value).alias(name) for name, value in names.items()]
            rows.append(self._rows(index).select(*keys, pl.all()))
        return {
            "folds": pl.DataFrame(scores, infer_schema_length=None).cast({pl.Null: pl.Float64}),
            "predictions": pl.concat(rows),
        }

    def _rows(self, contender: int) -> pl.DataFrame:
        return pl.concat(
            fitted.fitted_table().select(pl.lit(number, pl.Int64).alias("fold"), pl.all())
            for number, fitted in enumerate(self.predictions[contender], 1)
        )

    @cached_property
    def _periods(self) -> Ints:
        """[tested row]"""
        return np.concatenate([fold.panel.period for fold in self.predictions[0]])

    @cached_property
    def _squared_errors(self) -> Floats:
        """[contender, tested period]"""
        place = np.unique(self._periods, return_inverse=True)[1]
        misses = [
            np.concatenate([fold.panel.target - fold.mean for fold in own])
            for own in self.predictions
        ]
        return np.array([np.bincount(place, own**2) for own in misses])


def _in_phase(workspace: Workspace, phase: str) -> Workspace:
    """One whose steps all report this phase."""
    return Workspace(
        workspace.folder, workspace.cores, lambda _, done: workspace.progress(phase, done)
    )
