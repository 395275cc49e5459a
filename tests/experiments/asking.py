"""Experiments without a server, and their results as a user would work them out."""

from pathlib import Path

import numpy as np
import polars as pl

from mixwell.schemas.experiments import ExperimentRequest
from mixwell_workers.jobs import experiment
from mixwell_workers.work import Workspace
from tests.decisions.memory import sources

WORKSPACE = Workspace(Path(), 1)


def experiments(fitted, **fields):
    request = ExperimentRequest(fit_id="fit", **fields)
    return experiment.run(request, sources(fit=fitted), WORKSPACE)


def measured_lift(design, treated, controls, start):
    """From the arms' totals by period, as a design's `analysis` says."""
    gap = treated - design.control_weight * controls
    usual = gap[start - design.pre_periods : start].mean()
    return (gap[start : start + design.periods] - usual).sum()


def true_lift(world, entry):
    """What a test would measure in a planted world, were there no noise."""
    table, channels = world.table, world.columns["channels"]
    within = pl.col(world.columns["time"]).is_between(entry.start, entry.end)
    if entry.groups:
        within &= pl.col(world.columns["group"]).is_in(entry.groups)
    rows, spend = table.select(within).to_series().to_numpy(), table.select(channels).to_numpy()
    changed = np.where(
        np.outer(rows, np.equal(channels, entry.channel)), entry.scale * spend, spend
    )
    return np.sign(entry.scale - 1) * (world.effects(changed) - world.effects(spend))[rows].sum()
