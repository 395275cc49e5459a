"""Health checks that need only a fit's predictions, and so serve both families."""

from collections.abc import Iterable
from itertools import combinations
from statistics import NormalDist

import numpy as np

from mixwell.ingest.findings import figure, listed
from mixwell.schemas.results import Check
from mixwell_workers.analysis.attribution import Attribution
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.fitted import FittedRows

INSEPARABLE_BELOW = -0.7
MOST_BROUGHT = 0.6


def judged(
    name: str, value: float | None, fine: str, concerns: list[str], channels: Iterable[str] = ()
) -> Check:
    """A check that asks for a review if there is any concern."""
    return Check(
        name=name,
        verdict="review" if concerns else "pass",
        message=" ".join(concerns) or fine,
        value=value,
        channels=list(dict.fromkeys(channels)),
    )


def about(channels: list[str], message: str) -> list[str]:
    """One concern for all these channels, if there are any. They take the place of `{}`."""
    names = listed(channels)
    subject = names if len(channels) == 1 else f"each of {names}"
    return [message.format(subject)] if channels else []


def z_limit(tests: int) -> float:
    """The size of z that one sound fit in a hundred exceeds in any of so many tests."""
    return NormalDist().inv_cdf(1 - 0.005 / tests)


def coverage_check(name: str, held_out: FittedRows, interval: float) -> Check:
    """Errors carry on from period to period, so only a clear shortfall counts."""
    coverage, periods = held_out.errors()["coverage"] or 0.0, len(np.unique(held_out.panel.period))
    least = interval - max(3 * np.sqrt(interval * (1 - interval) / periods), 0.1)
    fact = f"The {interval:.0%} intervals hold {coverage:.0%} of the held-out targets."
    advice = (
        "Expect forecasts to miss by more than they say. Look for a missing control, or a change "
        "in those periods."
    )
    return judged(name, coverage, fact, [fact, advice] if coverage < least else [])


def units_check(apart: list[str]) -> list[Check]:
    """`apart` are the channels whose amounts seem to be in other units than the rest."""
    message = (
        f"The amounts of {listed(apart)} seem to be in other units than the other channels', such "
        "as views. That was allowed for, but ROI is per unit, so do not compare it or move a "
        "budget by it. Name each one's cost in its `spend`."
    )
    return [judged("units", None, "", [message], apart)] if apart else []


def baseline_check(fitted: FittedRows) -> Check:
    target = fitted.panel.target[fitted.panel.observed]
    negative = float(np.mean(fitted.baseline < 0))
    if np.mean(target < 0) > 0.02:
        fine = "The target is a net figure, so it may be negative without the channels."
        return judged("baseline", negative, fine, [])
    if negative <= 0.05 + np.mean(target < 0):
        brought = float(1 - fitted.baseline.sum() / fitted.mean.sum())
        concern = (
            f"The channels get {brought:.0%} of the target, so the answer rests on how they would "
            "act near zero spend, which is seldom seen. If that is too much, add the controls that "
            "drive both spend and the target."
        )
        fine = "The target stays plausible without the channels."
        return judged("baseline", negative, fine, [concern] if brought > MOST_BROUGHT else [])
    return Check(
        name="baseline",
        verdict="fail" if fitted.baseline.sum() < 0 < target.min() else "review",
        value=negative,
        message=f"Without the channels, the target would be negative in {negative:.0%} of rows, "
        "so they get too much credit. Add the controls that drive both spend and the target.",
    )


def separation_check(attribution: Attribution) -> Check:
    gained, names = attribution.contributions, attribution.panel.channels
    varying = np.flatnonzero(gained.std(axis=1) > 0)
    correlations = {
        (first, second): float(np.corrcoef(gained[first], gained[second])[0, 1])
        for first, second in combinations(varying, 2)
    }
    concerns, tangled = [], []
    for (first, second), correlation in correlations.items():
        if correlation < INSEPARABLE_BELOW:
            tangled += [names[first], names[second]]
            joint = estimate(gained[first] + gained[second], attribution.interval)
            concerns.append(
                f"`{names[first]}` and `{names[second]}` move together too closely to be told "
                f"apart. Their contributions add up to {figure(joint.mean)} "
                f"({figure(joint.lower)} to {figure(joint.upper)}). Use that figure, merge them, "
                "or vary one of them alone."
            )
    lowest = min(correlations.values(), default=None)
    return judged("collinearity", lowest, "The channels can be told apart.", concerns, tangled)
