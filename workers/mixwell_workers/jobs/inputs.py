"""A job's way to the store, within what its owner may see."""

from dataclasses import dataclass

import polars as pl

from mixwell.api.holdings import Holdings
from mixwell.ingest.description import describe
from mixwell.planning.sources import Sources
from mixwell.schemas.jobs import Job
from mixwell.schemas.truth import Truth
from mixwell.store import Store, datasets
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

    def dataset(self, dataset_id: str) -> StoredDataset:
        truth = datasets.get(self._store, self._owner, dataset_id).truth
        return StoredDataset(self.table(dataset_id), Truth.model_validate(truth) if truth else None)

    def own_children(self) -> list[Job]:
        """All have ended."""
        return self.children(self._job_id)

    @property
    def data_hash(self) -> str | None:
        """Of the first dataset that was read, or else added."""
        read = [datasets.get(self._store, self._owner, id) for id in self.dataset_ids[:1]]
        return next((record.hash for record in read + self.added), None)

    def add_dataset(self, name: str, table: pl.DataFrame, truth: Truth | None = None) -> str:
        """The id of a new dataset, which comes to exist only if the job succeeds."""
        record = datasets.stage(self._store, self._owner, name, table, describe(table), truth)
        self.added.append(record)
        return record.id
