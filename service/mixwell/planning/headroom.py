"""How far exposure may grow before it leaves what a fit has seen."""

import numpy as np

from mixwell.panel.panel import Floats, Mask, Panel


def headroom(plan: Panel, rows: Mask, fitted: Panel) -> Floats:
    """[channel] The factor on these rows of a plan at which some group's mean active period
    reaches that group's largest. A group that never had the channel is held to the others'."""
    shape = len(plan.group_names), len(plan.channels)
    totals, active, largest = np.zeros((3, *shape))
    np.add.at(totals, plan.group[rows], plan.exposure[rows])
    np.add.at(active, plan.group[rows], plan.exposure[rows] > 0)
    place = np.searchsorted(plan.group_names, fitted.group_names)
    np.maximum.at(largest, place[fitted.group], fitted.exposure)
    largest = np.where(largest > 0, largest, largest.max(axis=0))
    room = np.divide(largest * active, totals, out=np.full(shape, np.inf), where=totals > 0)
    return room.min(axis=0) * (1 + 1e-9)  # type: ignore[no-any-return]
