"""Lift tests as changes to a panel."""

from dataclasses import replace

import numpy as np

from mixwell.panel.panel import Panel
from mixwell.schemas.model import LiftTest


def other_arm(panel: Panel, test: LiftTest) -> Panel:
    """With the test's channels at its `scale`, within its dates and groups."""
    changed = np.outer(panel.rows_in(test, test.groups), np.isin(panel.channels, test.channels))
    return replace(panel, exposure=panel.exposure * np.where(changed, test.scale, 1))


def seen_whole(panel: Panel, tests: list[LiftTest]) -> list[LiftTest]:
    """A holdout may hide part of a test, and the rest cannot be held to the whole lift."""
    return [test for test in tests if panel.observed[panel.rows_in(test, test.groups)].all()]
