"""Routes for jobs of any kind."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse

from mixwell.api.context import Caller, JobId, Wait
from mixwell.api.errors import responses
from mixwell.schemas.jobs import Job, JobLog
from mixwell.store import jobs, removal
from mixwell.store.errors import NotFoundError
from mixwell.store.records import JobRecord

router = APIRouter(prefix="/jobs", tags=["jobs"])


@router.get("/{job_id}", responses=responses(404))
async def get_job(caller: Caller, job_id: JobId, wait: Wait = 0) -> Job:
    """The job's state and progress."""
    job = await run_in_threadpool(jobs.get, caller.store, caller.owner, job_id)
    return (await caller.ended(job, wait)).shown()


def _job(caller: Caller, job_id: JobId) -> JobRecord:
    return jobs.get(caller.store, caller.owner, job_id)


@router.get("/{job_id}/events", response_class=EventSourceResponse, responses=responses(404))
async def watch_job(caller: Caller, job: Annotated[JobRecord, Depends(_job)]) -> AsyncIterator[Job]:
    """Server-sent events: the job as it stands, and again at each change until it has ended."""
    watcher = caller.service.watcher
    yield job.shown()
    with suppress(NotFoundError):
        while job.finished_at is None and not watcher.is_stopping():
            earlier, job = job, await watcher.changed(job, 60)
            if jobs.status(job) != jobs.status(earlier):
                yield job.shown()


@router.get("/{job_id}/log", responses=responses(404))
def get_job_log(caller: Caller, job_id: JobId) -> JobLog:
    """What has happened to the job: its attempts, their phases, and why any of them ended."""
    return jobs.log(caller.store, caller.owner, job_id)


@router.post("/{job_id}/cancel", responses=responses(404, 409))
def cancel_job(caller: Caller, job_id: JobId) -> Job:
    """End a queued or running job, and its children. Cancelling it again changes nothing."""
    return jobs.cancel(caller.store, caller.owner, job_id).shown()


@router.delete("/{job_id}", status_code=204, responses=responses(404, 409))
def delete_job(caller: Caller, job_id: JobId) -> None:
    """Remove the job, its children and their results, ending it first if need be."""
    removal.delete_job(caller.store, caller.owner, job_id)
