"""A channel's grade, and the reasons for it. `benchmarks/audits.py` holds the limits to account."""

from math import hypot
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mixwell.ingest.findings import figure
from mixwell.panel.panel import Floats
from mixwell.schemas.audits import AuditedChannel, Probe, Refitted
from mixwell.schemas.base import Estimate
from mixwell.schemas.results import MEASURED, ChannelResult, FitSummary

# In yardsticks: half the width of a measured channel's 90% interval, and how far it may be moved.
WIDEST, TOLERANCE = 0.75, 0.5
# Where the channels bring less than this part of the target, they are judged as if they brought it.
LEAST_SHARE = 0.02


class Trial(NamedTuple):
    """One channel in one variant."""

    name: str
    probe: Probe
    result: Refitted


def yardsticks(fit: FitSummary, target: float) -> Floats:
    """[channel] What each would bring at the average ROI or, with no comparable spend, as an
    average channel. An error is large or small beside that, even in a channel that brings nothing.

    For a channel that brings more, it is the geometric mean of the two: it may be off by more, but
    by a smaller part of itself, since more of a budget would follow its figure.
    """
    gained = np.abs([row.contribution.mean for row in fit.channels])
    apart = [name for own in fit.health.checks if own.name == "units" for name in own.channels]
    spend = np.array([(row.spend or 0) * (row.channel not in apart) for row in fit.channels])
    usual, paid = np.full(len(gained), gained.mean()), spend > 0
    least = np.full(len(gained), LEAST_SHARE * target / len(gained))
    parts = spend[paid] / spend.sum()
    usual[paid], least[paid] = gained[paid].sum() * parts, least[paid].sum() * parts
    usual = np.maximum(usual, least)
    return np.sqrt(usual * np.maximum(usual, gained))


def graded(
    row: ChannelResult, fit: FitSummary, trials: list[Trial], yardstick: float
) -> AuditedChannel:
    measure, unit = ("ROI", row.spend) if row.spend else ("contribution", 1.0)
    own, tolerance = row.roi or row.contribution, TOLERANCE * yardstick / unit
    moves, decoy, recovered = [], None, None
    for trial in trials:
        result = trial.result
        if result.planted:
            recovered = (result.contribution.mean - row.contribution.mean) / result.planted
        else:
            moves.append((trial, result.contribution.mean / unit))
        if result.decoy:
            decoy = result.decoy.mean / unit
    means = [own.mean, *(mean for _, mean in moves)]

    span = f"from {_rounded(min(means))} to {_rounded(max(means))}"
    passed = [f"Over {len(moves)} variants, its {measure} stays {span}."]
    failures: list[tuple[Probe, str]] = []
    if recovered is not None:
        text = f"Of an effect that was planted in it, {max(recovered, 0):.0%} came back."
        passed.append(text)
        failures += [("planted", text)] if abs(recovered - 1) > 1 - MEASURED else []
    if decoy is not None:
        text = f"The {measure} of its decoy, which should be zero, came out at {_rounded(decoy)}."
        passed.append(text)
        failures += [("decoy", text)] if abs(decoy) > tolerance else []
    for (name, probe, _), mean in sorted(moves, key=lambda move: -abs(move[1] - own.mean)):
        if abs(mean - own.mean) > tolerance:
            change = f"moves its {measure} from {_rounded(own.mean)} to {_rounded(mean)}"
            failures.append((probe, f"{name[0].upper()}{name[1:]} {change}."))

    faults = [text for _, text in failures] + _doubts(row, fit)
    if row.is_assumed:
        faults.insert(0, f"Only {row.evidence:.0%} of its estimate is the data's, not the prior's.")
    if _half_width(row, fit.request.interval) > WIDEST * yardstick:
        faults.append(
            f"Its {measure} may be anywhere from {_rounded(own.lower)} to {_rounded(own.upper)}."
        )
    is_assumed = row.is_assumed or (recovered is not None and recovered < MEASURED)
    return AuditedChannel(
        channel=row.channel,
        grade="assumed" if is_assumed else "fragile" if faults else "measured",
        reasons=faults or passed,
        failed=list(dict.fromkeys(probe for probe, _ in failures)),
        spend=row.spend,
        contribution=_widened(row.contribution, (np.array(means) - own.mean) * unit),
        roi=row.roi and _widened(row.roi, np.array(means) - own.mean),
        lowest=min(means),
        highest=max(means),
        decoy=decoy,
        tolerance=tolerance,
        recovered=recovered,
    )


def _rounded(value: float) -> str:
    return figure(float(f"{value:.3g}"))


def _widened(own: Estimate, shifts: Floats) -> Estimate:
    """Each choice of model is a further error, independent of the noise, so their squares add."""
    return Estimate(
        mean=own.mean,
        lower=own.mean - hypot(own.mean - own.lower, *shifts[shifts < 0]),
        upper=own.mean + hypot(own.upper - own.mean, *shifts[shifts > 0]),
    )


def _doubts(row: ChannelResult, fit: FitSummary) -> list[str]:
    """Faults that every refit would share."""
    if fit.health.verdict == "fail":
        return ["The fit failed a health check."]
    if fit.doubts(row.channel):
        return ["Effort seems to follow results, so this may be no effect."]
    is_lean = any(own.name == "baseline" and own.verdict != "pass" for own in fit.health.checks)
    return ["The channels leave so little baseline that every variant may overrate them."] * is_lean


def _half_width(row: ChannelResult, interval: float) -> float:
    """As at a level of 90%, so that a grade does not depend on the level that was asked for."""
    scale = NormalDist().inv_cdf(0.95) / NormalDist().inv_cdf((1 + interval) / 2)
    return scale * (row.contribution.upper - row.contribution.lower) / 2
