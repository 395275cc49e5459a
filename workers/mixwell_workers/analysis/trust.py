"""Health checks on how far the channels' estimates can be believed."""

import numpy as np

from mixwell.ingest.findings import listed
from mixwell.panel.panel import Floats
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import MEASURED, Check
from mixwell_workers.analysis.attribution import Attribution
from mixwell_workers.analysis.checks import about, judged

# Of the channels' total effect, at most this part is expected to be misplaced in a fit that passes.
TOLERABLE_ERROR = 0.25
# A channel that matters brings, or may be wrong by, at least this part of the total.
MATERIAL = 0.1
SUSPECT = ("outlier", "unmatched_spend", "high_frequency")


def evidence_check(attribution: Attribution, evidence: Floats, known: set[str]) -> Check:
    """Whether a channel that matters rests mostly on the prior, and has no stated ROI or lift
    test to make it `known`."""
    names, gained = np.array(attribution.panel.channels), attribution.contributions
    weight = np.sqrt(np.mean(gained**2, axis=1))
    assumed = (evidence < MEASURED) & ~np.isin(names, list(known))
    material = names[assumed & (weight > MATERIAL * weight.sum())].tolist()
    concerns = about(
        material,
        "The effect of {} is more assumed than measured. That means the data cannot tell, not that "
        "there is no effect. Vary the exposure more, or add a lift test or an `roi` prior.",
    )
    fine = "The data inform every effect."
    if assumed.any():
        fine = f"Only small effects are more assumed than measured: {listed(names[assumed])}."
    return judged("prior_only", float(np.sqrt(1 - evidence.min())), fine, concerns, material)


def precision_check(attribution: Attribution, tested: set[str]) -> Check:
    """How much of the channels' effect the fit itself expects to have misplaced."""
    names, gained = attribution.panel.channels, attribution.contributions
    mean = gained.mean(axis=1)
    errors = np.abs(gained - mean[:, None]).mean(axis=1)
    part = float(errors.sum() / (np.abs(mean).sum() or 1))
    fact = f"The channels' contributions may be off by {part:.0%} of their total, on average."
    if part <= TOLERABLE_ERROR:
        return judged("precision", part, fact, [])
    untested = [names[at] for at in np.argsort(-errors) if names[at] not in tested]
    advice = "More periods, or more varied spend, would help."
    if untested:
        advice += f" So would a lift test of `{untested[0]}`."
    return judged("precision", part, fact, [fact, "Read the intervals, not the means.", advice])


def values_check(warnings: list[Problem]) -> Check:
    concerns = [problem.message for problem in warnings if problem.code in SUSPECT]
    return judged("values", None, "No value looks mistyped or missing.", concerns)
