"""Making datasets, and reading them back."""

import os
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

lazy import polars as pl

from mixwell.client.catalogue import as_query
from mixwell.client.connection import Connection, path_of
from mixwell.client.frames import to_polars
from mixwell.client.runs import Run
from mixwell.parquet import from_parquet, to_parquet
from mixwell.schemas.datasets import Source
from mixwell.schemas.jobs import Dataset, Job

Fields = Mapping[str, Any]


class Datasets:
    _connection: Connection

    def upload(
        self, data: Any, name: str | None = None, *, key: str | None = None, **options: Any
    ) -> Dataset:
        """A path, bytes, or a Polars or pandas frame. The keywords are `UploadOptions`."""
        if isinstance(data, str | os.PathLike):
            path = Path(data).expanduser()
            name = name or os.fsencode(path.name).decode(errors="replace")[:200]
            data = path.read_bytes()
        response = self._connection.send(
            "POST",
            path_of("datasets"),
            query=as_query({"name": name, **options}),
            body=data if isinstance(data, bytes) else to_parquet(to_polars(data)),
            key=key or new_key(),
        )
        return self._connection.parse(Dataset, response.content)

    def panel(self, *, key: str | None = None, **fields: Any) -> Dataset:
        """A new dataset, counted from logs of events. The keywords are a `PanelRequest`."""
        return self._derived("panel", fields, key)

    def combine(
        self,
        sources: Iterable[Dataset | str | Source | Fields],
        *,
        append_to: Dataset | str | None = None,
        key: str | None = None,
        **fields: Any,
    ) -> Dataset:
        """A new dataset, of exports rolled up and joined. The keywords are a `CombineRequest`.

        A source is a dataset, or the fields of a `Source`.
        """
        fields["sources"] = [
            {"dataset_id": id_of(one)} if isinstance(one, Dataset | str) else one for one in sources
        ]
        return self._derived("combine", fields | {"append_to": append_to and id_of(append_to)}, key)

    def dataset(self, dataset_id: str) -> Dataset:
        return self._connection.read(Dataset, path_of("datasets", dataset_id))

    def data(self, dataset: Dataset | str) -> pl.DataFrame:
        """The table as the service understood it."""
        return from_parquet(self.export(dataset, "parquet"))

    def export(self, dataset: Dataset | str, format: str = "csv") -> bytes:
        path = path_of("datasets", id_of(dataset), "data")
        return self._connection.send("GET", path, query={"format": format}).content

    def delete_dataset(self, dataset: Dataset | str) -> None:
        self._connection.send("DELETE", path_of("datasets", id_of(dataset)))

    def _derived(self, route: str, request: Fields, key: str | None) -> Dataset:
        path = path_of("datasets", route)
        response = self._connection.send("POST", path, body=request, key=key or new_key())
        return self._connection.parse(Dataset, response.content)


def new_key() -> str:
    return secrets.token_hex(16)


def id_of(source: Dataset | Run[Any] | Job | str) -> str:
    """A job must have succeeded before another can use it."""
    if isinstance(source, Run):
        return source.wait().id
    if not isinstance(source, Dataset | Job | str):
        kind = type(source).__name__
        raise TypeError(f"Give an id, or what `upload` or `fit` returned, not a {kind}.")
    return source if isinstance(source, str) else source.id
