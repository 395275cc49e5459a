"""Least squares with standard normal priors, for many problems at once."""

from collections.abc import Callable

import numpy as np

from mixwell.panel.panel import Floats

# A step that changes the sum of squares this little moved by a few hundredths of an sd.
SETTLED = 1e-3

Tangent = Callable[[Floats], tuple[Floats, Floats]]
"""From normals [parameter, draw] to fitted values [row, draw] and slopes [draw, row, parameter]."""


def descend(
    tangent: Tangent, response: Floats, anchors: Floats, start: Floats, steps: int
) -> tuple[Floats, Floats]:
    """Levenberg-Marquardt steps towards `response` [row, draw], each drawn to its `anchors`.

    Gives the normals [parameter, draw], and their precision [draw, parameter, parameter].
    """

    def judged(normals: Floats) -> tuple[Floats, Floats, Floats]:
        fitted, slopes = tangent(normals)
        left, away = response - fitted, anchors - normals
        pull = (left.T[:, None] @ slopes)[:, 0] + away.T
        return (left**2).sum(axis=0) + (away**2).sum(axis=0), pull, slopes.mT @ slopes + identity

    identity, normals = np.eye(len(start)), start.copy()
    (loss, pull, precision), damping = judged(normals), np.full(start.shape[1], 0.3)
    for _ in range(steps):
        step = np.linalg.solve(precision + damping[:, None, None] * identity, pull[..., None])
        tried = normals + np.clip(step[..., 0].T, -3, 3)
        new_loss, new_pull, new_precision = judged(tried)
        better, is_settled = new_loss < loss, np.abs(new_loss - loss).max() < SETTLED
        normals[:, better], loss[better] = tried[:, better], new_loss[better]
        pull[better], precision[better] = new_pull[better], new_precision[better]
        damping = np.where(better, damping / 3, 8 * damping + 1)
        if is_settled:
            break
    return normals, precision
