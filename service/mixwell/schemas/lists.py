"""Which jobs or datasets to list, or to delete."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from mixwell.schemas.base import Schema
from mixwell.schemas.jobs import KindName, State
from mixwell.schemas.names import MOST_LABELS, Title
from mixwell.schemas.results import Verdict

ID_PATTERN = "^[0-9a-f]{28}$"
StoredId = Annotated[str, Field(pattern=ID_PATTERN)]


class Filter(Schema):
    """Everything that is given must hold."""

    name: Title | None = None
    """Only those whose name holds this text, in either case."""
    label: list[Annotated[str, Field(pattern=r"^[^=\x00]{1,64}(=[^\x00]{0,200})?$")]] = Field(
        [], max_length=MOST_LABELS
    )
    """`key=value`, or `key` for any value. It may repeat."""
    created_after: datetime | None = None
    """Made at or after this date or time, which is in UTC unless it says otherwise."""
    created_before: datetime | None = None
    """Made before this date or time."""


class JobFilter(Filter):
    state: State | None = None
    """Only jobs in this state."""
    kind: KindName | None = None
    """Only jobs of this kind."""
    verdict: Verdict | None = None
    """Only fits and batches with this health verdict."""
    dataset_id: StoredId | None = None
    """Only jobs that read this dataset, or a fit of it."""
    parent_id: StoredId | None = None
    """The children of this job, such as a batch's fits. Without it, children are left out."""


class Paging(Schema):
    limit: int = Field(50, ge=1, le=500)
    """The most items on a page."""
    cursor: StoredId | None = None
    """The `next_cursor` of the page before."""


class Rehearsal(Schema):
    dry_run: bool = False
    """Say what would be deleted, and delete nothing."""


class Deletion(Schema):
    dry_run: bool
    deleted: list[str]
    """Ids, newest first."""
    kept: dict[str, str]
    """Why each of the others that matched cannot be deleted, by its id."""
