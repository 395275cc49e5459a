"""A forest's error on the final periods, beside simpler forecasts of them."""

from dataclasses import replace

import numpy as np

from mixwell.models.resolved import ResolvedForest
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.schemas.fits import FitRequest
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import Holdout, without_targets
from mixwell_workers.forest.adstock import Adstock
from mixwell_workers.forest.candidates import Space
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.model import ForestFitted
from mixwell_workers.forest.smooth import SmoothStage


def judge_holdout(
    model: ForestFitted, panel: Panel, held: Mask, request: FitRequest, settings: ResolvedForest
) -> Holdout:
    """The model has not seen the targets of the `held` rows."""
    training, none = without_targets(panel, held), np.empty((len(panel), 0))
    bare = replace(training, channels=(), exposure=none, spend=none, history=panel.history[:, :0])
    rivals = {"no_channel": _smooth_alone(bare, held, settings, Space.of([], settings))}
    if not settings.preset:
        space = Space.of(settings.channels, settings)
        rivals["smooth"] = _smooth_alone(training, held, settings, space)
    fitted = FittedRows.of(model, panel, held, request.interval, request.seed)
    return Holdout.of(fitted, training, held, **rivals)


def _smooth_alone(training: Panel, held: Mask, settings: ResolvedForest, space: Space) -> Floats:
    """[held row] The forecast of a smooth stage that is fitted with no trees."""
    frame, test = Frame.of(training, settings), training.take(held)
    stage = SmoothStage.of(training, frame, space.shapes, effort=0.5)
    fit = stage.fit(stage.shapes(), stage.adstock.at(stage.shapes()))
    stock = Adstock.of(training, frame, held).at(fit.shapes)
    forecast = frame.scale(test) * stage.forecast(fit, test, frame.columns(test), stock)
    return np.maximum(forecast, 0) if frame.counts else forecast
