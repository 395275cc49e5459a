"""What the store hands out."""

from dataclasses import dataclass, field
from typing import Any

from mixwell.kinds import KINDS, Queue
from mixwell.schemas.jobs import Dataset, Job, Progress, State


@dataclass(frozen=True)
class DatasetRecord:
    id: str
    owner: str
    name: str | None
    hash: str
    """SHA-256 of the stored table."""
    description: dict[str, Any]
    truth: dict[str, Any] | None
    created_at: float
    idempotency_key: str | None = None
    request_hash: str | None = None
    """Of the request that came with that key."""
    labels: dict[str, str] = field(default_factory=dict)

    def shown(self) -> Dataset:
        own = {name: getattr(self, name) for name in ("id", "name", "labels", "created_at", "hash")}
        return Dataset(**own, **self.description)


@dataclass(frozen=True)
class JobRecord:
    id: str
    owner: str
    kind: str
    queue: Queue
    state: State
    request: dict[str, Any]
    """As it was sent."""
    resolved: dict[str, Any]
    idempotency_key: str | None
    attempt: int
    folder: str | None
    lease_until: float | None
    phase: str
    fraction: float
    error: dict[str, Any] | None
    outputs: list[str] | None
    """The paths within `folder` of a job that has succeeded."""
    created_at: float
    published_at: float
    started_at: float | None
    finished_at: float | None
    name: str | None
    labels: dict[str, str]
    verdict: str | None
    parent_id: str | None
    place: int
    """Among its parent's children, from 1. Zero if it has no parent."""
    awaited: int
    """How many of its children are unfinished."""

    def shown(self) -> Job:
        routes = ["events", "log"] + ["cancel"] * (self.finished_at is None)
        if self.outputs:
            routes += [own.removesuffix(".json") for own in self.outputs if own.endswith(".json")]
            routes += ["tables", "workbook"] + ["draws"] * ("draws.nc" in self.outputs)
            routes += ["report", "charts"] * bool(KINDS[self.kind].report)
        path = f"/v1/jobs/{self.id}"
        derived = {
            "request": self.resolved,
            "verdict": None if self.verdict == "unread" else self.verdict,
            "progress": Progress(phase=self.phase, fraction=self.fraction),
            "links": {"self": path} | {route: f"{path}/{route}" for route in routes},
        }
        return Job.model_validate(vars(self) | derived, extra="ignore")


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def job_folder(job_id: str) -> str:
    """Holds a folder for each attempt."""
    return f"jobs/{job_id}"
