"""Routes for jobs of any kind."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse

from mixwell.api.context import Caller, Cursor, JobId, Limit, Wait
from mixwell.api.errors import responses
from mixwell.kinds import KINDS
from mixwell.schemas.jobs import Job, JobLog, KindName, Page, Progress, State
from mixwell.store import jobs, removal
from mixwell.store.errors import NotFoundError
from mixwell.store.records import JobRecord

router = APIRouter(prefix="/jobs", tags=["jobs"])


def present(job: JobRecord) -> Job:
    routes = ["events", "log"] + ["cancel"] * (job.finished_at is None)
    if job.outputs:
        routes += [path.removesuffix(".json") for path in job.outputs if path.endswith(".json")]
        routes += ["tables", "workbook"] + ["draws"] * ("draws.nc" in job.outputs)
        routes += ["report", "charts"] * bool(KINDS[job.kind].report)
    path = f"/v1/jobs/{job.id}"
    return Job(
        id=job.id,
        kind=job.kind,
        state=job.state,
        attempt=job.attempt,
        progress=Progress(phase=job.phase, fraction=job.fraction),
        error=job.error,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
        request=job.resolved,
        links={"self": path} | {route: f"{path}/{route}" for route in routes},
    )


@router.get("")
def list_jobs(
    caller: Caller,
    state: Annotated[State | None, Query(description="Only jobs in this state.")] = None,
    kind: Annotated[KindName | None, Query(description="Only jobs of this kind.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[Job]:
    """Your jobs, newest first."""
    found, cursor = jobs.page(caller.store, caller.owner, limit, cursor, state, kind)
    return Page[Job](items=[present(job) for job in found], next_cursor=cursor)


@router.get("/{job_id}", responses=responses(404))
async def get_job(caller: Caller, job_id: JobId, wait: Wait = 0) -> Job:
    """The job's state and progress."""
    job = await run_in_threadpool(jobs.get, caller.store, caller.owner, job_id)
    return present(await caller.ended(job, wait))


def _job(caller: Caller, job_id: JobId) -> JobRecord:
    return jobs.get(caller.store, caller.owner, job_id)


@router.get("/{job_id}/events", response_class=EventSourceResponse, responses=responses(404))
async def watch_job(caller: Caller, job: Annotated[JobRecord, Depends(_job)]) -> AsyncIterator[Job]:
    """Server-sent events: the job as it stands, and again at each change until it has ended."""
    watcher = caller.service.watcher
    yield present(job)
    with suppress(NotFoundError):
        while job.finished_at is None and not watcher.is_stopping():
            earlier, job = job, await watcher.changed(job, 60)
            if jobs.status(job) != jobs.status(earlier):
                yield present(job)


@router.get("/{job_id}/log", responses=responses(404))
def get_job_log(caller: Caller, job_id: JobId) -> JobLog:
    """What has happened to the job: its attempts, their phases, and why any of them ended."""
    return jobs.log(caller.store, caller.owner, job_id)


@router.post("/{job_id}/cancel", responses=responses(404, 409))
def cancel_job(caller: Caller, job_id: JobId) -> Job:
    """End a queued or running job. Cancelling it again changes nothing."""
    return present(jobs.cancel(caller.store, caller.owner, job_id))


@router.delete("/{job_id}", status_code=204, responses=responses(404, 409))
def delete_job(caller: Caller, job_id: JobId) -> None:
    """Remove the job and its results, ending it first if need be."""
    removal.delete_job(caller.store, caller.owner, job_id)
