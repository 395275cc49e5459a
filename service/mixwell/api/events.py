"""One stream for all of an owner's jobs."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from mixwell.api.context import Caller
from mixwell.store import events
from mixwell.store.errors import UnavailableError

router = APIRouter(tags=["jobs"])


def _start(
    caller: Caller,
    after: Annotated[
        int | None,
        Query(
            ge=0, lt=2**63, description="Begin after this event's `id`. With 0, all that are kept."
        ),
    ] = None,
    last_event_id: Annotated[
        int | None, Header(ge=0, lt=2**63, description="The same, as browsers send it. It wins.")
    ] = None,
) -> int:
    given = after if last_event_id is None else last_event_id
    return events.latest(caller.store, [caller.owner])[caller.owner] if given is None else given


@router.get("/events", response_class=EventSourceResponse)
async def watch_events(
    caller: Caller, seen: Annotated[int, Depends(_start)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: each change of state of any of your jobs, from now on.

    The data is `{type, timestamp, data}`, such as `job.succeeded` with the job, less its request.
    """
    watcher = caller.service.watcher
    # So that a client that loses the stream before any event can carry on from here.
    yield ServerSentEvent(id=str(seen))
    with suppress(UnavailableError):
        while not watcher.is_stopping():
            found = await run_in_threadpool(events.after, caller.store, caller.owner, seen)
            for seen, body in found:
                yield ServerSentEvent(raw_data=body, id=str(seen))
            if not found:
                await watcher.event_after(caller.owner, seen, 60)
