"""The groups' levels of counts, given draws of the regression."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import DTypeLike
from scipy import sparse

from mixwell.panel.panel import Floats, Ints
from mixwell_workers.bayes.model import Draws
from mixwell_workers.features.levels import Levels, log_gamma_moments, log_sd
from mixwell_workers.regression.counts import CountBaseline

CELLS = 2_000_000
# Guesses at the chance of stopping in a week, and of never having an event. Each is one case.
WEEKLY_STOP, DORMANT = 0.001, 0.05
ROUNDS = 20


@dataclass(frozen=True)
class GroupLevels:
    baseline: CountBaseline
    shared: Floats
    """[column, draw]"""
    channels: Callable[[Ints], Floats]
    """What they add to the log rate [row, draw] in these draws."""
    cores: int

    def completed(
        self, draws: Draws, common: Floats, has_dispersion: bool, random: np.random.Generator
    ) -> Draws:
        """With the groups' intercepts: gamma posteriors, given the paths of their levels."""
        seen, process, count = self.baseline.seen, self.baseline.process, self.shared.shape[1]
        path, shape = np.exp(self.baseline.path), 1 / self.baseline.process.fitted.lasting
        adder = sparse.csr_array((path, (seen.group, np.arange(len(seen)))), dtype=np.float32)
        expected = self._in_turn(np.arange(count), adder.dot, np.float32).astype(float)
        events = seen.group_sums(seen.target[:, None])
        worth = 1 / (
            1 + self.baseline.process.fitted.dispersion * events / np.bincount(seen.group)[:, None]
        )
        drawn = random.standard_gamma(shape + worth * events, expected.shape)
        own = np.log(drawn + 1e-30) - np.log(shape + worth * expected)

        root, dynamics = (
            np.linalg.cholesky(np.linalg.inv(process.precision)),
            self.baseline.process.fitted,
        )
        luck = root @ random.standard_normal((len(root), count))
        whole = dynamics.lasting + dynamics.moving
        spread = whole * np.exp((dynamics.lasting * luck[0] + dynamics.moving * luck[1]) / whole)
        # A variance that may be zero has a posterior that is nearer normal in its square root.
        noise = np.zeros((4, count))
        noise[0] = log_sd(dynamics.moving * (1 + luck[1] / 2) ** 2)
        noise[1] = dynamics.retention ** np.exp(-luck[2])
        noise[3] = has_dispersion / (dynamics.dispersion * (1 + luck[3] / 2) ** 2 + 1e-6)
        mean, sd = log_gamma_moments(spread)
        new_intercept = np.array([common + mean, sd])
        return replace(draws, intercepts=common + own, new_intercept=new_intercept, noise=noise)

    def levels(self, own: Floats, kept: Ints, random: np.random.Generator) -> Levels:
        """In the `kept` draws, where the groups' intercepts are `own` above the common one."""
        seen, gains, dynamics = (
            self.baseline.seen,
            self.baseline.filtered.gains,
            self.baseline.process.fitted,
        )
        means = self._in_turn(kept, lambda rates: gains.filtered(rates).last)
        lasting, shared, moving = gains.last
        # Lognormals with the filter's means and correlation.
        whole = np.maximum(lasting + 2 * shared + moving, 1e-30)
        sd = log_sd(np.array([np.maximum(lasting, 0), whole]))
        correlation = np.clip((lasting + shared) / np.sqrt(np.abs(lasting) * whole + 1e-60), -1, 1)
        luck = random.standard_normal(means.shape)
        luck[1] = correlation * luck[0] + np.sqrt(1 - correlation**2) * luck[1]
        usual, now = np.log(means) - sd**2 / 2 + sd * luck

        span = seen.period[[seen.first_row, seen.last_row]]
        lengths = span[1] - span[0] + 1
        places = seen.period + (np.cumsum(lengths) - lengths - span[0])[seen.group]
        process = self.baseline.process
        return Levels(
            groups=np.array(seen.group_names, dtype=str),
            span=span,
            past=np.interp(np.arange(lengths.sum()), places, self.baseline.path).astype(np.float32),
            present=np.array([usual - own, now - usual], dtype=np.float32),
            variances=np.r_[dynamics.lasting, dynamics.moving],
            retention=dynamics.retention[0],
            pool=process.pool(process.estimate[:, None]),
        )

    def log_density(self, draws: Ints) -> Floats:
        """[row, draw] Of each count, given its group's earlier ones."""
        gains = self.baseline.filtered.gains
        in_order = self._in_turn(draws, lambda rates: gains.filtered(rates).log_likelihood)
        return gains.histories.by_row(in_order)

    def silences(self) -> pl.DataFrame:
        """Each group's last event, and the probability that it will have no more."""
        seen, filtered, rows = (
            self.baseline.seen,
            self.baseline.filtered,
            np.arange(len(self.baseline.path)),
        )
        last_event = np.maximum.reduceat(np.where(seen.target > 0, rows, -1), seen.first_row)
        is_silent, never = rows > last_event[seen.group], last_event < 0
        # How much likelier a group's silence is, had it stopped at any time since its last event.
        fit = filtered.gains.histories.by_row(filtered.log_likelihood)[:, 0] * is_silent
        running = np.cumsum(fit)
        since = running[seen.last_row][seen.group] - running + fit
        if_stopped = seen.group_sums(np.exp(np.minimum(-since, 50)) * is_silent)
        # A group that never had an event is judged against those that do: a gamma of one more.
        shape = 1 / self.baseline.process.fitted.lasting + 1
        if_dormant = np.exp(
            np.minimum(shape * np.log1p(seen.group_sums(self.baseline.rates) / shape), 50)
        )
        # The other groups show how common both are.
        guess = WEEKLY_STOP * self.baseline.process.weeks
        hazard, dormant = guess, DORMANT
        for _ in range(ROUNDS):
            odds = np.where(never, dormant / (1 - dormant) * if_dormant, hazard * if_stopped)
            stopped = odds / (1 + odds)
            hazard = (stopped[~never].sum() + 1) / (len(rows) + 1 / guess)
            dormant = (stopped[never].sum() + 1) / (len(never) + 1 / DORMANT)
        return pl.DataFrame(
            {
                "last_event": pl.Series(seen.time[last_event]).set(pl.Series(never), None),
                "probability_stopped": stopped,
            }
        )

    def _in_turn(
        self, draws: Ints, work: Callable[[Floats], Floats], dtype: DTypeLike = float
    ) -> Floats:
        """Applies `work` to the rates [row, draw] at a level of 1, a few draws at a time."""
        baseline = self.baseline
        columns = np.c_[baseline.columns, baseline.offset].astype(dtype)
        shared = np.vstack([self.shared, np.ones(self.shared.shape[1])]).astype(dtype)
        pool = baseline.process.fitted_waiting[:, None].astype(dtype)

        def at(some: Ints) -> Floats:
            rates = np.exp(self.channels(some), dtype=dtype)
            rates += pool
            rates *= np.exp(columns @ shared[:, some])
            return work(rates)

        with ThreadPoolExecutor(self.cores) as threads:
            parts = threads.map(at, np.array_split(draws, len(draws) * len(pool) // CELLS + 1))
            return np.concatenate(list(parts), axis=-1)
