"""How every kind of job is accepted."""

import logging
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from mixwell import logs
from mixwell.api.context import Caller, Key, Wait
from mixwell.api.errors import responses
from mixwell.api.holdings import Holdings
from mixwell.api.jobs import present
from mixwell.schemas.jobs import Job, Kind, Queue
from mixwell.store import jobs
from mixwell.store.errors import UnavailableError
from mixwell.store.records import JobRecord

Request = TypeVar("Request", bound=BaseModel)

_log = logging.getLogger(__name__)

SUBMITS: dict[str, Any] = {
    "status_code": 202,
    "response_description": "The job, which is never lost from here on. `Location` is its path.",
    "responses": responses(400, 404, 409, 413, 429),
}
"""What the decorator of a route that submits a job is given."""


@dataclass(frozen=True)
class Checked:
    """A request that has passed its checks."""

    resolved: BaseModel
    """With every default filled in, to show. The job itself is given the request as it was sent."""
    dataset_ids: Sequence[str] = ()
    job_ids: Sequence[str] = ()
    """These and the datasets cannot be deleted while the job needs them."""


@dataclass(frozen=True)
class _Submission:
    caller: Caller
    response: Response
    wait: float
    key: str | None

    async def __call__(
        self,
        kind: Kind,
        queue: Queue,
        request: Request,
        check: Callable[[Holdings, Request], Checked] | None = None,
    ) -> Job:
        """`check` goes to `Caller.compute`, and refuses by raising. A repeat is not checked."""
        sent = request.model_dump(mode="json", exclude_unset=True)
        new = jobs.NewJob(self.caller.owner, kind, queue, sent, {}, self.key)
        job = await run_in_threadpool(jobs.earlier_submission, self.caller.store, new)
        if job is None:
            checked = await self.caller.compute(check, request) if check else Checked(request)
            job = await run_in_threadpool(self._queue, new, checked)
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        return present(await self.caller.ended(job, self.wait))

    def _queue(self, new: jobs.NewJob, checked: Checked) -> JobRecord:
        new = replace(
            new,
            resolved=checked.resolved.model_dump(mode="json"),
            dataset_ids=checked.dataset_ids,
            job_ids=checked.job_ids,
        )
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
