"""The default size prior: each channel's part of the channels' total follows its part of spend.

That holds only for spends in one currency. A channel may instead be given in views or rating
points, with no cost. Its name, a gulf between the amounts, and the data tell when that is so.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from mixwell.panel.panel import Floats, Mask, Panel
from mixwell_workers.features.scales import netness
from mixwell_workers.regression.media import Media
from mixwell_workers.regression.pilot import Pilot
from mixwell_workers.regression.priors import TOTAL_SHARE

NOT_MONEY = re.compile(r"(?i)impr|(?<![a-z])imps?\b|views|clicks|[gt]rps?(?![a-z])|reach|sends")
MONEY = re.compile(r"(?i)spend|spent|cost|budget")
NAMED_ODDS = 20.0
# Amounts this many times all the smaller ones together are as likely as not in other units.
GULF = 25.0
NEGLIGIBLE_ODDS = 0.002
# The readings lie far apart, so the likeliest all but decides, without a jump between them.
SHARPNESS = 4
# Channels may bring this many times more of a net figure, such as profit, than of sales.
NET_FACTOR = 5.0


@dataclass(frozen=True)
class Pooled:
    pilot: Pilot
    """Learned."""
    apart: list[str]
    """The channels whose amounts are probably in other units than the rest."""


def learn_pooled(pilot: Pilot, panel: Panel, effort: float = 1.0) -> Pooled:
    """Gives the pooled channels their parts, and learns the pilot. `panel` has all the rows."""
    if not any(medium.pooled for medium in pilot.media.channels):
        return Pooled(pilot.learned(effort), [])
    splits, odds = _splits(panel)
    parts = np.array([_parts(panel, split) for split in splits])
    belief = np.ones(1)
    if len(splits) > 1:
        blind = _with_parts(pilot, parts.max(axis=0)).learned(effort / 3)
        belief = softmax(SHARPNESS * (np.log(odds) + effort * _log_evidence(blind, parts)))
    pilot = _with_parts(pilot, np.exp(belief @ np.log(parts)))
    apart = np.array(panel.paid)[splits[belief.argmax()]].tolist()
    return Pooled(pilot.learned(effort), apart)


def _splits(panel: Panel) -> tuple[list[Mask], list[float]]:
    """Sets of paid channels [paid channel] that may be in other units, and their prior odds."""
    spend = panel.spend.sum(axis=0)
    used = spend > 0
    unpriced = used & (panel.spend == panel.exposure[:, : len(spend)]).all(axis=0)
    named = np.array([bool(NOT_MONEY.search(n)) and not MONEY.search(n) for n in panel.paid], bool)
    readings = [(np.zeros(len(spend), dtype=bool), 1.0), (named & unpriced, NAMED_ODDS)]
    for least in np.unique(spend[used])[1:]:
        upper = spend >= least
        lower = used & ~upper
        wide = 1 / (1 + (GULF * spend[lower].sum() / least) ** 3)
        # Views are common. A small channel is more often a small channel than rating points.
        odds = 2 * wide * (lower.sum() / upper.sum()) ** 2
        fewer, more = sorted((upper, lower), key=np.count_nonzero)
        apart = fewer if unpriced[fewer].all() else more
        readings.append((apart, odds * unpriced[apart].all()))
    kept = [
        (split, odds)
        for split, odds in readings[1:]
        if odds > NEGLIGIBLE_ODDS and 0 < split.sum() < used.sum()
    ]
    splits, all_odds = zip(readings[0], *kept, strict=True)
    return list(splits), list(all_odds)


def _parts(panel: Panel, apart: Mask) -> Floats:
    """[channel] An organic channel, or one in other units, is taken for an average one."""
    spend, average = panel.spend.sum(axis=0), 1 / max(len(panel.channels), 1)
    parts = np.full(len(panel.channels), average)
    for alike in (apart, ~apart & (spend > 0)):
        parts[: len(spend)][alike] *= alike.sum() * spend[alike] / spend[alike].sum()
    return parts * NET_FACTOR ** netness(panel)  # type: ignore[no-any-return]


def _with_parts(pilot: Pilot, parts: Floats) -> Pilot:
    channels = [
        replace(medium, part=part) if medium.pooled else medium
        for medium, part in zip(pilot.media.channels, parts, strict=True)
    ]
    return replace(pilot, media=Media(channels))


def _log_evidence(pilot: Pilot, parts: Floats) -> Floats:
    """For each line of [line, channel], as if shapes were known and multipliers normal."""
    pooled = np.array([medium.pooled for medium in pilot.media.channels])
    terms, sizes = pilot.terms(pilot.normals), pilot.media.sizes(pilot.normals)[:, 0]
    target = pilot.baseline.target - terms[:, ~pooled] @ sizes[~pooled]
    left = pilot.model.unexplained(np.c_[terms[:, pooled], target])
    gram, pull = left[:, :-1].T @ left[:, :-1], left[:, -1] @ left[:, :-1]
    scores = np.linspace(-4, 4, 33)
    mean = np.exp(TOTAL_SHARE[0] + TOTAL_SHARE[1] * scores)[:, None] * parts[:, None, pooled]
    precision = mean[..., None] * gram * mean[..., None, :] + np.eye(len(gram))
    away = mean * (pull - mean @ gram)
    explained = (away * np.linalg.solve(precision, away[..., None])[..., 0]).sum(axis=-1)
    at_mean = (mean * (2 * pull - mean @ gram)).sum(axis=-1)
    log = at_mean + explained - np.linalg.slogdet(precision)[1] - scores**2
    return logsumexp(log / 2, axis=1)  # type: ignore[no-any-return]
