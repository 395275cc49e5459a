"""Wakes the requests that wait on jobs. One query serves them all, whichever process ran a job."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from mixwell.store import Store, events, jobs
from mixwell.store.errors import UnavailableError
from mixwell.store.records import JobRecord

_POLL_SECONDS = 0.025
_Look = Callable[[Collection[str]], Mapping[str, Any]]


class Watcher:
    def __init__(self, store: Store, is_stopping: Callable[[], bool]) -> None:
        self._store = store
        self.is_stopping = is_stopping
        self._jobs = _Poll(partial(jobs.statuses, store), is_stopping)
        self._events = _Poll(partial(events.latest, store), is_stopping)

    async def changed(self, job: JobRecord, seconds: float) -> JobRecord:
        """The job once it differs, the time is up, or the service is shutting down."""
        with suppress(TimeoutError, UnavailableError):
            await self._jobs.until(job.id, lambda now: now != jobs.status(job), seconds)
            return await asyncio.to_thread(jobs.get, self._store, job.owner, job.id)
        return job

    async def ended(self, job: JobRecord, seconds: float) -> JobRecord:
        clock = asyncio.get_running_loop().time
        until = clock() + seconds
        while job.finished_at is None and clock() < until and not self.is_stopping():
            job = await self.changed(job, until - clock())
        return job

    async def event_after(self, owner: str, number: int, seconds: float) -> None:
        with suppress(TimeoutError):
            await self._events.until(owner, lambda latest: latest > number, seconds)


class _Poll:
    def __init__(self, look: _Look, is_stopping: Callable[[], bool]) -> None:
        self._look, self._is_stopping = look, is_stopping
        self._waiting: dict[asyncio.Event, tuple[str, Callable[[Any], bool]]] = {}
        self._polling: asyncio.Task[None] | None = None

    async def until(self, key: str, holds: Callable[[Any], bool], seconds: float) -> None:
        event = asyncio.Event()
        self._waiting[event] = key, holds
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            await asyncio.wait_for(event.wait(), seconds)
        finally:
            del self._waiting[event]

    async def _poll(self) -> None:
        while waiting := dict(self._waiting):
            seen = None
            with suppress(UnavailableError):
                seen = await asyncio.to_thread(self._look, {key for key, _ in waiting.values()})
            for event, (key, holds) in waiting.items():
                if self._is_stopping() or (seen is not None and holds(seen.get(key))):
                    event.set()
            await asyncio.sleep(_POLL_SECONDS)
