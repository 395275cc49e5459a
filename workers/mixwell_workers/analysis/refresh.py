"""An old model against what then happened, and each channel's change taken apart."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.refresh import Succession
from mixwell.schemas.base import Estimate
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.refresh import Refresh, RefreshedChannel
from mixwell_workers.analysis.counterfactual import one_at_a_time, totals
from mixwell_workers.analysis.decisions.forecast import Forecast
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.fitted import errors
from mixwell_workers.analysis.model import FittedModel


def compare_with_earlier(
    old: FittedModel, new: FittedModel, data: Succession, request: FitRequest, cores: int
) -> tuple[Refresh, dict[str, pl.DataFrame]]:
    """The summary's `refresh`, and its tables."""
    scored: dict[str, Any] = {"start": None, "end": None, "metrics": {}}
    tables = {}
    if data.unseen.any():
        panel = replace(data.carried, value=np.ones(len(data.carried)))
        whole = np.zeros(len(panel), dtype=np.int64)
        forecast = Forecast.of(
            old, panel, panel, data.unseen, [whole], request.interval, request.seed, cores
        )
        later = panel.take(data.unseen)
        rows = (
            later.keys()
            .with_columns(actual=later.target)
            .hstack(forecast.rows["mean", "lower", "upper"])
        )
        expected, with_noise, _ = forecast.sums[0][:, 0]
        held = rows["actual"].is_between(rows["lower"], rows["upper"]).mean()
        scored = {
            "start": later.time.min().item(),
            "end": later.time.max().item(),
            "actual": later.target.sum(),
            "forecast": estimate(with_noise, request.interval).model_copy(
                update={"mean": float(expected.mean())}
            ),
            "metrics": errors(later.target, rows["mean"].to_numpy()) | {"coverage": held},
        }
        tables["refresh_forecast"] = rows
    refresh = Refresh(
        **scored,
        channels=_channels(old, new, data, request.interval, cores),
        restated=list(data.restated(request.columns)),
        new_rows=int((data.source < 0).sum()),
        dropped_rows=int(data.dropped.sum()),
        new_groups=sorted(set(data.new.group_names) - set(data.old.group_names)),
    )
    return refresh, tables


def _channels(
    old: FittedModel, new: FittedModel, data: Succession, interval: float, cores: int
) -> list[RefreshedChannel]:
    count, is_added = len(data.new.channels), data.source < 0
    removals = np.vstack([np.ones(count), one_at_a_time(count, [0.0])])

    def lost(model: FittedModel, panel: Panel, rows: Mask) -> Floats:
        """[channel, draw]"""
        sums = totals(model, panel, rows, removals, cores=cores)[:, 0]
        return sums[:1] - sums[1:]

    def spend(rows: Mask) -> dict[str, float]:
        return dict(zip(data.new.paid, data.new.spend[rows].sum(axis=0), strict=True))

    def roi(gained: Floats, spent: float | None) -> Estimate | None:
        return estimate(gained / spent, interval) if spent else None

    dropped, kept = lost(old, data.old, data.dropped), lost(old, data.old, ~data.dropped)
    restated = lost(old, data.carried, data.shared)
    refitted, added = lost(new, data.new, ~is_added), lost(new, data.new, is_added)
    old_spend, new_spend = spend(~is_added), spend(is_added)
    channels = []
    for at, name in enumerate(data.new.channels):
        thought = estimate(restated[at], interval)
        channels.append(
            RefreshedChannel(
                channel=name,
                before=estimate(dropped[at] + kept[at], interval),
                dropped=0 - dropped[at].mean(),
                restated=thought.mean - kept[at].mean(),
                reestimated=refitted[at].mean() - thought.mean,
                new_periods=estimate(added[at], interval),
                after=estimate(refitted[at] + added[at], interval),
                new_spend=new_spend.get(name),
                new_roi=roi(added[at], new_spend.get(name)),
                roi_before=roi(restated[at], old_spend.get(name)),
                roi_after=roi(refitted[at], old_spend.get(name)),
                is_surprise=not thought.lower <= refitted[at].mean() <= thought.upper,
            )
        )
    return channels
