"""Shares a few processes and a budget of memory between owners.

Work is a function that changes nothing, so it can be ended at any moment and started again.
Small work runs side by side. Large work does too while the budget lasts; after that, the first to
have grown large goes on, and the others start again one at a time.
"""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from mixwell import memory
from mixwell.api.computing.process import DiedIdleError, Process, Source
from mixwell.api.turns import Turns
from mixwell.ingest.limits import TooLargeError
from mixwell.settings import MB, Settings
from mixwell.store.errors import UnavailableError
from mixwell.store.holdings import Holdings

PROCESSES = 4
SMALL_BYTES = 120 * MB
SERVER_BYTES = 250 * MB
"""What the server itself and the shared libraries take of the API's memory."""
_TICK_SECONDS = 0.04
_BRIEF_SECONDS = 0.5
_log = logging.getLogger(__name__)


class _CrowdedOutError(Exception):
    pass


@dataclass
class _Task:
    owner: str
    request_id: str
    work: Callable[[Holdings], Any]
    may_grow: bool = False
    """Whether it is the one piece of large work that is never crowded out."""


class Pool:
    def __init__(self, source: Source, settings: Settings) -> None:
        self._source, self._seconds = source, settings.api_timeout_seconds
        default = min(int(0.9 * memory.available()), 8_000 * MB)
        total = settings.api_memory_mb * MB if settings.api_memory_mb else default
        self._budget = total - SERVER_BYTES
        self._most = max(self._budget - (PROCESSES - 1) * SMALL_BYTES, SMALL_BYTES)
        self._inherited = psutil.Process(source.pid).memory_info().rss
        self._places, self._growth = Turns(PROCESSES), Turns(1)
        self._threads = ThreadPoolExecutor(2 * PROCESSES)
        self._processes: set[Process] = set()
        self._idle: list[Process] = []

    async def run[Value](
        self, owner: str, request_id: str, work: Callable[[Holdings], Value]
    ) -> Value:
        """Cancelling this ends the work. `work` and its result are pickled."""
        task = _Task(owner, request_id, work)
        try:
            with suppress(_CrowdedOutError):
                return await self._attempt(task)  # type: ignore[no-any-return]
            await self._growth.take(owner)
            task.may_grow = True
            return await self._attempt(task)  # type: ignore[no-any-return]
        finally:
            if task.may_grow:
                self._growth.give_back(owner)

    async def _attempt(self, task: _Task) -> Any:
        async with self._places.taken(task.owner):
            process, started = self._process_for(task.owner), time.monotonic()
            reply = asyncio.get_running_loop().run_in_executor(
                self._threads, process.run, task.request_id, task.work
            )
            try:
                while not (await asyncio.wait([reply], timeout=_TICK_SECONDS))[0]:
                    await self._hold_to_limits(task, process, time.monotonic() - started)
            finally:
                await self._put_away(process, reply)
        if isinstance(reply.exception(), DiedIdleError):
            return await self._attempt(task)
        if isinstance(reply.exception(), EOFError | OSError):
            # Rust aborts when it is refused memory, and Linux kills what takes the last of it.
            _log.warning("A process of the API died at its work.")
            raise self._out_of_memory()
        if isinstance(outcome := reply.result(), MemoryError):
            raise self._out_of_memory()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _hold_to_limits(self, task: _Task, process: Process, seconds: float) -> None:
        if seconds > self._seconds:
            raise TooLargeError(
                "timed_out",
                f"The request took over the limit of {self._seconds:,g} seconds. Send less data, "
                "or have MIXWELL_API_TIMEOUT_SECONDS raised.",
            )
        if process.pid:
            process.give_way_after(_BRIEF_SECONDS)
            process.held = await asyncio.to_thread(memory.resident, process.pid) - self._inherited
        if process.held > self._most:
            raise self._out_of_memory()
        if process.held > SMALL_BYTES and not task.may_grow:
            task.may_grow = self._growth.take_if_free(task.owner)
            if not task.may_grow and sum(one.held for one in self._processes) > self._budget:
                raise _CrowdedOutError

    def _out_of_memory(self) -> TooLargeError:
        return TooLargeError(
            "out_of_memory",
            f"The request needs more memory than the limit of {self._most // MB:,} MB. Send less "
            "data, or have MIXWELL_API_MEMORY_MB raised.",
        )

    def _process_for(self, owner: str) -> Process:
        """A process serves one owner, so that whoever wears theirs out leaves the others' warm."""
        for process in reversed(self._idle):
            if process.owner == owner:
                self._idle.remove(process)
                return process
        if len(self._processes) >= PROCESSES:
            self._close(self._idle[0])
        try:
            process = Process(self._source, owner)
        except BrokenPipeError:
            os.kill(os.getpid(), signal.SIGTERM)
            raise UnavailableError("The process that forks has died, so the API ends.") from None
        self._processes.add(process)
        return process

    async def _put_away(self, process: Process, reply: asyncio.Future[Any]) -> None:
        """Keep it for the next work, unless it is busy, has grown, or has lost its priority."""
        if reply.done() and not reply.exception():
            with suppress(psutil.NoSuchProcess):
                process.held = psutil.Process(process.pid).memory_info().rss - self._inherited
                if process.held <= SMALL_BYTES and not process.has_given_way:
                    return self._idle.append(process)
        process.kill()
        while not reply.done():
            await asyncio.wait([reply], timeout=_TICK_SECONDS)
            process.kill()  # It may only now have said who it is.
        reply.exception()
        return self._close(process)

    def _close(self, process: Process) -> None:
        self._processes.remove(process)
        self._idle = [other for other in self._idle if other is not process]
        process.close()
