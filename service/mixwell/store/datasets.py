"""Datasets: a row that describes each, and its table as Parquet. They never change."""

import hashlib
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel
lazy import polars as pl

from mixwell.parquet import from_parquet, to_parquet
from mixwell.schemas.lists import Filter
from mixwell.schemas.truth import Truth
from mixwell.store import Store, catalogue, rows, trash
from mixwell.store.errors import KeyReusedError
from mixwell.store.records import DatasetRecord, dataset_folder
from mixwell.store.tables import datasets


@dataclass(frozen=True)
class Claim:
    """An idempotency key, and a hash of the request that came with it."""

    key: str
    request_hash: str


@dataclass(frozen=True)
class NewDataset:
    name: str | None
    parquet: bytes | Path
    description: dict[str, Any]
    truth: dict[str, Any] | None = None
    claim: Claim | None = None
    labels: dict[str, str] = field(default_factory=dict)


def stage(
    store: Store,
    owner: str,
    name: str | None,
    table: pl.DataFrame,
    description: BaseModel,
    truth: Truth | None = None,
) -> DatasetRecord:
    """Write the table. Nobody can see the dataset until `commit`."""
    known = truth.model_dump(mode="json") if truth else None
    return _stage(
        store,
        owner,
        NewDataset(name, to_parquet(table), description.model_dump(mode="json"), known),
    )


def _stage(store: Store, owner: str, new: NewDataset) -> DatasetRecord:
    with new.parquet.open("rb") if isinstance(new.parquet, Path) else BytesIO(new.parquet) as file:
        digest = hashlib.file_digest(file, "sha256")
    dataset = DatasetRecord(
        id=rows.new_id(),
        owner=owner,
        name=new.name,
        labels=new.labels,
        hash=digest.hexdigest(),
        description=new.description,
        truth=new.truth,
        created_at=0,
        idempotency_key=new.claim.key if new.claim else None,
        request_hash=new.claim.request_hash if new.claim else None,
    )
    with store.database.write() as connection:
        trash.reserve(store, connection, dataset_folder(dataset.id))
    try:
        store.blobs.put(_path(dataset), new.parquet)
    except Exception:
        trash.discard(store, dataset_folder(dataset.id))
        raise
    return dataset


def commit(store: Store, connection: sa.Connection, dataset: DatasetRecord) -> DatasetRecord:
    trash.keep(store, connection, dataset_folder(dataset.id))
    insert = datasets.insert().values(vars(dataset) | {"created_at": store.database.now})
    connection.execute(insert)
    return DatasetRecord(**rows.owned(connection, datasets, dataset.owner, dataset.id)._mapping)


def create(store: Store, owner: str, new: NewDataset) -> DatasetRecord:
    """The new dataset, or an earlier one with the same claim."""
    dataset = _stage(store, owner, new)
    try:
        with store.database.write(lock=owner) as connection:
            if not (earlier := _with_key(connection, owner, new.claim)):
                return commit(store, connection, dataset)
    except KeyReusedError:
        trash.discard(store, dataset_folder(dataset.id))
        raise
    trash.discard(store, dataset_folder(dataset.id))
    return earlier


def with_key(store: Store, owner: str, claim: Claim | None) -> DatasetRecord | None:
    with store.database.read() as connection:
        return _with_key(connection, owner, claim)


def _with_key(connection: sa.Connection, owner: str, claim: Claim | None) -> DatasetRecord | None:
    if claim is None:
        return None
    query = datasets.select().filter_by(owner=owner, idempotency_key=claim.key)
    if not (row := connection.execute(query).first()):
        return None
    if row.request_hash != claim.request_hash:
        raise KeyReusedError(
            f"This Idempotency-Key made dataset `{row.id}` from other data or options. "
            "Use a new key."
        )
    return DatasetRecord(**row._mapping)


def get(store: Store, owner: str, dataset_id: str) -> DatasetRecord:
    with store.database.read() as connection:
        return DatasetRecord(**rows.owned(connection, datasets, owner, dataset_id)._mapping)


def page(
    store: Store, owner: str, limit: int, cursor: str | None, wanted: Filter | None = None
) -> tuple[list[DatasetRecord], str | None]:
    where = catalogue.matching(store, datasets, owner, wanted or Filter())
    with store.database.read() as connection:
        found, cursor = rows.page(connection, datasets, limit, cursor, where)
    return [DatasetRecord(**row._mapping) for row in found], cursor


def table(store: Store, dataset: DatasetRecord) -> pl.DataFrame:
    return from_parquet(store.blobs.get(_path(dataset)))


def _path(dataset: DatasetRecord) -> str:
    return f"{dataset_folder(dataset.id)}/table.parquet"
