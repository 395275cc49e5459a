"""The settings and the rows of each of an audit's variants."""

from dataclasses import replace
from math import ceil

import numpy as np

from mixwell.models.baseline import most_seasons
from mixwell.models.preparation import resolve
from mixwell.panel.panel import Panel
from mixwell.planning.comparisons import Refit, refit_on
from mixwell.planning.sources import StoredFit
from mixwell.schemas.audits import VariantRequest
from mixwell.schemas.base import Schema, settled
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.columns import Channel
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.forest import ForestModel
from mixwell.schemas.model import ModelSettings
from mixwell.schemas.priors import SIZES, Belief
from mixwell.schemas.problems import invalid

# An audit reads means, for which a short chain, or a small part of a search, is enough.
DRAWS, WARMUP, PART_OF_TRIALS = 200, 60, 1 / 25
SEASONS_FACTOR = 3
# A wider prior's sd, in multiples of the far end of the fit's own interval.
WIDER = 2.5


def refit_of(variant: VariantRequest, fit: StoredFit) -> Refit:
    """Raises if the fit cannot have this variant. Decoys and planted effects are the worker's."""
    panel = fit.panel
    request = usual = resolve(fit.request, panel)
    match variant.probe:
        case "history":
            return refit_on(_brief(request), panel, settled(variant.test))
        case "baseline":
            request = _stiffer(request) if variant.stiffer else _looser(request, panel)
        case "prior":
            request = _wider_prior(request, fit)
        case "kernel":
            request = _other_kernel(request)
        case "family":
            request = _other_family(request)
        case "control":
            request, panel = _without_controls(request, panel, variant.columns)
    if request == usual and variant.probe not in ("decoy", "planted"):
        raise invalid("no_change", "It would be the same model.")
    return Refit(_brief(resolve(request, panel)), panel, np.zeros(len(panel), dtype=bool))


def gross_target(fit: StoredFit) -> float:
    """Within the window, in the units of contributions. Losses count as much as gains."""
    panel = fit.panel
    return float(np.nansum(np.abs(panel.target * panel.value)[panel.rows_in(fit.request.window)]))


def _changed[Settings: Schema](settings: Settings, **changes: object) -> Settings:
    return settings.model_copy(update=changes)


def _with_model(request: FitRequest, **changes: object) -> FitRequest:
    return _changed(request, model=_changed(request.model, **changes))


def _with_channels(request: FitRequest, channels: list[Channel]) -> FitRequest:
    return _changed(request, columns=request.columns.with_channels(channels))


def _brief(request: FitRequest) -> FitRequest:
    model = request.model
    if model.family == "forest":
        trials = ceil(settled(model.trials) * PART_OF_TRIALS)
        return _with_model(request, trials=trials, folds=min(settled(model.folds), 2), holdout=0)
    return _with_model(request, chains=1, draws=DRAWS, max_draws=DRAWS, warmup=WARMUP, holdout=0)


def _stiffer(request: FitRequest) -> FitRequest:
    """Amounts keep their trend, and counts their moving levels: without those, a model is known
    to be wrong, and its disagreement would say nothing."""
    model = request.model
    request = _with_model(request, seasons=ceil(settled(model.seasons) / SEASONS_FACTOR))
    if request.is_count:
        return _with_model(request, trend=False)
    return _with_model(request, autocorrelation=False) if model.family == "bayes" else request


def _looser(request: FitRequest, panel: Panel) -> FitRequest:
    model = request.model
    seasons = min(SEASONS_FACTOR * max(settled(model.seasons), 2), most_seasons(panel), 26)
    request = _with_model(request, trend=True, seasons=seasons)
    can_drift = model.family == "bayes" and request.columns.time
    return _with_model(request, autocorrelation=True) if can_drift else request


def _wider_prior(request: FitRequest, fit: StoredFit) -> FitRequest:
    """Each channel's share is centred on zero, and knows nothing of its spend or of the others."""
    if request.model.family == "forest":
        raise invalid("no_prior", "A forest's prior cannot be set.")
    target, channels = gross_target(fit), []
    for channel, row in zip(request.columns.all_channels, fit.summary.channels, strict=True):
        reach = max(-row.contribution.lower, row.contribution.upper)
        if 0 < 1e-12 * target < reach:
            size = dict.fromkeys(SIZES) | {"share": Belief(mean=0, sd=WIDER * reach / target)}
            channel = _changed(channel, priors=_changed(settled(channel.priors), **size))
        channels.append(channel)
    return _with_channels(request, channels)


def _other_kernel(request: FitRequest) -> FitRequest:
    """One that can peak late, since a geometric kernel is wrong for an effect that does."""
    if request.model.max_lag == 1:
        return request
    channels = [
        _changed(
            own,
            kernel="delayed" if own.kernel == "weibull" else "weibull",
            retention=None,
            priors=own.priors and _changed(own.priors, retention=None, half_life=None, delay=None),
        )
        for own in request.columns.all_channels
    ]
    return _with_channels(request, channels)


def _other_family(request: FitRequest) -> FitRequest:
    """It keeps the model's form, even one that it will refuse. Stated priors are lost."""
    model = request.model
    shared = {name: getattr(model, name) for name in ModelSettings.model_fields if name != "preset"}
    other: BayesModel | ForestModel
    if model.family == "forest":
        other = BayesModel(family="bayes", **shared | {"link": None})
    else:
        shared |= {"link": None} if model.is_count else {}
        other = ForestModel(family="forest", counts=model.is_count, holdout=0, **shared)
    channels = [
        Channel(
            **own.model_dump(include={"name", "spend", "frequency", "kernel"}),
            time_varying=own.time_varying or None,
        )
        for own in request.columns.all_channels
    ]
    return _with_channels(_changed(request, model=other), channels)


def _without_controls(
    request: FitRequest, panel: Panel, columns: list[str]
) -> tuple[FitRequest, Panel]:
    kept = [at for at, own in enumerate(panel.control_terms) if own.column not in columns]
    terms = tuple(panel.control_terms[at] for at in kept)
    if (model := request.model).family == "bayes":
        stated = model.priors.controls
        beliefs = {own.term: stated[own.term] for own in terms if own.term in stated}
        request = _with_model(request, priors=_changed(model.priors, controls=beliefs))
    controls = [name for name in request.columns.controls if name not in columns]
    request = _changed(request, columns=_changed(request.columns, controls=controls))
    return request, replace(panel, control_terms=terms, controls=panel.controls[:, kept])
