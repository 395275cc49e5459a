"""All that a fit's report is drawn from."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
import polars as pl

from mixwell.ingest.periods import Frequency
from mixwell.panel.panel import Panel
from mixwell.report import vega
from mixwell.report.voice import Voice
from mixwell.report.words import level
from mixwell.schemas.results import ChannelResult, Curves, FitSummary, Shares
lazy from mixwell.planning.sources import StoredFit
lazy from mixwell.store import datasets
lazy from mixwell.store import outputs as stored
lazy from mixwell.store.errors import NotFoundError
lazy from mixwell.store.outputs import Outputs


@dataclass(frozen=True)
class FitResults:
    outputs: Outputs
    summary: FitSummary
    shares: Shares
    curves: Curves
    dataset_name: str | None
    panel: Panel

    @classmethod
    def of(cls, outputs: Outputs) -> FitResults:
        summary = FitSummary.model_validate_json(outputs.document("summary"))
        dataset = datasets.get(outputs.store, outputs.job.owner, summary.request.dataset_id)
        panel = StoredFit(summary, outputs, lambda _: datasets.table(outputs.store, dataset)).panel
        shares = Shares.model_validate_json(outputs.document("shares"))
        curves = Curves.model_validate_json(outputs.document("curves"))
        return cls(outputs, summary, shares, curves, dataset.name, panel)

    @cached_property
    def channels(self) -> list[ChannelResult]:
        """Largest contribution first, which is their order in every chart."""
        return sorted(self.summary.channels, key=lambda row: -row.contribution.mean)

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each channel's name in charts."""
        names = [row.channel for row in self.channels]
        return dict(zip(names, vega.distinct(map(self.voice.label, names)), strict=True))

    @cached_property
    def voice(self) -> Voice:
        return Voice.of(self.summary)

    def is_unsure(self, row: ChannelResult) -> bool:
        """However clear its interval."""
        return row.is_assumed or self.summary.doubts(row.channel)

    def in_panel(self, channel: str) -> dict[str, object]:
        """The fields that put a row in this channel's panel."""
        return {"panel": self.labels[channel], "place": list(self.labels).index(channel)}

    @cached_property
    def periods(self) -> pl.DataFrame:
        """The `period` of each `time`."""
        return pl.DataFrame({"time": self.panel.time, "period": self.panel.period}).unique("time")

    @cached_property
    def faltering(self) -> pl.DataFrame | None:
        """The groups that have probably stopped or are slipping, the usually busiest first."""
        if (table := self.outputs.optional_table("group_status")) is None:
            return None
        table = table.filter(pl.col("status").is_in(["stopped", "slipping"]))
        return table.sort(-pl.col("usual_rate"), "group") if table.height else None

    @property
    def target(self) -> str:
        return f"`{self.summary.request.columns.target}`"

    @property
    def period(self) -> str:
        """What to call one step of time."""
        name = (self.summary.request.columns.time or "").lower()
        counts_them = (
            not self.panel.has_dates and np.ptp(self.panel.time) == self.panel.period.max()
        )
        return name if counts_them and name in get_args(Frequency) else self.panel.frequency

    @property
    def level(self) -> str:
        return level(self.summary.request.interval)

    @property
    def is_count(self) -> bool:
        return bool(getattr(self.summary.request.model, "is_count", False))

    @property
    def is_multiplicative(self) -> bool:
        """Whether effects are on the log scale."""
        return bool(getattr(self.summary.request.model, "is_multiplicative", False))

    @property
    def is_grouped(self) -> bool:
        return len(self.panel.group_names) > 1


def fit_behind(outputs: Outputs, fit_id: str) -> FitSummary | None:
    """Of another job, unless it has been deleted."""
    with suppress(NotFoundError):
        fit = stored.of(outputs.store, outputs.job.owner, fit_id)
        return FitSummary.model_validate_json(fit.document("summary"))
    return None
