"""The forest family's defaults, and the article's own search as a preset."""

from collections.abc import Iterator

import numpy as np

from mixwell.ingest.findings import counted
from mixwell.models.baseline import (
    LARGEST_COUNT,
    baseline_problems,
    channel_field,
    filled,
    is_count,
    most_seasons,
    resolve_baseline,
)
from mixwell.models.kernels import KERNELS
from mixwell.panel.panel import Ints, Panel
from mixwell.schemas.base import settled
from mixwell.schemas.columns import Channel
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.forest import ForestModel, TreeSpace
from mixwell.schemas.problems import InvalidInputError, Problem

TRIALS, PUBLISHED_TRIALS = 200, 2_000
FOLDS, PUBLISHED_FOLDS = 4, 3
PROPHET_SEASONS = 10
BAYES_ONLY = ("saturation", "free_slope", "normalise", "priors", "time_varying", "frequency")


def resolve_forest(request: FitRequest, model: ForestModel, panel: Panel) -> FitRequest:
    model = filled(model, counts=not model.preset and is_count(panel))
    if model.preset:
        model = _with_published_baseline(model, panel)
    model = resolve_baseline(model, panel, settled(model.counts))
    model = _with_folds(_with_tree_space(model, int(panel.observed.sum())), panel)
    channels = [_resolve_channel(own, model, panel) for own in request.columns.all_channels]
    settings = [getattr(model, name) for name in TreeSpace.model_fields]
    settings += [channel.retention for channel in channels]
    if any(isinstance(setting, tuple) and setting[0] != setting[1] for setting in settings):
        model = filled(model, trials=PUBLISHED_TRIALS if model.preset else TRIALS)
    else:
        model = model.model_copy(update={"trials": 1})
    found = [
        *_in_model(model, panel),
        *_in_channels(channels, model, panel),
        *_in_window(request, panel),
    ]
    problems = [Problem(code="invalid_setting", message=text, field=field) for field, text in found]
    if problems := baseline_problems(model, panel) + problems + _too_little_data(model, panel):
        raise InvalidInputError(problems)
    columns = request.columns.with_channels(channels)
    return request.model_copy(update={"model": model, "columns": columns})


def least_training_periods(panel: Panel) -> int:
    """The fewest periods with a target that a forest can learn from."""
    rows_by_period = np.cumsum(_rows_by_period(panel))
    spare = rows_by_period - (len(np.unique(panel.group[panel.observed])) - 1)
    lacking = 10 + len(panel.channels) - spare
    if lacking[-1] <= 0:
        return max(int(np.argmax(lacking <= 0)) + 1, 2)
    return len(spare) + int(np.ceil(lacking[-1] * len(spare) / rows_by_period[-1]))


def _rows_by_period(panel: Panel) -> Ints:
    return np.unique(panel.period[panel.observed], return_counts=True)[1]


def _resolve_channel(channel: Channel, model: ForestModel, panel: Panel) -> Channel:
    """Counts can peak late, as in the Bayesian family. A stated rate is read as a geometric one."""
    lasts = settled(model.max_lag) > 1
    can_peak_late = model.counts and lasts and not model.preset and channel.retention is None
    channel = filled(channel, kernel="delayed" if can_peak_late else "geometric")
    usual = KERNELS[settled(channel.kernel)].searched(panel.frequency)
    return filled(channel, retention=usual if lasts else 0.0)


def _with_published_baseline(model: ForestModel, panel: Panel) -> ForestModel:
    """Prophet's own defaults, and an adstock that never ends."""
    seasons = min(PROPHET_SEASONS, most_seasons(panel))
    return filled(model, trend=True, seasons=seasons, max_lag=min(panel.longest_group, 400))


def _with_tree_space(model: ForestModel, rows: int) -> ForestModel:
    model = filled(model, estimator="random_forest" if model.preset else "extra_trees")
    boosted = model.estimator == "lightgbm"
    if model.preset:
        model = filled(
            model,
            n_estimators=(5, 100),
            max_depth=(4, 7),
            min_samples_leaf=(1, 20),
            bootstrap=(False, True),
            max_features=1.0,
        )
        if not boosted:
            model = filled(model, min_samples_split=(2, 20), ccp_alpha=(0.0, 0.3))
    # Trees grown on many rows differ less from each other, so fewer will do.
    model = filled(
        model,
        n_estimators=24 if boosted else min(max(32_000 // rows, 4), 16),
        max_depth=(2, 4) if boosted else (4, 7),
        min_samples_leaf=(2, min(max(rows // 24, 3), 100)),
        bootstrap=model.estimator != "extra_trees",
        max_features=(0.5, 1.0),
    )
    if boosted:
        return filled(model, learning_rate=(0.03, 0.3))
    return filled(model, min_samples_split=2, ccp_alpha=0.0)


def _with_folds(model: ForestModel, panel: Panel) -> ForestModel:
    """Each test, and the holdout, has about a tenth of the rows."""
    rows = _rows_by_period(panel)
    tenth = int(np.sum(np.cumsum(rows[::-1]) <= rows.sum() / 10))
    size = max(min(tenth, len(rows) // 8), 1)
    model = filled(model, holdout=0 if model.preset else size, test_size=size)
    spare = len(rows) - least_training_periods(panel) - settled(model.holdout)
    most = PUBLISHED_FOLDS if model.preset else FOLDS
    return filled(model, folds=min(max(spare // settled(model.test_size), 1), most))


def _too_little_data(model: ForestModel, panel: Panel) -> list[Problem]:
    periods, training = len(_rows_by_period(panel)), least_training_periods(panel)
    folds, size, holdout = settled(model.folds), settled(model.test_size), settled(model.holdout)
    needed = training + folds * size + holdout
    if periods >= needed:
        return []
    can_shrink = folds > 1 or size > 1 or holdout > 1
    message = (
        f"The data has {counted(periods, 'period')} with a target, and this search needs "
        f"{needed:,}: {training:,} to learn from, {counted(folds, 'fold')} of {size:,} to test on, "
        f"and {holdout:,} to hold out. Add data, or "
        + ("lower `folds`, `test_size` or `holdout`." if can_shrink else "use the `bayes` family.")
    )
    return [Problem(code="too_little_data", message=message, field="dataset_id")]


def _in_model(model: ForestModel, panel: Panel) -> Iterator[tuple[str, str]]:
    boosted = model.estimator == "lightgbm"
    for name in ("min_samples_split", "ccp_alpha") if boosted else ("learning_rate",):
        if getattr(model, name) is not None:
            yield f"model.{name}", f"`{name}` is not a setting of `{model.estimator}`."
    if model.preset and model.tree_weight is not None:
        yield "model.tree_weight", "The preset has no smooth stage, so it takes no `tree_weight`."
    if model.preset and model.lift_tests:
        yield "model.lift_tests", "The preset has no smooth stage for lift tests to calibrate."
    if model.link == "log":
        yield "model.link", "A log link is a setting of the `bayes` family."
    if "rssd" in model.objectives and np.count_nonzero(panel.spend.any(axis=0)) < 2:
        yield "model.objectives", "`rssd` compares shares, so it needs two channels with spend."
    if model.counts and (panel.target[panel.observed] < 0).any():
        yield "model.counts", "The target is negative in some rows, so it cannot be a count."
    if model.counts and (panel.target > LARGEST_COUNT).any():
        yield "model.counts", "The target is too large for a count in some rows."


def _in_channels(
    channels: list[Channel], model: ForestModel, panel: Panel
) -> Iterator[tuple[str, str]]:
    for index, channel in enumerate(channels):
        field = channel_field(index, panel)
        for name in BAYES_ONLY:
            if getattr(channel, name) is not None:
                yield field, f"`{channel.name}`: `{name}` is a setting of the `bayes` family."
        if model.preset and channel.kernel != "geometric":
            yield field, f"`{channel.name}`: the preset's adstock is geometric."
        # A narrower peak falls between two lags, where no search for the delay can find it.
        is_late = KERNELS[settled(channel.kernel)].peaks_late and settled(model.max_lag) > 1
        if is_late and np.max(settled(channel.retention)) < 0.1:
            yield (
                field,
                f"`{channel.name}`: a kernel that peaks late needs a `retention` of 0.1 or more.",
            )
        if isinstance(channel.retention, tuple) and channel.retention[0] > channel.retention[1]:
            yield field, f"`{channel.name}`: a range of `retention` must give its lower end first."


def _in_window(request: FitRequest, panel: Panel) -> Iterator[tuple[str, str]]:
    inside = panel.rows_in(request.window) & panel.observed
    if not inside.any():
        yield "window", "The window holds no row with a target."
    elif request.model.preset:
        periods = len(
            np.unique(panel.period[panel.observed & (panel.time <= panel.time[inside].max())])
        )
        if periods < (least := least_training_periods(panel)) <= len(_rows_by_period(panel)):
            yield (
                "window.end",
                f"The preset learns from the periods up to the window's end. There are {periods}, "
                f"and it needs {least}.",
            )
