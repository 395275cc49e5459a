"""What owners call their jobs and datasets."""

from operator import not_
from typing import Annotated, Any, Self

from pydantic import Field

from mixwell.schemas.base import Schema

MOST_LABELS = 32
# PostgreSQL's text cannot hold a NUL.
Title = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
LabelKey = Annotated[str, Field(pattern=r"^[^=\x00]{1,64}$")]
LabelValue = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
Labels = Annotated[dict[LabelKey, LabelValue], Field(max_length=MOST_LABELS)]


class Named(Schema):
    """What every request for a job or a dataset has. They change no result."""

    name: Title | None = Field(None, exclude_if=not_)
    labels: Labels = Field({}, exclude_if=not_)
    """Text to text, by which lists can be filtered. A key has up to 64 characters, and no `=`."""

    def unnamed(self) -> Self:
        return self.model_copy(update={"name": None, "labels": {}})

    def inheriting(self, earlier: Any) -> dict[str, object]:
        """These, over those of a job that is repeated."""
        return {"name": self.name or earlier.name, "labels": earlier.labels | self.labels}


class Renaming(Schema):
    """What is left out stays as it is, and null removes."""

    name: Title | None = None
    labels: dict[LabelKey, LabelValue | None] | None = {}
    """These are added to the labels that there are."""
