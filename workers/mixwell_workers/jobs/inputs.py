"""A job's way to the store, within what its owner may see."""

from dataclasses import dataclass

import polars as pl

from mixwell.ingest.description import describe
from mixwell.schemas.results import FitSummary
from mixwell.schemas.truth import Truth
from mixwell.store import Store, datasets, outputs
from mixwell.store.outputs import Outputs
from mixwell.store.records import DatasetRecord


@dataclass(frozen=True)
class StoredDataset:
    table: pl.DataFrame
    truth: Truth | None


@dataclass(frozen=True)
class StoredFit:
    summary: FitSummary
    """Its `request` is resolved, and names the fit's dataset."""
    outputs: Outputs
    """`outputs.file("model.npz")`, `outputs.table(name)`, `outputs.document(name)`."""


class Inputs:
    def __init__(self, store: Store, owner: str) -> None:
        self._store = store
        self._owner = owner
        self.loaded: list[DatasetRecord] = []
        self.added: list[DatasetRecord] = []

    def dataset(self, dataset_id: str) -> StoredDataset:
        """The first one that a job loads gives the `data_hash` of its provenance."""
        record = datasets.get(self._store, self._owner, dataset_id)
        self.loaded.append(record)
        truth = Truth.model_validate(record.truth) if record.truth else None
        return StoredDataset(datasets.table(self._store, record), truth)

    def outputs(self, job_id: str) -> Outputs:
        """Of a job of any kind that has succeeded."""
        return outputs.of(self._store, self._owner, job_id)

    def fit(self, fit_id: str) -> StoredFit:
        found = self.outputs(fit_id)
        return StoredFit(FitSummary.model_validate_json(found.document("summary")), found)

    def add_dataset(self, name: str, table: pl.DataFrame, truth: Truth | None = None) -> str:
        """The id of a new dataset, which comes to exist only if the job succeeds."""
        record = datasets.stage(self._store, self._owner, name, table, describe(table), truth)
        self.added.append(record)
        return record.id
