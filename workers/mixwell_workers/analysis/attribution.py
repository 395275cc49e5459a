"""What each channel did: contributions, ROI, shares and response curves."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.ingest.findings import figure
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.headroom import headroom
from mixwell.schemas.base import Estimate
from mixwell.schemas.results import ChannelResult, ChannelShare, Cost, ResponseCurve, Shares
from mixwell_workers.analysis.counterfactual import one_at_a_time, totals
from mixwell_workers.analysis.decomposition import Decomposition, Whole
from mixwell_workers.analysis.estimates import band, ends, estimate, returns
from mixwell_workers.analysis.model import FittedModel

# A forest is a step function, so the margin is a tenth of spend rather than a derivative.
MARGIN = 0.1
SCALES = [0.125, 0.25, 0.5, 0.75, 1 + MARGIN, 1.5, 2.0]


@dataclass(frozen=True)
class Attribution:
    panel: Panel
    rows: Mask
    """The window."""
    interval: float
    by_group: Floats
    """[channel, group, draw] What is lost without each channel alone."""
    response: Floats
    """[channel, scale, draw] The contribution at each of `SCALES`."""
    whole: Whole

    @classmethod
    def of(
        cls,
        model: FittedModel,
        panel: Panel,
        rows: Mask,
        interval: float,
        cores: int = 1,
        categories: dict[str, list[str]] | None = None,
    ) -> Attribution:
        count = len(panel.channels)
        decomposition = Decomposition(model, panel, categories or {}, cores)
        sums = decomposition.sums(rows)
        scales = np.vstack([np.ones(count), one_at_a_time(count, SCALES)], dtype=np.float32)
        scaled = totals(model, panel, rows, scales, cores=cores)
        changes = (scaled[1:] - scaled[0]).reshape(count, len(SCALES), model.draws)
        by_group = sums.lost_by_group[:, :count].swapaxes(0, 1)
        response = sums.lost[0, :count, None] + changes
        return cls(
            panel, rows, interval, by_group, response, decomposition.whole(rows, sums, interval)
        )

    @property
    def contributions(self) -> Floats:
        """[channel, draw]"""
        return self.by_group.sum(axis=1)

    @property
    def spend(self) -> Floats:
        """[paid channel]"""
        return self.panel.spend[self.rows].sum(axis=0)

    def channels(self, evidence: Floats | None = None) -> list[ChannelResult]:
        spends = dict(zip(self.panel.paid, self.spend, strict=True))
        results = []
        for index, (name, gained, response) in enumerate(
            zip(self.panel.channels, self.contributions, self.response, strict=True)
        ):
            spend = spends.get(name)
            extra = response[SCALES.index(1 + MARGIN)] - gained
            roi = estimate(gained / spend, self.interval) if spend else None
            results.append(
                ChannelResult(
                    channel=name,
                    spend=spend,
                    contribution=estimate(gained, self.interval),
                    roi=roi,
                    cost_per_outcome=Cost.of(roi),
                    marginal_roi=estimate(extra / spend / MARGIN, self.interval) if spend else None,
                    probability_positive=np.mean(gained > 0),
                    evidence=None if evidence is None else evidence[index],
                )
            )
        return results

    def shares(self, shap_shares: dict[str, float]) -> Shares:
        paid, spend = self.panel.paid, self.spend
        if not paid:
            return Shares(channels=[], rssd=None, reason="The fit has no paid channels.")
        gained = self.contributions[: len(paid)]
        total = gained.sum(axis=0)
        lower, upper = ends(total, self.interval)
        spend_shares = spend / spend.sum() if spend.any() else None
        effects: list[Estimate] = []
        rssd = reason = None
        if lower <= 0 <= upper:
            reason = (
                f"The channels' total effect lies between {figure(lower)} and {figure(upper)}. "
                "It may be zero, so shares of it mean nothing. Read the contributions instead."
            )
        else:
            means = gained.mean(axis=1) / total.mean()
            limits = ends(gained[:, total != 0] / total[total != 0], self.interval).T
            effects = [
                Estimate(mean=mean, lower=low, upper=high)
                for mean, (low, high) in zip(means, limits, strict=True)
            ]
            rssd = None if spend_shares is None else float(np.linalg.norm(means - spend_shares))
        channels = [
            ChannelShare(
                channel=name,
                spend_share=None if spend_shares is None else spend_shares[index],
                effect_share=effects[index] if effects else None,
                shap_share=shap_shares.get(name),
            )
            for index, name in enumerate(paid)
        ]
        return Shares(channels=channels, rssd=rssd, reason=reason)

    def response_curves(self) -> list[ResponseCurve]:
        scales = np.array([0.0, 1.0, *SCALES])
        order = np.argsort(scales)
        curves, room = [], headroom(self.panel, self.rows, self.panel)
        for index, (name, gained) in enumerate(
            zip(self.panel.channels, self.contributions, strict=True)
        ):
            draws = np.vstack([np.zeros_like(gained), gained, self.response[index]])[order]
            exposure = self.panel.exposure[:, index]
            inside = exposure[self.rows]
            current = self.spend[index] if name in self.panel.paid else inside.sum()
            levels = scales[order] * (inside[inside > 0].mean() if inside.any() else 0)
            curves.append(
                ResponseCurve(
                    channel=name,
                    spend=scales[order] * current,
                    current_spend=current,
                    extrapolated=(
                        (scales[order] > room[index]) | (levels < exposure.min())
                    ).tolist(),
                    **band(draws, self.interval),
                )
            )
        return curves

    def group_table(self) -> pl.DataFrame:
        """Each channel's contribution and ROI in each group."""
        panel = self.panel
        channels, groups, draws = self.by_group.shape
        spend = np.full((channels, groups), np.nan)
        for index, column in enumerate(panel.spend.T):
            spend[index] = np.bincount(panel.group, column * self.rows, groups)
        keys = {"group": panel.group_names * channels, "channel": np.repeat(panel.channels, groups)}
        figures = returns(self.by_group.reshape(-1, draws), spend.ravel(), self.interval)
        return pl.DataFrame(keys).hstack(figures).sort("group", maintain_order=True)
