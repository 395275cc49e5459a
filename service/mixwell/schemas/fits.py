"""A request for a fit."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from mixwell.schemas.base import Id, Name, Schema, Seed, Window
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.columns import Columns
from mixwell.schemas.forest import ForestModel
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem


class FitRequest(Named):
    dataset_id: Id
    where: dict[Name, str] | None = Field(None, max_length=10)
    """Only the rows in which these columns have these values, as for a split of a batch."""
    refresh_of: Id | None = None
    """An earlier fit of the same target and channels. The summary's `refresh` says what changed."""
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

    @property
    def is_count(self) -> bool:
        """Once resolved: whether the target is modelled as events."""
        return bool(self.model.is_count if self.model.family == "bayes" else self.model.counts)


class RefreshRequest(Named):
    """An earlier fit again, with its resolved settings, its name and its labels."""

    refresh_of: Id
    dataset_id: Id
    """The newer data, history included."""


def _form(request: Any) -> str:
    given = set(request) if isinstance(request, dict) else set()
    is_refresh = "refresh_of" in given and not given & {"columns", "model"}
    return "refresh" if is_refresh or isinstance(request, RefreshRequest) else "whole"


FitSubmission = Annotated[
    Annotated[FitRequest, Tag("whole")] | Annotated[RefreshRequest, Tag("refresh")],
    Discriminator(_form),
]


class FitCheck(Schema):
    request: FitRequest
    """The request with every default resolved."""
    warnings: list[Problem]
