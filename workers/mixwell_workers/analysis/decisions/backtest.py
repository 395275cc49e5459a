"""Each fit's forecasts from several origins, judged beside a seasonal-naive one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Ints
from mixwell.planning.comparisons import Contender
from mixwell.schemas.base import Estimate
from mixwell.schemas.comparisons import Fold, Naive
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.fitted import errors
from mixwell_workers.analysis.holdout import seasonal_naive

RESAMPLES = 2_000


@dataclass(frozen=True)
class Backtest:
    contenders: list[Contender]
    rows: list[pl.DataFrame]
    """[contender] Its forecasts. Every contender has the same rows, in the same order."""
    interval: float

    @classmethod
    def of(
        cls, contenders: list[Contender], forecasts: list[pl.DataFrame], interval: float
    ) -> Backtest:
        """`forecasts` are the tables of each contender's folds in turn."""
        naive = [seasonal_naive(fold.training, fold.tested) for fold in contenders[0].refits]
        folds = len(naive)
        tables = [
            table.select(
                pl.lit(at % folds + 1, pl.Int64).alias("fold"),
                pl.all(),
                seasonal_naive=naive[at % folds],
            )
            for at, table in enumerate(forecasts)
        ]
        rows = [pl.concat(tables[at : at + folds]) for at in range(0, len(tables), folds)]
        return cls(contenders, rows, interval)

    @property
    def best(self) -> int:
        return int(self._squared_errors[:-1].sum(axis=1).argmin())

    def folds(self) -> list[Fold]:
        times = [own["time"] for own in self.rows[0].partition_by("fold")]
        return [Fold(start=own.min(), end=own.max(), rows=len(own)) for own in times]

    def metrics(self, contender: int) -> dict[str, float | None]:
        return _scores(self.rows[contender])

    def naive(self) -> Naive:
        metrics = errors(*self.rows[0]["actual", "seasonal_naive"].to_numpy().T)
        return Naive(metrics=metrics, rmse_above_best=self.rmse_above_best(-1))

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
        for own, table in zip(self.contenders, self.rows, strict=True):
            names = {"fit_id": own.fit_id, "label": own.label}
            for fold, part in zip(self.folds(), table.partition_by("fold"), strict=True):
                span = {"fold": part["fold"][0], "start": fold.start, "end": fold.end}
                naive = errors(*part["actual", "seasonal_naive"].to_numpy().T)["rmse"]
                scores.append(names | span | _scores(part) | {"seasonal_naive_rmse": naive})
            keys = [pl.lit(value).alias(name) for name, value in names.items()]
            rows.append(table.select(*keys, pl.all()))
        return {
            "folds": pl.DataFrame(scores, infer_schema_length=None).cast({pl.Null: pl.Float64}),
            "predictions": pl.concat(rows),
        }

    @cached_property
    def _periods(self) -> Ints:
        """[tested row]"""
        first = self.contenders[0]
        return np.concatenate([first.panel.period[fold.tested] for fold in first.refits])

    @cached_property
    def _squared_errors(self) -> Floats:
        """[contender and then the naive forecast, tested period]"""
        place, first = np.unique(self._periods, return_inverse=True)[1], self.rows[0]
        forecasts = [*(own["mean"] for own in self.rows), first["seasonal_naive"]]
        return np.array([np.bincount(place, (own - first["actual"]) ** 2) for own in forecasts])


def _scores(rows: pl.DataFrame) -> dict[str, float | None]:
    held = rows["actual"].is_between(rows["lower"], rows["upper"]).to_numpy().mean()
    return {**errors(*rows["actual", "mean"].to_numpy().T), "coverage": held}
