"""What a request starts from: datasets, fits and other results, for the API and workers alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import polars as pl

from mixwell.ingest.limits import Limits
from mixwell.models.preparation import fitted_panel
from mixwell.panel.panel import Panel
from mixwell.panel.storage import PANEL_FILE, FittedData
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import invalid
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
        if found.kind != kind:
            message = f"`{field}` takes the id of a job of kind `{kind}`, not `{found.kind}`."
            raise invalid("wrong_kind", message, field)
        _note(self.job_ids, job_id)
        return found

    def fit(self, fit_id: str, field: str = "fit_id") -> StoredFit:
        """Its dataset counts as read."""
        found = self.result(fit_id, "fit", field)
        summary = FitSummary.model_validate_json(found.document("summary"))
        _note(self.dataset_ids, summary.request.dataset_id)
        return StoredFit(summary, found, self.table)


def _note(ids: list[str], id: str) -> None:
    if id not in ids:
        ids.append(id)
