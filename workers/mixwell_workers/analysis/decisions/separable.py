"""The best point on a sum of curves, one per channel, whatever their shapes."""

import numpy as np
from scipy import sparse
from scipy.interpolate import PchipInterpolator
from scipy.optimize import Bounds, LinearConstraint, milp

from mixwell.panel.panel import Floats
from mixwell.planning.constraints import Constraints

PIECES_PER_KNOT = 6
# A limit on nodes, unlike one on time, gives the same answer on every machine.
SOLVER_OPTIONS = {"mip_rel_gap": 1e-6, "node_limit": 500}


def best_on_curves(
    knots: list[Floats],
    gains: list[Floats],
    price: float = 0.0,
    budget: float | None = None,
    least_gain: float | None = None,
    joint: Constraints | None = None,
) -> tuple[Floats, float] | None:
    """The spends with the most gain less `price` x spend, and their gain. Null if none is found.

    They add up to `budget` if it is given. With `least_gain`, they are the cheapest that have it.

    Each curve is cut into straight pieces that fill in order. Where returns diminish the best
    pieces come first anyway; where they rise, a yes-or-no variable keeps the order. So S shapes
    and steps get their global optimum, which a gradient method would miss.
    """
    lowest, lowest_gain = np.array([own[0] for own in knots]), sum(own[0] for own in gains)
    free = [index for index, own in enumerate(knots) if len(own) > 1]
    if not free:
        return None
    pieces = [_pieces(knots[index], gains[index]) for index in free]
    channel = np.repeat(free, [piece.shape[1] for piece in pieces])
    width, rise = np.hstack(pieces)
    follows = np.flatnonzero(np.diff(channel) == 0)
    steeper = np.diff(rise / width)[follows] > 0

    # Variables: how full each piece is, then a gate between each piece and the next.
    full = sparse.eye_array(len(width), format="csr")
    gate, no_gates = sparse.eye_array(len(follows)), np.zeros(len(follows))
    order = sparse.block_array([[full[follows], -gate], [-full[follows + 1], gate]])
    constraints = [LinearConstraint(order, lb=0)]
    if budget is not None:
        share = (budget - lowest.sum()) / width.max()
        constraints.append(LinearConstraint(np.r_[width / width.max(), no_gates], share, share))
    if joint is not None:
        used = np.c_[
            joint.matrix.toarray()[:, channel] * width, np.tile(no_gates, (len(joint.lower), 1))
        ]
        ends = (np.array([joint.lower, joint.upper]) - joint.matrix @ lowest) / width.max()
        constraints.append(LinearConstraint(used / width.max(), *ends))
    if least_gain is not None:
        unit = np.abs(rise).max() or 1.0
        needed = (least_gain - lowest_gain) / unit
        constraints.append(LinearConstraint(np.r_[rise / unit, no_gates], lb=needed))
    cost = price * width - rise if least_gain is None else width
    found = milp(
        np.r_[cost / (np.abs(cost).max() or 1.0), no_gates],
        constraints=constraints,
        integrality=np.r_[np.zeros(len(width)), steeper],
        bounds=Bounds(0, 1),
        options=dict(SOLVER_OPTIONS),
    )
    if found.x is None:
        return None
    filled = found.x[: len(width)]
    return lowest + np.bincount(channel, filled * width, len(knots)), lowest_gain + filled @ rise


def _pieces(knots: Floats, gains: Floats) -> Floats:
    """[width or rise, piece]"""
    places = np.arange((len(knots) - 1) * PIECES_PER_KNOT + 1) / PIECES_PER_KNOT
    spend = np.unique(np.interp(places, np.arange(len(knots)), knots))
    return np.diff([spend, PchipInterpolator(knots, gains)(spend)])
