"""How much of each channel's estimate is the data's, and not the prior's."""

import numpy as np
from scipy.special import ndtr, ndtri

from mixwell.panel.panel import Floats
from mixwell_workers.regression.media import Media

TOTALS = 24


def evidence(media: Media, sizes: Floats, total: Floats) -> Floats:
    """[channel] The part of the prior's variance that draws [channel, draw] of the sizes have lost,
    on the scale where that prior is normal. What only the other channels say of the `total`
    [draw] is no evidence for this one, so the prior is given that."""
    totals = np.quantile(total, (np.arange(TOTALS) + 0.5) / TOTALS)[:, None]
    lost = []
    for medium, drawn in zip(media.channels, sizes, strict=True):
        relative = medium.relative(drawn[None], totals)
        below = ndtr(medium.size.score(relative)).mean(axis=0)
        lost.append(1 - ndtri(np.clip(below, 1e-12, 1 - 1e-12)).var())
    return np.clip(lost, 0, 1)  # type: ignore[no-any-return]
