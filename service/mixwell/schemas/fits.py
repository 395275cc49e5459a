"""A request for a fit."""

from pydantic import Field

from mixwell.schemas.base import Id, Schema, Seed, Window
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.columns import Columns
from mixwell.schemas.forest import ForestModel
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem


class FitRequest(Named):
    dataset_id: Id
    columns: Columns
    group_spellings: dict[str, str] | None = None
    """Labels of `columns.group`, each with the one that it means. By default, those that differ
    only in case, spacing or a final stop mean the commonest of them. `{}` keeps them apart."""
    model: BayesModel | ForestModel = Field(discriminator="family")
    window: Window | None = None
    """Bounds contributions, shares and ROI."""
    interval: float = Field(0.9, ge=0.5, le=0.99)
    """The level of every interval."""
    currency: str | None = Field(None, min_length=1, max_length=8)
    """What spend is in, as reports should write it: `$`, `€` or `CHF`."""
    break_even: float | None = Field(None, gt=0, le=1e15)
    """The ROI at which a channel pays for itself, for reports: 2.5 for revenue at a 40% margin.
    By default 1 where the target seems to be money."""
    seed: Seed = 1
    """The same request and seed give the same numbers."""


class FitCheck(Schema):
    request: FitRequest
    """The request with every default resolved."""
    warnings: list[Problem]
