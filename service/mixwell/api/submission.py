"""How every kind of job is accepted."""

import logging
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from mixwell import logs
from mixwell.api.context import Caller, Key, Wait
from mixwell.api.errors import responses
from mixwell.api.holdings import Holdings
from mixwell.api.jobs import present
from mixwell.kinds import KINDS, Kind, load
from mixwell.schemas.jobs import Job
from mixwell.store import jobs
from mixwell.store.errors import UnavailableError
from mixwell.store.records import JobRecord

# Loaded before the processes that run them are forked.
_CHECKS = {name: load(kind.check) for name, kind in KINDS.items() if kind.check}
_log = logging.getLogger(__name__)

SUBMITS: dict[str, Any] = {
    "status_code": 202,
    "response_description": "The job, which is never lost from here on. `Location` is its path.",
    "responses": responses(400, 404, 409, 413, 429),
}
"""What the decorator of a route that submits a job is given."""


def _checked(
    holdings: Holdings, check: Callable[..., Any], request: BaseModel, new: jobs.NewJob
) -> jobs.NewJob:
    """What the check reads cannot be deleted while the job needs it."""
    sources = holdings.sources()
    resolved = check(request, sources).request.model_dump(mode="json")
    return replace(new, resolved=resolved, dataset_ids=sources.dataset_ids, job_ids=sources.job_ids)


@dataclass(frozen=True)
class _Submission:
    caller: Caller
    response: Response
    wait: float
    key: str | None

    async def __call__(self, kind: Kind, request: BaseModel) -> Job:
        """A repeat is not checked again."""
        queue = kind.queue(request) if callable(kind.queue) else kind.queue
        sent = request.model_dump(mode="json", exclude_unset=True)
        whole = request.model_dump(mode="json")
        new = jobs.NewJob(self.caller.owner, kind.name, queue, sent, whole, self.key)
        job = await run_in_threadpool(jobs.earlier_submission, self.caller.store, new)
        if job is None:
            if check := _CHECKS.get(kind.name):
                new = await self.caller.compute(_checked, check, request, new)
            job = await run_in_threadpool(self._queue, new)
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        return present(await self.caller.ended(job, self.wait))

    def _queue(self, new: jobs.NewJob) -> JobRecord:
        job, is_new = jobs.create(self.caller.store, new)
        if is_new:
            with logs.about(job_id=job.id):
                _log.info("A %s has been queued.", job.kind)
                # The row is the promise, so the answer need not wait for Redis.
                self.caller.service.publisher.submit(copy_context().run, self._publish, job)
        return job

    def _publish(self, job: JobRecord) -> None:
        try:
            self.caller.service.broker.publish(job.id, job.queue)
        except UnavailableError as error:
            _log.warning("The job will be published by a sweep. %s", error)


async def _submission(
    caller: Caller, response: Response, wait: Wait = 0, idempotency_key: Key = None
) -> _Submission:
    return _Submission(caller, response, wait, idempotency_key)


Submit = Annotated[_Submission, Depends(_submission)]


def body_of(kind: Kind) -> Any:
    hint = "Put in the ids of the `sites` simulation's dataset, or of fits of it."
    return Body(
        openapi_examples={
            title: {"summary": title, "description": hint, "value": value}
            for title, value in kind.examples.items()
        }
    )


def _add_route(kind: Kind) -> None:
    async def route(submit: Submit, request: BaseModel) -> Job:
        return await submit(kind, request)

    route.__annotations__["request"] = Annotated[load(kind.request), body_of(kind)]
    names: Any = {"name": f"submit_{kind.name}", "description": kind.purpose, "tags": [kind.route]}
    router.post(f"/{kind.route}", **SUBMITS | names)(route)


router = APIRouter()
for _kind in KINDS.values():
    _add_route(_kind)
