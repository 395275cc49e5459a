"""A channel's grade, and the reasons for it. `benchmarks/audits.py` holds the limits to account."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mixwell.ingest.findings import figure
from mixwell.panel.panel import Floats
from mixwell.schemas.audits import AuditedChannel, Grade, Probe, Refitted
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
    return np.sqrt(usual * np.maximum(usual, gained))  # type: ignore[no-any-return]


def graded(
    row: ChannelResult, fit: FitSummary, trials: list[Trial], yardstick: float
) -> AuditedChannel:
    measure, unit = ("ROI", row.spend) if row.spend else ("contribution", 1.0)
    own, tolerance = row.roi or row.contribution, TOLERANCE * yardstick / unit
    refits = [(trial, trial.result.contribution.mean / unit) for trial in trials]
    moves = [(trial, mean) for trial, mean in refits if trial.probe != "planted"]
    means = [own.mean, *(mean for _, mean in moves)]
    decoy = next((t.result.decoy.mean / unit for t in trials if t.result.decoy), None)
    recovered = next(
        ((mean - own.mean) * unit / t.result.planted for t, mean in refits if t.probe == "planted"),
        None,
    )

    unseen: list[str] = []
    failures: list[tuple[Probe, str]] = []
    if row.is_assumed:
        unseen.append(f"Only {row.evidence:.0%} of its estimate is the data's, not the prior's.")
    if recovered is not None and abs(recovered - 1) > 1 - MEASURED:
        part = "none" if recovered <= 0 else f"{'only ' * (recovered < 1)}{recovered:.0%}"
        failures.append(("planted", f"Of an effect that was planted in it, {part} came back."))
    if decoy is not None and abs(decoy) > tolerance:
        text = "Its decoy, which can have had no effect, was credited with"
        failures.append(
            ("decoy", f"{text} {'an' if row.spend else 'a'} {measure} of {figure(decoy)}.")
        )
    for trial, mean in sorted(moves, key=lambda move: -abs(move[1] - own.mean)):
        if abs(mean - own.mean) > tolerance:
            change = f"moves its {measure} from {figure(own.mean)} to {figure(mean)}"
            failures.append((trial.probe, f"{trial.name[0].upper()}{trial.name[1:]} {change}."))
    doubts = _doubts(row, fit)
    if _half_width(row, fit.request.interval) > WIDEST * yardstick:
        doubts.append(
            f"Its {measure} may be anywhere from {figure(own.lower)} to {figure(own.upper)}."
        )

    reasons = [*unseen, *(text for _, text in failures), *doubts]
    is_assumed = unseen or (recovered is not None and recovered < MEASURED)
    grade: Grade = "assumed" if is_assumed else "fragile" if reasons else "measured"
    if not reasons:
        span = f"from {figure(min(means))} to {figure(max(means))}"
        reasons = [f"Over {len(moves)} variants, its {measure} stays {span}."]
        if decoy is not None:
            reasons.append(f"Its decoy got little credit: {figure(decoy)}.")
        if recovered is not None:
            reasons.append(f"Of an effect that was planted in it, {recovered:.0%} came back.")
    return AuditedChannel(
        channel=row.channel,
        grade=grade,
        reasons=reasons,
        failed=list(dict.fromkeys(probe for probe, _ in failures)),
        spend=row.spend,
        contribution=row.contribution,
        roi=row.roi,
        lowest=min(means),
        highest=max(means),
        decoy=decoy,
        tolerance=tolerance,
        recovered=recovered,
    )


def _doubts(row: ChannelResult, fit: FitSummary) -> list[str]:
    """Faults that every refit would share."""
    if fit.health.verdict == "fail":
        return ["The fit failed a health check."]
    return ["Effort seems to follow results, so this may be no effect."] * fit.doubts(row.channel)


def _half_width(row: ChannelResult, interval: float) -> float:
    """As at a level of 90%, so that a grade does not depend on the level that was asked for."""
    scale = NormalDist().inv_cdf(0.95) / NormalDist().inv_cdf((1 + interval) / 2)
    return scale * (row.contribution.upper - row.contribution.lower) / 2
