"""Whether an effect peaks later than its kernel can follow."""

from dataclasses import replace

import numpy as np

from mixwell.models.kernels import KERNELS
from mixwell.panel.panel import Floats
from mixwell_workers.regression.pilot import Pilot

# As parts of the last lag.
PEAKS = np.array([1, 2, 3, 4, 6]) / 12
RETENTION = 0.5


def late_peak_scores(pilot: Pilot) -> Floats:
    """[channel] The largest z score of a gain that peaks late, on top of all that the pilot has."""
    media, scores = pilot.media, np.zeros(len(pilot.media.channels))
    early = [at for at, medium in enumerate(media.channels) if not medium.kernel.peaks_late]
    if not early or media.channels[0].lagged.shape[1] == 1:
        return scores
    (target, slopes), shapes = pilot.linearised(), media.shapes(pilot.normals).repeat(len(PEAKS), 2)
    shapes[0], shapes[1] = RETENTION, PEAKS
    late = (replace(media.channels[at], kernel=KERNELS["weibull"]) for at in early)
    terms = [own.term(shapes[:, at])[0][: pilot.rows] for at, own in zip(early, late, strict=True)]
    left = pilot.variances.model(pilot.baseline, slopes).unexplained(np.hstack([target, *terms]))
    z = left[:, 0] @ left[:, 1:] / (np.linalg.norm(left[:, 1:], axis=0) + 1e-300)
    scores[early] = z.reshape(len(early), -1).max(axis=1)
    return scores
