"""How every kind of job is accepted."""

import logging
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Response
from fastapi.concurrency import run_in_threadpool

from mixwell import logs
from mixwell.api.context import Caller, Key, Wait
from mixwell.api.errors import responses
from mixwell.kinds import KINDS, Kind, load
from mixwell.planning.sources import Child
from mixwell.schemas.jobs import Job, JobError
from mixwell.schemas.names import Named
from mixwell.schemas.problems import InvalidInputError
from mixwell.store import jobs
from mixwell.store.errors import UnavailableError
from mixwell.store.holdings import Holdings
from mixwell.store.records import JobRecord
from mixwell.store.sweep import republish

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
    holdings: Holdings, check: Callable[..., Any], request: Named, new: jobs.NewJob
) -> jobs.NewJob:
    """What the check reads cannot be deleted while the job needs it."""
    sources = holdings.sources()
    prepared = check(request, sources)
    resolved: Named = prepared.request
    new = replace(
        new,
        resolved=resolved.unnamed().model_dump(mode="json"),
        name=resolved.name or new.name,
        labels=resolved.labels or new.labels,
        dataset_ids=sources.dataset_ids,
        job_ids=sources.job_ids,
        kept_ids=[*getattr(prepared, "kept_ids", ()), *_data_of(new.kind, resolved)],
    )
    return replace(new, children=[_child(new, own) for own in getattr(prepared, "children", ())])


def _child(parent: jobs.NewJob, child: Child[Any]) -> jobs.NewJob:
    """What it reads is kept for it by its parent."""
    request, data = (
        child.request.unnamed().model_dump(mode="json"),
        _data_of(child.kind, child.request),
    )
    error = JobError.of(InvalidInputError(child.problems)) if child.problems else None
    return jobs.NewJob(
        parent.owner,
        child.kind,
        KINDS[child.kind].queue,
        request,
        request,
        dataset_ids=data,
        kept_ids=data,
        name=child.name.replace("\0", "")[:200],
        labels=parent.labels | child.request.labels,
        error=error.model_dump(mode="json") if error else None,
    )


def _data_of(kind: str, request: Any) -> list[str]:
    """A fit goes on needing its dataset."""
    return [request.dataset_id] if kind == "fit" else []


@dataclass(frozen=True)
class _Submission:
    caller: Caller
    response: Response
    wait: float
    key: str | None

    async def __call__(self, kind: Kind, request: Named) -> Job:
        """A repeat is not checked again."""
        sent = request.model_dump(mode="json", exclude_unset=True)
        whole = request.unnamed().model_dump(mode="json")
        new = jobs.NewJob(self.caller.owner, kind.name, kind.queue, sent, whole, self.key)
        new = replace(new, name=request.name, labels=request.labels)
        job = await run_in_threadpool(jobs.earlier_submission, self.caller.store, new)
        if job is None:
            if check := _CHECKS.get(kind.name):
                new = await self.caller.compute(_checked, check, request, new)
            job = await run_in_threadpool(self._queue, new)
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        return (await self.caller.ended(job, self.wait)).shown()

    def _queue(self, new: jobs.NewJob) -> JobRecord:
        job, is_new = jobs.create(self.caller.store, new)
        if is_new:
            with logs.about(job_id=job.id):
                _log.info("A %s has been queued.", job.kind)
                # The row is the promise, so the answer need not wait for Redis.
                self.caller.service.publisher.submit(
                    copy_context().run, self._publish, job, bool(new.children)
                )
        return job

    def _publish(self, job: JobRecord, has_children: bool) -> None:
        broker = self.caller.service.broker
        try:
            if has_children:
                republish(self.caller.store, broker)
            else:
                broker.publish(job.id, job.queue)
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
    async def route(submit: Submit, request: Named) -> Job:
        return await submit(kind, request)

    route.__annotations__["request"] = Annotated[load(kind.request), body_of(kind)]
    names: Any = {"name": f"submit_{kind.name}", "description": kind.purpose, "tags": [kind.tag]}
    router.post(f"/{kind.route}", **SUBMITS | names)(route)


router = APIRouter()
for _kind in KINDS.values():
    if _kind.examples:
        _add_route(_kind)
