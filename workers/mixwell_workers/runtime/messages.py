"""What a supervisor and its child say to each other."""

from dataclasses import dataclass
from pathlib import Path

from mixwell import kinds
from mixwell.schemas.jobs import JobError
from mixwell.store.records import DatasetRecord, JobRecord

KINDS = tuple(kinds.KINDS)
"""A child is asked for by its kind's place here."""


def module_of(kind: str) -> str:
    return f"mixwell_workers.jobs.{kind}"


@dataclass(frozen=True)
class Order:
    job: JobRecord
    folder: Path
    cores: int


@dataclass(frozen=True)
class Started:
    pid: int
    """Also the id of the child's process group."""


@dataclass(frozen=True)
class Progressed:
    phase: str
    fraction: float


@dataclass(frozen=True)
class Done:
    outputs: list[str]
    datasets: list[DatasetRecord]
    verdict: str | None


@dataclass(frozen=True)
class Failed:
    error: JobError
    retry: bool = False
    cause: str | None = None
    """For the operator's log alone."""


def failed(code: str, message: str, retry: bool = False, cause: str | None = None) -> Failed:
    return Failed(JobError(code=code, message=message), retry, cause)
