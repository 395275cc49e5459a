"""How much memory a fit will take, estimated before any is spent."""

import polars as pl

from mixwell.ingest.findings import counted
from mixwell.ingest.limits import Limits
from mixwell.ingest.names import cells_of
from mixwell.panel.controls import MAX_LEVELS
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import invalid


def check_size(table: pl.DataFrame, request: FitRequest, limits: Limits) -> None:
    if (channels := len(request.columns.all_channels)) > limits.channels:
        message = f"The fit has {channels} channels, and the limit is {limits.channels}."
        raise invalid("too_many_channels", message, "columns.channels")
    if (terms := _control_terms(table, request)) > limits.control_terms:
        message = (
            f"The controls make {terms:,} terms, one for each number or further category, and the "
            f"limit is {limits.control_terms:,}. Merge rare categories, or leave controls out."
        )
        raise invalid("too_many_control_terms", message, "columns.controls")
    if (needed := estimated_bytes(table, request)) > limits.model_bytes:
        message = (
            f"This model of {counted(table.height, 'row')} would need about {needed / 1e6:,.0f} "
            f"MB, and the limit is {limits.model_bytes / 1e6:,.0f} MB. Use fewer rows, channels, "
            "controls, lags or chains."
        )
        raise invalid("model_too_large", message, "model")


def _control_terms(table: pl.DataFrame, request: FitRequest) -> int:
    """A text with too many categories is an error of its own, and counts as one term here."""
    schema, controls = table.schema, request.columns.controls
    texts = {name for name in controls if schema.get(name) == pl.String}
    levels = (cells_of(table, name).n_unique() for name in texts)
    return len(set(controls) - texts) + sum(n - 1 if n <= MAX_LEVELS else 1 for n in levels)


def _moving_terms(table: pl.DataFrame, request: FitRequest) -> int:
    """About how many columns the moving baseline of amounts has."""
    group = request.columns.group
    groups = cells_of(table, group).n_unique() if group and group in table else 1
    return 150 + 2 * min(table.height // groups, 220)


def estimated_bytes(table: pl.DataFrame, request: FitRequest) -> int:
    """What grows with the data. A default that is still open counts as its smallest."""
    columns, model = request.columns, request.model
    channels = len(columns.all_channels)
    baseline = 10 + _control_terms(table, request) + 2 * (model.seasons or 0)
    if model.family == "forest":
        moving = _moving_terms(table, request) * (model.counts is False and not model.preset)
        return 8 * table.height * (baseline + 2 * channels + moving) * 10
    if model.likelihood and not model.is_count:
        return 8 * table.height * (baseline + 30 * channels + _moving_terms(table, request)) * 6
    # Python holds about two copies of the lagged matrix, and so does each chain.
    matrix = table.height * (baseline + channels * (model.max_lag or 1))
    groups = (
        cells_of(table, columns.group).n_unique() if columns.group and columns.group in table else 1
    )
    draws = model.chains * (model.draws or 0) * groups * (1 + channels * model.random_slopes)
    return 8 * (matrix * 2 * (1 + model.chains) + draws * 4)
