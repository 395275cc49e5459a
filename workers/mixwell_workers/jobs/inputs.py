"""A job's way to the store, within what its owner may see."""

from dataclasses import dataclass

import polars as pl

from mixwell.ingest.description import describe
from mixwell.planning.sources import Sources, StoredFit
from mixwell.schemas.jobs import Job
from mixwell.schemas.truth import Truth
from mixwell.store import Store, datasets
from mixwell.store.holdings import Holdings
from mixwell.store.records import DatasetRecord


@dataclass(frozen=True)
class StoredDataset:
    table: pl.DataFrame
    truth: Truth | None


class Inputs(Sources):
    def __init__(self, store: Store, owner: str, job_id: str) -> None:
        super().__init__(Holdings(store, owner))
        self._store = store
        self._owner = owner
        self._job_id = job_id
        self.added: list[DatasetRecord] = []
        self.data_hash: str | None = None
        """Of the first dataset that was read, or else added."""

    def dataset(self, dataset_id: str) -> StoredDataset:
        truth = datasets.get(self._store, self._owner, dataset_id).truth
        return StoredDataset(self.table(dataset_id), Truth.model_validate(truth) if truth else None)

    def own_children(self) -> list[Job]:
        """All have ended."""
        return self.children(self._job_id)

    def table(self, dataset_id: str) -> pl.DataFrame:
        self._note_hash(dataset_id)
        return super().table(dataset_id)

    def fit(self, fit_id: str, field: str = "fit_id") -> StoredFit:
        found = super().fit(fit_id, field)
        self._note_hash(found.request.dataset_id)
        return found

    def _note_hash(self, dataset_id: str) -> None:
        """Now, so that a job can finish while the database is down."""
        self.data_hash = self.data_hash or datasets.get(self._store, self._owner, dataset_id).hash

    def add_dataset(self, name: str, table: pl.DataFrame, truth: Truth | None = None) -> str:
        """The id of a new dataset, which comes to exist only if the job succeeds."""
        record = datasets.stage(self._store, self._owner, name, table, describe(table), truth)
        self.added.append(record)
        self.data_hash = self.data_hash or record.hash
        return record.id
