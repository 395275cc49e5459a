"""Who is treated and for how long, how the lift is then measured, and how precisely."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mixwell.ingest.findings import counted
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.experiments import LENGTHS, Candidates
from mixwell.planning.paths import Cycles
from mixwell.planning.situation import Situation, last_period
from mixwell_workers.analysis.decisions.forecast import Forecast
from mixwell_workers.analysis.model import FittedModel

# One group in so many is treated.
ONE_IN = (2, 4)
# Of so many random splits, this one in order of precision is taken. The very best owes much to
# luck, so its past would promise more than it can keep.
SPLITS, CHOSEN = 100, 10


@dataclass(frozen=True)
class Design:
    periods: int
    treated: Mask
    """[group]"""
    standard_error: float
    pre_periods: int | None = None
    control_weight: float | None = None

    def analysis(self, outcome: str, scale: float) -> str:
        """What `standard_error` holds for."""
        sign = "" if scale > 1 else ", with its sign reversed"
        if self.pre_periods is None:
            return (
                f"Start straight after the fit's data. Afterwards, run a scenario of the test's "
                f"{counted(self.periods, 'period')} on this fit, with the usual spend on this "
                f"channel and everything else as it was. The lift is the actual total of {outcome} "
                f"less that forecast{sign}."
            )
        return (
            f"In each period, take the treated groups' total of {outcome} less "
            f"{self.control_weight:.4g} times the controls'. Subtract the mean of that gap over "
            f"the {counted(self.pre_periods, 'period')} before the test. The lift is the sum of "
            f"what is left over the test's {counted(self.periods, 'period')}{sign}."
        )


def against_forecast(
    model: FittedModel, candidates: Candidates, future: Situation, cores: int
) -> Iterator[Design]:
    """Every group is treated, and the error is the forecast's own."""
    panel, rows = future.panel, future.counted
    left = last_period(panel, rows)[panel.group] - panel.period
    step = np.where(rows, candidates.lengths[-1] - 1 - left, 0).astype(np.int64)
    forecast = Forecast.of(model, panel, panel, rows, [step], 0.9, candidates.request.seed, cores)
    errors = forecast.sums[0][1].cumsum(axis=0).std(axis=1)
    for periods in candidates.lengths:
        yield Design(periods, candidates.taking_part, errors[periods - 1])


def against_controls(
    panel: Panel, taking_part: Mask, last_year: Mask, lengths: list[int], seed: int
) -> Iterator[Design]:
    """A difference in differences, whose error is that of placebo tests all through the past."""
    outcome = np.full((len(taking_part), panel.period.max() + 1), np.nan)
    outcome[panel.group, panel.period] = panel.target * panel.value
    recent = last_year & panel.observed
    size = panel.group_sums(np.where(recent, np.abs(outcome[panel.group, panel.period]), 0))
    size = (size / np.maximum(np.bincount(panel.group, recent), 1))[taking_part]
    outcome, random = outcome[taking_part], np.random.default_rng(seed)
    longest = min(Cycles.of(panel).quarter, outcome.shape[1] // 3)
    references = sorted({max(round(part * longest), 1) for part in (LENGTHS[0], 1)})
    for one_in in (count for count in ONE_IN if count <= len(size)):
        splits = _splits(size, one_in, random)
        for periods in lengths:
            options = []
            for before in references:
                variances = _placebo_variances(outcome, size, splits, before, periods)
                usable = np.flatnonzero(variances > 0)
                if len(usable):
                    split = usable[np.argsort(variances[usable])[len(usable) * CHOSEN // SPLITS]]
                    options.append((variances[split], before, split))
            if options:
                # A longer reference leaves fewer distinct placebos, so it must be clearly better.
                variance, before, split = min(
                    options, key=lambda own: own[0] * np.sqrt(own[1] + periods)
                )
                treated, chosen = np.zeros_like(taking_part), splits[split]
                treated[taking_part] = chosen
                weight = size[chosen].sum() / size[~chosen].sum()
                # The split was chosen on these placebos, which flatters it most where they are few.
                variance *= 1 + (before + periods) / outcome.shape[1]
                yield Design(periods, treated, np.sqrt(variance), before, weight)


def _splits(size: Floats, one_in: int, random: np.random.Generator) -> Mask:
    """[split, group] Each treats one at random of every few groups that are next in size."""
    strata = len(size) // one_in
    places = one_in * np.arange(strata) + random.integers(one_in, size=(SPLITS, strata))
    splits = np.zeros((SPLITS, len(size)), dtype=bool)
    np.put_along_axis(splits, np.argsort(-size, kind="stable")[places], True, axis=1)
    return splits


def _placebo_variances(
    outcome: Floats, size: Floats, splits: Mask, before: int, periods: int
) -> Floats:
    """[split] The mean square of the lift that each past stretch shows, or 0 if none has both arms.

    A stretch counts the groups that it has whole, and its variance is taken to be in proportion to
    their outcome, as that of sites which open one by one is.
    """
    stretches = sliding_window_view(outcome, before + periods, axis=1)
    change = stretches @ np.r_[np.full(before, -periods / before), np.ones(periods)]
    present = size[:, None] * ~np.isnan(change)
    change, level = np.nan_to_num(change), np.nan_to_num(np.abs(stretches.mean(axis=2)))
    compared = (~splits @ present > 0) & (splits @ present > 0)
    weight = splits @ present / np.where(compared, ~splits @ present, 1)
    squares = ((splits @ change - weight * (~splits @ change)) ** 2 * compared).sum(axis=1)
    volume = (splits @ level * compared).sum(axis=1)
    return squares * (splits @ size) / np.where(volume > 0, volume, np.inf)  # type: ignore[no-any-return]
