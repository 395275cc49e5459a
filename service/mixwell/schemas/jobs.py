"""Jobs, and the other things that only the HTTP service has."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from mixwell.kinds import KINDS
from mixwell.schemas.base import Schema
from mixwell.schemas.datasets import Description
from mixwell.schemas.problems import InvalidInputError, Problem
from mixwell.schemas.results import Verdict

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
    labels: dict[str, str] = {}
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

    @classmethod
    def of(cls, error: InvalidInputError) -> Self:
        return cls(code="invalid_input", message=str(error), problems=error.problems)


class BriefJob(Schema):
    id: str
    kind: KindName
    name: str | None = None
    labels: dict[str, str] = {}
    parent_id: str | None = None
    """The batch, comparison or audit that it is part of."""
    state: State
    verdict: Verdict | None = None
    """The health verdict of a fit or a batch that has succeeded."""
    attempt: int
    """How often the job has been started. A restart for a worker's shutdown does not count."""
    progress: Progress
    error: JobError | None
    """Why it failed."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    links: dict[str, str]
    """The paths of what there is to fetch. Results appear once the job has succeeded."""

    @property
    def has_ended(self) -> bool:
        return self.state not in ACTIVE

    @property
    def why_no_result(self) -> str:
        return self.error.message if self.error else f"It was {self.state}."


class Job(BriefJob):
    request: dict[str, Any]
    """What was asked for, with every default resolved."""


class Event(Schema):
    """A change of a job's state, as the event stream and webhooks have it."""

    id: int
    """Each of an owner's events has a larger one than the last."""
    type: str
    """`job.` and the new state, such as `job.succeeded`."""
    timestamp: datetime
    data: BriefJob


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


class Page[Item](Schema):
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
