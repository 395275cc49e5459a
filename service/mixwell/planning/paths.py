"""Simple forecasts of a fit's inputs, chosen and judged by how they would have done in the past.

A series is [group, period]. It ends with each group's last row, and is NaN where there is no row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from mixwell.panel.panel import Floats, Ints, Panel
from mixwell.schemas.scenarios import Basis

Method = Callable[[Floats, int], Floats]
"""Continues a series for so many periods."""

ORIGINS = 24
# A control is a clock if a line in time leaves less than this part of its variance.
CLOCK_RESIDUAL = 1e-3


@dataclass(frozen=True)
class Cycles:
    """Lengths in periods."""

    quarter: int
    years: tuple[int, ...]
    """Of whole weeks and, for daily data, of dates too. None without dates."""
    week: int | None

    @classmethod
    def of(cls, panel: Panel) -> Cycles:
        days = panel.days_per_period
        if days is None:
            return cls(13, (), None)
        if days == 1:
            return cls(91, (364, 365), 7)
        return cls(max(round(91 / days), 1), (max(round(365.25 / days), 1),), None)


@dataclass(frozen=True)
class Path:
    past: Floats
    basis: Basis
    method: Method
    year: int | None = None
    """For a yearly event, which can only be missed in its own season."""

    def ahead(self, periods: int) -> Floats:
        return self.method(self.past, periods)

    def times(self, factor: float) -> Path:
        return Path(self.past, self.basis, lambda *given: factor * self.method(*given))

    def weighing(self, past: Floats) -> Path:
        """The path of a rate per unit of this series. The two multiply to their product's path."""

        def method(known: Floats, periods: int) -> Floats:
            weights = self.past[:, : known.shape[1]]
            product, total = self.method(known * weights, periods), self.method(weights, periods)
            rates = np.divide(product, total, out=_held(known, periods), where=total > 0)
            return rates.clip(np.nanmin(past), np.nanmax(past))

        return Path(past, self.basis, method)

    def replay(self, origin: int, periods: int) -> Floats:
        """A `backtest` that stands for the periods ahead."""
        if not self.year:
            return self.backtest(origin, periods)
        length = self.past.shape[1]
        if not (years := length // self.year - 1):
            return np.full((2, len(self.past), periods), np.nan)
        return self.backtest(length - self.year * (1 + origin * years // length), periods)

    def backtest(self, origin: int, periods: int) -> Floats:
        """[forecast or actual, group, period] From an earlier origin. NaN where either is unknown.

        Where the data end too soon, it is repeated."""
        actual = self.past[:, origin : origin + periods]
        pair = np.array([self.method(self.past[:, :origin], actual.shape[1]), actual])
        pair[:, np.isnan(pair).any(axis=0)] = np.nan
        return pair[..., np.arange(periods) % actual.shape[1]]


def origins(length: int, periods: int, most: int) -> Ints:
    """Evenly spaced, with a third of the series behind the first."""
    first, last = max(length // 3, 1), length - min(periods, max(length // 3, 1))
    return np.unique(np.linspace(first, last, most * (first <= last)).round().astype(np.int64))


def spend_path(past: Floats, cycles: Cycles, are_visits: bool) -> Path:
    """Last year's periods, if the channel was in use by then, or else its recent level."""
    recent = partial(_visits if are_visits else _recent, span=cycles.quarter)
    launch = int((np.nan_to_num(past) > 0).any(axis=0).argmax())
    if not cycles.years or past.shape[1] - launch < cycles.years[0]:
        return Path(past, "recent_level", recent)
    return Path(past, "last_year", partial(_repeated, cycle=cycles.years[0], otherwise=recent))


def control_path(past: Floats, cycles: Cycles, is_category: bool) -> Path:
    """The method whose running totals over a quarter would have been closest."""
    if not (np.abs(past - _held(past, 1)) > 0).any():
        return Path(past, "held", _held)
    is_flag = len(np.unique(past[~np.isnan(past)])) == 2
    if not (is_category or is_flag) and (course := _course(past)):
        return Path(past, "course", course)
    usual = _commonest if is_category else _returning
    paths = [Path(past, "held", _held), Path(past, "usual_level", usual)]
    if cycles.week:
        paths.append(Path(past, "last_week", partial(_repeated, cycle=7, otherwise=usual)))
    yearly = []
    for year in (own for own in cycles.years if own <= past.shape[1]):
        repeated = partial(_repeated, cycle=year, otherwise=usual)
        yearly.append(Path(past, "last_year", repeated, year if is_flag or is_category else None))
        if not (is_category or is_flag):
            shifted = partial(_shifted, cycle=year, span=cycles.quarter)
            yearly.append(Path(past, "last_year_shifted", shifted))

    def error(path: Path) -> float:
        starts = origins(past.shape[1], cycles.quarter // 3 + 1, ORIGINS)
        misses = np.array([np.subtract(*path.backtest(own, cycles.quarter)) for own in starts])
        misses = np.nan_to_num(misses)
        return float(((misses != 0) if is_category else misses.cumsum(axis=-1) ** 2).sum())

    # The first of equals wins. An event that was seen once may be yearly, until two years are in.
    is_short = bool(yearly) and (is_flag or is_category) and past.shape[1] < 2 * cycles.years[0]
    return min(yearly + paths if is_short else paths + yearly, key=error)


def _mean(series: Floats) -> Floats:
    """[group, 1] NaN for a group with no row."""
    rows = (~np.isnan(series)).sum(axis=1, keepdims=True)
    return np.nansum(series, axis=1, keepdims=True) / np.where(rows, rows, np.nan)  # type: ignore[no-any-return]


def _held(past: Floats, periods: int) -> Floats:
    last = -1 - (~np.isnan(past[:, ::-1])).argmax(axis=1)
    return np.repeat(past[np.arange(len(past)), last, None], periods, axis=1)


def _recent(past: Floats, periods: int, span: int) -> Floats:
    return np.repeat(_mean(past[:, -span:]), periods, axis=1)


def _visits(past: Floats, periods: int, span: int) -> Floats:
    """Whole visits at each group's recent rate. Before it opened, it counts as an average group."""
    recent = past[:, -span:]
    rate = np.where(np.isnan(recent), _mean(recent.reshape(1, -1)), recent).mean(axis=1)
    # Groups take turns, by steps of the golden ratio, so that no period gets all the visits.
    phase = (0.5 + 0.618034 * np.arange(len(past))) % 1
    return np.diff(np.floor(np.outer(rate, np.arange(periods + 1)) + phase[:, None]))  # type: ignore[no-any-return]


def _repeated(past: Floats, periods: int, cycle: int, otherwise: Method) -> Floats:
    if past.shape[1] < cycle:
        return otherwise(past, periods)
    earlier = past[:, np.arange(periods) % cycle - cycle]
    return np.where(np.isnan(earlier), otherwise(past, periods), earlier)


def _shifted(past: Floats, periods: int, cycle: int, span: int) -> Floats:
    """Last year's, moved by as much as the last `span` periods differ from a year before."""
    earlier = _repeated(past, periods, cycle, lambda *_: np.full((len(past), periods), np.nan))
    change = (past[:, cycle:] - past[:, :-cycle])[:, -span:]
    moved = earlier + np.nan_to_num(_mean(change))
    moved = np.where(np.isnan(moved), _returning(past, periods), moved)
    # What has always been above zero, such as a size, stays so.
    least = np.fmin.reduce(past, axis=1, keepdims=True)
    return np.where(least >= 0, np.maximum(moved, least / 2), moved)


def _returning(past: Floats, periods: int) -> Floats:
    """From the last value towards the group's mean: a first-order autoregression."""
    mean = _mean(past)
    apart = past - mean
    now, before = apart[:, 1:], apart[:, :-1]
    kept = np.clip(np.nansum(now * before) / (np.nansum(before**2) or 1), 0, 1)
    return mean + _held(apart, 1) * kept ** np.arange(1, periods + 1)


def _commonest(past: Floats, periods: int) -> Floats:
    group, period = np.nonzero(~np.isnan(past))
    codes = past[group, period].astype(np.int64)
    counts = np.zeros((len(past), codes.max(initial=0) + 1))
    np.add.at(counts, (group, codes), 1)
    return np.repeat(counts.argmax(axis=1)[:, None] * 1.0, periods, axis=1)


def _course(past: Floats) -> Method | None:
    """For a clock: time or age, or its logarithm, root or square, in any units."""
    steps = np.diff(past)
    if ((steps > 0).any() and (steps < 0).any()) or (~np.isnan(steps)).sum() < 3:
        return None
    low, reach = np.nanmin(past), np.nanmax(past) - np.nanmin(past)

    def residual(line: Floats) -> float:
        return float(np.nansum((line - _line(line, 0)) ** 2) / np.nansum((line - _mean(line)) ** 2))

    rate = minimize_scalar(
        lambda rate: residual(np.exp(rate * (past - low) / reach)), bounds=(0.01, 12)
    ).x
    forms: list[tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = [
        (np.positive, np.positive)
    ]
    if not (steps < 0).any():
        forms += [(np.square, np.sqrt), (np.sqrt, np.square)] * bool(low >= 0)
        forms.append(
            (lambda x: np.exp(rate * (x - low) / reach), lambda z: low + np.log(z) * reach / rate)
        )
    straight, back = min(forms, key=lambda form: residual(form[0](past)))
    if residual(straight(past)) > CLOCK_RESIDUAL:
        return None

    def method(series: Floats, periods: int) -> Floats:
        return back(_line(straight(series), periods)[:, -periods:])

    return method


def _line(series: Floats, periods: int) -> Floats:
    """Least squares, with one slope for all groups, and continued for so many periods."""
    time = np.arange(series.shape[1] + periods, dtype=float)[None]
    seen = time[:, : series.shape[1]] + 0 * series
    centred = seen - _mean(seen)
    slope = np.nansum(centred * series) / (np.nansum(centred**2) or 1)
    return _mean(series) + slope * (time - _mean(seen))  # type: ignore[no-any-return]
