"""The frequency at which a channel's impressions bring the most."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from mixwell.panel.panel import Floats
from mixwell.panel.reach import at_frequency, frequencies_in
from mixwell.schemas.base import settled
from mixwell.schemas.results import ChannelResult, FrequencyCurve
from mixwell_workers.analysis.attribution import Attribution
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.estimates import band, estimate
from mixwell_workers.analysis.model import FittedModel

KNOTS = 9
# The rarest frequencies, which have this part of all reach at either end, are no basis for advice.
RARE = 0.05


@dataclass(frozen=True)
class FrequencySearch:
    """Spend and impressions stay as they were, so reach falls as frequency rises."""

    model: FittedModel
    attribution: Attribution
    max_lag: int
    cores: int = 1

    def added_to(
        self, channels: list[ChannelResult]
    ) -> tuple[list[ChannelResult], list[FrequencyCurve]]:
        """The fit's results with their frequencies, and the curve of each paid reach channel."""
        panel, interval = self.attribution.panel, self.attribution.interval
        means, results, curves = frequencies_in(panel, self.attribution.rows), [], []
        for index, row in enumerate(channels):
            fields: dict[str, object] = {"frequency": means.get(row.channel)}
            if row.channel in means and row.spend:
                best, gains = self._best(index)
                tried = sorted(gains)
                rois = np.array([gains[own] for own in tried])
                rois = (rois + self.attribution.contributions[index]) / row.spend
                curves.append(
                    FrequencyCurve(channel=row.channel, frequency=tried, **band(rois, interval))
                )
                fields |= {
                    "best_frequency": best,
                    "roi_at_best_frequency": estimate(rois[tried.index(best)], interval),
                    "gain_at_best_frequency": estimate(gains[best], interval),
                }
            results.append(row.model_copy(update=fields))
        return results, curves

    def _best(self, channel: int) -> tuple[float, dict[float, Floats]]:
        """Also gives the gain [draw] at each frequency that was tried."""
        panel, rows = self.attribution.panel, self.attribution.rows
        now = totals(self.model, panel, rows, cores=self.cores)[0, 0]

        def gain(frequency: float) -> Floats:
            wanted = {panel.channels[channel]: frequency}
            changed = at_frequency(panel, panel.rows_in(None), wanted, self.max_lag)
            return totals(self.model, changed, rows, cores=self.cores)[0, 0] - now  # type: ignore[no-any-return]

        seen, reach = settled(panel.ad_frequency)[:, channel], panel.exposure[:, channel]
        low, high = np.quantile(seen, [RARE, 1 - RARE], weights=reach, method="inverted_cdf")
        knots = np.unique(np.geomspace(low, high, KNOTS).clip(low, high))
        gains = {own: gain(own) for own in knots.tolist()}
        if len(knots) > 1:
            curve = CubicSpline(knots, [own.mean() for own in gains.values()])
            peaks = curve.derivative().roots(extrapolate=False)
            gains |= {own: gain(own) for own in peaks[curve(peaks, 2) < 0].tolist()}
        return max(gains, key=lambda own: gains[own].mean()), gains
