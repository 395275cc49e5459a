"""What a request starts from: datasets, fits and other results, for the API and workers alike."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import polars as pl

from mixwell.ingest.limits import Limits
from mixwell.models.preparation import fitted_panel
from mixwell.panel.panel import Panel
from mixwell.panel.storage import PANEL_FILE, FittedData
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.jobs import Job
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem, invalid
from mixwell.schemas.results import FitSummary


class StoredResult(Protocol):
    """What a job that has succeeded left behind."""

    @property
    def kind(self) -> str: ...

    def has(self, file: str) -> bool: ...

    def file(self, name: str) -> bytes: ...

    def document(self, name: str) -> bytes: ...

    def table(self, name: str) -> pl.DataFrame: ...


class Reader(Protocol):
    """One owner's part of the store. It raises for an id that the owner may not see."""

    def table(self, dataset_id: str) -> pl.DataFrame: ...

    def result(self, job_id: str) -> StoredResult: ...

    def job(self, job_id: str) -> Job: ...

    def children(self, job_id: str) -> list[Job]: ...


@dataclass(frozen=True)
class Child[Request: Named]:
    """A job that runs before its parent, whose check lists it among its `children`."""

    kind: str
    name: str
    request: Request
    """Resolved."""
    problems: list[Problem] = field(default_factory=list)
    """With any, it fails at once and alone."""


@dataclass(frozen=True)
class StoredFit:
    summary: FitSummary
    outputs: StoredResult
    _table: Callable[[str], pl.DataFrame]

    @property
    def request(self) -> FitRequest:
        """Resolved, as it was fitted."""
        return self.summary.request

    @property
    def panel(self) -> Panel:
        return self.data.panel

    @cached_property
    def data(self) -> FittedData:
        if self.outputs.has(PANEL_FILE):
            return FittedData.from_bytes(self.outputs.file(PANEL_FILE))
        # Format 1 kept no panel.
        table = self._table(self.request.dataset_id)
        return FittedData.of(fitted_panel(table, self.request), table)


class Sources:
    """Notes the ids that it reads, in order, so that those are kept until the job has ended."""

    def __init__(self, reader: Reader, limits: Limits | None = None) -> None:
        self._reader = reader
        self.limits = limits
        """None in a worker, which does not judge again what has been accepted."""
        self.dataset_ids: list[str] = []
        self.job_ids: list[str] = []

    def table(self, dataset_id: str) -> pl.DataFrame:
        _note(self.dataset_ids, dataset_id)
        return self._reader.table(dataset_id)

    def result(self, job_id: str, kind: str, field: str) -> StoredResult:
        """`field` is the part of the request that holds the id."""
        found = self._reader.result(job_id)
        self._accept(job_id, found.kind, kind, field)
        return found

    def job(self, job_id: str, kind: str, field: str) -> Job:
        """In any state."""
        found = self._reader.job(job_id)
        self._accept(job_id, found.kind, kind, field)
        return found

    def children(self, job_id: str) -> list[Job]:
        """In the order in which its check listed them."""
        return self._reader.children(job_id)

    def fit(self, fit_id: str, field: str = "fit_id") -> StoredFit:
        """Its dataset counts as read."""
        found = self.predecessor(fit_id, field)
        _note(self.dataset_ids, found.request.dataset_id)
        return found

    def predecessor(self, fit_id: str, field: str = "refresh_of") -> StoredFit:
        """A fit whose dataset is not what the request is about."""
        found = self.result(fit_id, "fit", field)
        summary = FitSummary.model_validate_json(found.document("summary"))
        return StoredFit(summary, found, self._reader.table)

    def _accept(self, job_id: str, kind: str, wanted: str, field: str) -> None:
        if kind != wanted:
            message = f"`{field}` takes the id of a job of kind `{wanted}`, not `{kind}`."
            raise invalid("wrong_kind", message, field)
        _note(self.job_ids, job_id)


def _note(ids: list[str], id: str) -> None:
    if id not in ids:
        ids.append(id)
