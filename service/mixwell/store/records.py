"""What the store hands out."""

from dataclasses import dataclass
from typing import Any

from mixwell.kinds import Queue
from mixwell.schemas.jobs import State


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


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def job_folder(job_id: str) -> str:
    """Holds a folder for each attempt."""
    return f"jobs/{job_id}"
