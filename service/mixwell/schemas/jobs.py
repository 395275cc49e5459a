"""Jobs, and the other things that only the HTTP service has."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from pydantic import Field

from mixwell.kinds import KINDS
from mixwell.schemas.base import Schema
from mixwell.schemas.datasets import Description
from mixwell.schemas.problems import Problem

Item = TypeVar("Item")

if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[*KINDS]
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Format = Literal["json", "csv", "parquet"]

ACTIVE: tuple[State, ...] = ("queued", "running")


class Dataset(Description):
    id: str
    name: str | None
    created_at: datetime
    hash: str
    """SHA-256 of the stored table, which a result's provenance repeats."""


class Progress(Schema):
    phase: str
    fraction: float
    """The part of the whole job that is done, from 0 to 1."""


class JobError(Schema):
    code: str
    """`invalid_input`, `work_failed`, `toolchain`, `out_of_memory`, `timed_out`, `interrupted`,
    `storage` or `internal`."""
    message: str
    problems: list[Problem] = Field([])


class Job(Schema):
    id: str
    kind: KindName
    state: State
    attempt: int
    """How often the job has been started. A restart for a worker's shutdown does not count."""
    progress: Progress
    error: JobError | None
    """Why it failed."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    request: dict[str, Any]
    """What was asked for, with every default resolved."""
    links: dict[str, str]
    """The paths of what there is to fetch. Results appear once the job has succeeded."""

    @property
    def has_ended(self) -> bool:
        return self.state not in ACTIVE


class LogEntry(Schema):
    time: datetime
    message: str


class JobLog(Schema):
    entries: list[LogEntry]


class TableLink(Schema):
    name: str
    url: str


class Tables(Schema):
    tables: list[TableLink]


class Page(Schema, Generic[Item]):
    """Part of a list, newest first."""

    items: list[Item]
    next_cursor: str | None
    """Send it as `cursor` for the next page. Null on the last."""


class ProblemDocument(Schema):
    """An error, as RFC 9457 has it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    problems: list[Problem]
    """Everything that is wrong with the request."""


class Liveness(Schema):
    status: Literal["ok"] = "ok"


class Readiness(Schema):
    """Whether each part of the service answers."""

    database: bool
    blobs: bool
    broker: bool
    workers: bool
