"""Routes that list, rename and delete jobs and datasets."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Body, Query

from mixwell.api.context import Caller, DatasetId, JobId
from mixwell.api.errors import responses
from mixwell.schemas.jobs import Dataset, Job, Page
from mixwell.schemas.lists import Deletion, Filter, JobFilter, Paging, Rehearsal
from mixwell.schemas.names import Renaming
from mixwell.schemas.problems import invalid
from mixwell.store import catalogue, datasets, jobs, removal, tables
from mixwell.store.records import DatasetRecord, JobRecord

router = APIRouter()

_EXAMPLE = {"name": "Weekly, by product", "labels": {"team": "brand", "draft": None}}
Change = Annotated[
    Renaming, Body(default_factory=Renaming, openapi_examples={"Both": {"value": _EXAMPLE}})
]


class JobListing(Paging, JobFilter): ...


class JobDeletion(Rehearsal, JobFilter): ...


class DatasetListing(Paging, Filter): ...


class DatasetDeletion(Rehearsal, Filter): ...


@router.get("/jobs", tags=["jobs"])
def list_jobs(caller: Caller, wanted: Annotated[JobListing, Query()]) -> Page[Job]:
    """Your jobs, newest first."""
    found, cursor = jobs.page(caller.store, caller.owner, wanted.limit, wanted.cursor, wanted)
    return Page[Job](items=[job.shown() for job in found], next_cursor=cursor)


@router.get("/datasets", tags=["datasets"])
def list_datasets(caller: Caller, wanted: Annotated[DatasetListing, Query()]) -> Page[Dataset]:
    """Your datasets, newest first."""
    found, cursor = datasets.page(caller.store, caller.owner, wanted.limit, wanted.cursor, wanted)
    return Page[Dataset](items=[dataset.shown() for dataset in found], next_cursor=cursor)


@router.patch("/jobs/{job_id}", tags=["jobs"], responses=responses(400, 404, 413))
def rename_job(caller: Caller, job_id: JobId, change: Change) -> Job:
    """Change a job's name or labels."""
    row = catalogue.rename(caller.store, tables.jobs, caller.owner, job_id, change)
    return JobRecord(**row._mapping).shown()


@router.patch("/datasets/{dataset_id}", tags=["datasets"], responses=responses(400, 404, 413))
def rename_dataset(caller: Caller, dataset_id: DatasetId, change: Change) -> Dataset:
    """Change a dataset's name or labels."""
    row = catalogue.rename(caller.store, tables.datasets, caller.owner, dataset_id, change)
    return DatasetRecord(**row._mapping).shown()


@router.delete("/jobs", tags=["jobs"])
def delete_jobs(caller: Caller, wanted: Annotated[JobDeletion, Query()]) -> Deletion:
    """Delete the jobs that these filters would list, but for those that other jobs need."""
    return _delete(caller, tables.jobs, wanted)


@router.delete("/datasets", tags=["datasets"])
def delete_datasets(caller: Caller, wanted: Annotated[DatasetDeletion, Query()]) -> Deletion:
    """Delete the datasets that these filters would list, but for those that jobs need."""
    return _delete(caller, tables.datasets, wanted)


def _delete(caller: Caller, table: sa.Table, wanted: JobDeletion | DatasetDeletion) -> Deletion:
    if not wanted.model_dump(exclude_defaults=True, exclude={"dry_run"}):
        message = (
            f"Say which {table.name} to delete, with a filter such as `label` or `created_before`."
        )
        raise invalid("missing", message)
    return removal.delete_all(caller.store, table, caller.owner, wanted, wanted.dry_run)
