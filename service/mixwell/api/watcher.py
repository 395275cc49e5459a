"""Wakes the requests that wait on jobs. One query serves them all, whichever process ran a job."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from mixwell.store import Store, jobs
from mixwell.store.errors import UnavailableError
from mixwell.store.records import JobRecord

_POLL_SECONDS = 0.025


class Watcher:
    def __init__(self, store: Store, is_stopping: Callable[[], bool]) -> None:
        self._store = store
        self.is_stopping = is_stopping
        self._waiting: dict[asyncio.Event, JobRecord] = {}
        self._polling: asyncio.Task[None] | None = None

    async def changed(self, job: JobRecord, seconds: float) -> JobRecord:
        """The job once it differs, the time is up, or the service is shutting down."""
        event = asyncio.Event()
        self._waiting[event] = job
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            await asyncio.wait_for(event.wait(), seconds)
            return await asyncio.to_thread(jobs.get, self._store, job.owner, job.id)
        except (TimeoutError, UnavailableError):
            return job
        finally:
            del self._waiting[event]

    async def ended(self, job: JobRecord, seconds: float) -> JobRecord:
        clock = asyncio.get_running_loop().time
        until = clock() + seconds
        while job.finished_at is None and clock() < until and not self.is_stopping():
            job = await self.changed(job, until - clock())
        return job

    async def _poll(self) -> None:
        while self._waiting:
            waiting = dict(self._waiting)
            seen = {job.id: jobs.status(job) for job in waiting.values()}
            with suppress(UnavailableError):
                seen = await asyncio.to_thread(jobs.statuses, self._store, list(seen))
            for event, job in waiting.items():
                if seen.get(job.id) != jobs.status(job) or self.is_stopping():
                    event.set()
            await asyncio.sleep(_POLL_SECONDS)
