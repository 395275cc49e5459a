"""Fits side by side: what they say of each channel, and how well they forecast."""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import Literal

import numpy as np
import polars as pl

from mixwell.ingest.findings import figure
from mixwell.planning.comparisons import Comparison, Contender
from mixwell.planning.differences import differences
from mixwell.schemas.base import settled
from mixwell.schemas.comparisons import (
    ChannelView,
    ComparedChannel,
    ComparedFit,
    ComparisonSummary,
    Disagreement,
)
from mixwell.schemas.results import ChannelResult, ChannelShare, Shares
from mixwell_workers.analysis.attribution import Attribution
from mixwell_workers.analysis.decisions.backtest import Backtest
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.analysis.records import flat_table
from mixwell_workers.work import Result, Workspace

Measure = Literal["contribution", "roi", "effect_share"]
MEASURES: dict[Measure, str] = {
    "contribution": "contribution",
    "roi": "ROI",
    "effect_share": "effect share",
}


def run_comparison(
    comparison: Comparison,
    stored: Callable[[Contender], tuple[FittedModel, Shares]],
    forecasts: list[pl.DataFrame],
    workspace: Workspace,
) -> Result:
    request, contenders = comparison.request, comparison.contenders
    interval = settled(request.interval)
    views: dict[str, list[ChannelView]] = {}
    rssd = []
    workspace.progress("analysing", 0.0)
    for own in contenders:
        model, reported = stored(own)
        attribution = Attribution.of(model, own.panel, own.window, interval, workspace.cores)
        same_window = own.summary.request.window == request.window
        importance = {row.channel: row.shap_share for row in reported.channels if same_window}
        shares = attribution.shares({k: v for k, v in importance.items() if v is not None})
        by_name = {share.channel: share for share in shares.channels}
        for result in attribution.channels():
            view = _view(own, result, by_name.get(result.channel))
            views.setdefault(own.channels[result.channel], []).append(view)
        rssd.append(shares.rssd)

    backtest = Backtest.of(contenders, forecasts, interval) if request.folds else None
    fits = [
        ComparedFit(
            fit_id=own.fit_id,
            label=own.label,
            family=own.summary.request.model.family,
            health=own.summary.health.verdict,
            rssd=rssd[index],
            metrics=backtest.metrics(index) if backtest else {},
            rmse_above_best=backtest.rmse_above_best(index) if backtest else None,
        )
        for index, own in enumerate(contenders)
    ]
    channels = [_compared(name, own) for name, own in views.items()]
    summary = ComparisonSummary(
        request=request,
        warnings=comparison.warnings,
        fits=fits,
        channels=channels,
        disagreements=[found for channel in channels for found in _disagreements(channel)],
        folds=backtest.folds() if backtest else [],
        best_fit_id=contenders[backtest.best].fit_id if backtest else None,
        seasonal_naive=backtest.naive() if backtest else None,
        differences=differences([own.summary.request for own in contenders]),
    )
    tables = {"channels": _channel_table(channels)}
    return Result(summary, tables=tables | (backtest.tables() if backtest else {}))


def _view(fit: Contender, result: ChannelResult, share: ChannelShare | None) -> ChannelView:
    share = share or ChannelShare(channel=result.channel, spend_share=None, effect_share=None)
    effect, spend = share.effect_share, share.spend_share
    side: Literal["above", "below"] | None = None
    is_clear = False
    if effect and spend is not None and not np.isclose(effect.mean, spend):
        side = "above" if effect.mean > spend else "below"
        is_clear = not effect.lower <= spend <= effect.upper
    return ChannelView(
        fit_id=fit.fit_id,
        label=fit.label,
        channel=result.channel,
        contribution=result.contribution,
        roi=result.roi,
        marginal_roi=result.marginal_roi,
        spend_share=spend,
        effect_share=effect,
        shap_share=share.shap_share,
        side=side,
        side_is_clear=is_clear,
    )


def _compared(name: str, views: list[ChannelView]) -> ComparedChannel:
    sides = [view.side for view in views if view.side]
    agree = len(set(sides)) == 1 if len(sides) > 1 else None
    return ComparedChannel(channel=name, fits=views, agree_on_side=agree)


def _disagreements(channel: ComparedChannel) -> Iterator[Disagreement]:
    for one, other in permutations(channel.fits, 2):
        for measure, words in MEASURES.items():
            high, low = getattr(one, measure), getattr(other, measure)
            # Where there is an ROI, the contribution would only say the same again.
            is_repeat = measure == "contribution" and one.roi and other.roi
            if high and low and high.lower > low.upper and not is_repeat:
                yield Disagreement(
                    channel=channel.channel,
                    measure=measure,
                    higher=one.fit_id,
                    lower=other.fit_id,
                    message=f"The {words} of `{channel.channel}` is {figure(high.lower)} to "
                    f"{figure(high.upper)} in {one.label}, but {figure(low.lower)} to "
                    f"{figure(low.upper)} in {other.label}.",
                )


def _channel_table(channels: list[ComparedChannel]) -> pl.DataFrame:
    views = [(own.channel, view) for own in channels for view in own.fits]
    names = ["channel", "fit_id", "label", "spend_share"]
    names += [own + end for own in ("effect_share", "roi") for end in ("", "_lower", "_upper")]
    table = flat_table(
        ChannelView, [view.model_copy(update={"channel": own}) for own, view in views]
    )
    return table.select(*names, "side")
