"""What a job leaves behind: JSON documents, Parquet tables and other files."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel
from pydantic_core import from_json
lazy import polars as pl

from mixwell.parquet import from_parquet, to_parquet
from mixwell.schemas.results import FORMAT_VERSION, newer_format
from mixwell.store import Store, jobs
from mixwell.store.errors import NotFoundError, WrongStateError
from mixwell.store.records import JobRecord


@dataclass(frozen=True)
class Outputs:
    """Reads the result of a job that has succeeded. What it lacks raises `NotFoundError`."""

    store: Store
    job: JobRecord

    @property
    def kind(self) -> str:
        return self.job.kind

    @property
    def table_names(self) -> list[str]:
        paths = [path for path in self.job.outputs or [] if path.startswith("tables/")]
        return [path.removeprefix("tables/").removesuffix(".parquet") for path in paths]

    def has(self, file: str) -> bool:
        return file in (self.job.outputs or [])

    def file(self, name: str) -> bytes:
        if not self.has(name):
            raise NotFoundError(f"This {self.job.kind} has no {name.partition('.')[0]}.")
        return self.store.blobs.get(f"{self.job.folder}/{name}")

    def document(self, name: str) -> bytes:
        """`summary`, `shares` or `curves`, as JSON."""
        content = self.file(f"{name}.json")
        if name == "summary" and (version := from_json(content)["format_version"]) > FORMAT_VERSION:
            raise WrongStateError(newer_format(version))
        return content

    def table(self, name: str) -> pl.DataFrame:
        if name not in self.table_names:
            others = ", ".join(f"`{other}`" for other in self.table_names) or "none"
            raise NotFoundError(f"This {self.job.kind} has no table `{name}`. It has {others}.")
        return from_parquet(self.file(f"tables/{name}.parquet"))

    def optional_table(self, name: str) -> pl.DataFrame | None:
        return self.table(name) if name in self.table_names else None


def of(store: Store, owner: str, job_id: str) -> Outputs:
    job = jobs.get(store, owner, job_id)
    if job.state != "succeeded":
        why = {
            "failed": f"it failed. {(job.error or {}).get('message')}",
            "cancelled": "it was cancelled.",
        }.get(job.state, f"it is still {job.state}. Wait with GET /v1/jobs/{job.id}?wait=60.")
        raise WrongStateError(f"Job `{job.id}` has no result: {why}")
    return Outputs(store, job)


def write(
    store: Store,
    job: JobRecord,
    documents: Mapping[str, BaseModel],
    tables: Mapping[str, pl.DataFrame],
    files: Mapping[str, bytes],
) -> list[str]:
    """Write into the folder of a claimed job. Nobody sees the paths until the job succeeds."""
    contents = {
        **{f"{name}.json": item.model_dump_json().encode() for name, item in documents.items()},
        **{f"tables/{name}.parquet": to_parquet(table) for name, table in tables.items()},
        **files,
    }
    for path, content in contents.items():
        store.blobs.put(f"{job.folder}/{path}", content)
    return list(contents)
