"""Datasets: a row that describes each, and its table as Parquet. They never change."""

import hashlib
from dataclasses import asdict
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import BaseModel

from mixwell.parquet import from_parquet, to_parquet
from mixwell.schemas.truth import Truth
from mixwell.store import Store, rows, trash
from mixwell.store.records import DatasetRecord, dataset_folder
from mixwell.store.tables import datasets

if TYPE_CHECKING:
    import polars as pl


def stage(
    store: Store,
    owner: str,
    name: str | None,
    table: "pl.DataFrame",
    description: BaseModel,
    truth: Truth | None = None,
) -> DatasetRecord:
    """Write the table. Nobody can see the dataset until `commit`."""
    content = to_parquet(table)
    dataset = DatasetRecord(
        id=rows.new_id(),
        owner=owner,
        name=name,
        hash=hashlib.sha256(content).hexdigest(),
        description=description.model_dump(mode="json"),
        truth=truth.model_dump(mode="json") if truth else None,
        created_at=0,
    )
    with store.database.write() as connection:
        trash.reserve(store, connection, dataset_folder(dataset.id))
    try:
        store.blobs.put(_path(dataset), content)
    except Exception:
        trash.discard(store, dataset_folder(dataset.id))
        raise
    return dataset


def commit(store: Store, connection: sa.Connection, dataset: DatasetRecord) -> DatasetRecord:
    trash.keep(store, connection, dataset_folder(dataset.id))
    insert = datasets.insert().values(asdict(dataset) | {"created_at": store.database.now})
    return DatasetRecord(**connection.execute(insert.returning(datasets)).one()._mapping)


def create(
    store: Store, owner: str, name: str | None, table: "pl.DataFrame", description: BaseModel
) -> DatasetRecord:
    dataset = stage(store, owner, name, table, description)
    with store.database.write() as connection:
        return commit(store, connection, dataset)


def get(store: Store, owner: str, dataset_id: str) -> DatasetRecord:
    with store.database.read() as connection:
        return DatasetRecord(**rows.owned(connection, datasets, owner, dataset_id)._mapping)


def page(
    store: Store, owner: str, limit: int, cursor: str | None
) -> tuple[list[DatasetRecord], str | None]:
    with store.database.read() as connection:
        found, cursor = rows.page(connection, datasets, limit, cursor, owner=owner)
    return [DatasetRecord(**row._mapping) for row in found], cursor


def table(store: Store, dataset: DatasetRecord) -> "pl.DataFrame":
    return from_parquet(store.blobs.get(_path(dataset)))


def _path(dataset: DatasetRecord) -> str:
    return f"{dataset_folder(dataset.id)}/table.parquet"
