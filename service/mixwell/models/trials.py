"""Any trial of a forest search can be fitted again, as a plain request."""

import polars as pl

from mixwell.schemas.fits import FitRequest
from mixwell.schemas.forest import TreeSpace
from mixwell.schemas.problems import invalid


def retention_column(channel: str) -> str:
    """Where the `trials` table has a channel's adstock rate."""
    return f"retention_{channel}"


def trial_request(request: FitRequest, trials: pl.DataFrame, number: int) -> FitRequest:
    """A fit's resolved request, with every searched setting fixed as one of its trials had it."""
    if not 0 <= number < trials.height:
        message = f"There is no trial {number}. This search has 0 to {trials.height - 1}."
        raise invalid("unknown_trial", message, "trial")
    trial = trials.row(by_predicate=pl.col("trial") == number, named=True)
    channels = [
        channel.model_copy(update={"retention": trial[retention_column(channel.name)]})
        for channel in request.columns.all_channels
    ]
    settings = {name: trial[name] for name in TreeSpace.model_fields if name in trial}
    model = request.model.model_copy(update=settings | {"trials": 1, "time_budget": None})
    columns = request.columns.with_channels(channels)
    return request.model_copy(update={"model": model, "columns": columns})
