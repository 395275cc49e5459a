"""One fit for each value of a column."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Tag, model_validator

from mixwell.schemas.base import Estimate, Id, Name, Schema
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.jobs import State
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem
from mixwell.schemas.refresh import Scored
from mixwell.schemas.results import Health, Summary, Verdict


class _Sequel(Named):
    refresh_of: Id | None = None
    """An earlier batch. Each split that it fitted is refreshed, and any other is fitted anew."""
    rerun_of: Id | None = None
    """An earlier batch that has ended. Its splits that succeeded are kept, and the rest fitted."""


class BatchRequest(_Sequel):
    split_by: Name
    """Each value of this column gets a fit of its own rows."""
    fit: FitRequest
    """Its defaults are resolved for each split alone."""


class BatchRepeat(_Sequel):
    """An earlier batch again, with its settings, name and labels."""

    dataset_id: Id | None = None
    """The newer or corrected data. For a rerun, the same as before by default."""

    @model_validator(mode="after")
    def _repeats_one(self) -> Self:
        if bool(self.refresh_of) == bool(self.rerun_of):
            raise ValueError("Give either `refresh_of` or `rerun_of`.")
        if self.refresh_of and not self.dataset_id:
            raise ValueError("A refresh needs the `dataset_id` of the newer data.")
        return self


def _form(request: Any) -> str:
    given = set(request) if isinstance(request, dict) else set()
    is_repeat = given & {"refresh_of", "rerun_of"} and not given & {"split_by", "fit"}
    return "repeat" if is_repeat or isinstance(request, BatchRepeat) else "whole"


BatchSubmission = Annotated[
    Annotated[BatchRequest, Tag("whole")] | Annotated[BatchRepeat, Tag("repeat")],
    Discriminator(_form),
]


class Split(Scored):
    split: str
    id: str
    """Of its fit, which is a job like any other."""
    state: State
    verdict: Verdict | None
    error: str | None
    """Why it has no result."""
    concerns: list[str] = []
    """The names of the health checks that it did not pass."""
    spend: float | None = None
    contribution: Estimate | None = None
    """Of all its paid channels together."""
    roi: Estimate | None = None
    restated: list[str] = []
    """Columns whose history has changed."""
    surprises: list[str] = []
    """Channels whose new estimate lies outside the old interval."""


class BatchChannel(Schema):
    """One channel in the splits that use it, less those whose verdict is `fail`."""

    channel: str
    splits: int
    spend: float | None
    contribution: float
    """The sum of the splits' means. They share their priors, so their errors do not cancel."""
    roi: float | None
    clearly_positive: int
    """Splits in which its interval lies above zero."""
    assumed: int
    """Splits in which its estimate is more the prior's than the data's."""


class BatchSummary(Summary):
    kind: Literal["batch"] = "batch"
    request: BatchRequest
    warnings: list[Problem] = []
    health: Health
    fits: list[Split]
    channels: list[BatchChannel]
