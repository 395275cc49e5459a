"""What a route is given: who is calling, and the parts of the service."""

import asyncio
import errno
import pathlib
import secrets
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Concatenate

from fastapi import Depends, Header, Path, Query, Request
from starlette.requests import ClientDisconnect

from mixwell.api.computing.pool import Pool
from mixwell.api.turns import Turns
from mixwell.api.watcher import Watcher
from mixwell.store import Store
from mixwell.store.broker import Broker
from mixwell.store.errors import UnavailableError
from mixwell.store.holdings import Holdings
from mixwell.store.records import JobRecord


@dataclass(frozen=True)
class Service:
    store: Store
    broker: Broker
    publisher: Executor
    watcher: Watcher
    pool: Pool
    scratch: pathlib.Path
    uploads: Turns = field(default_factory=lambda: Turns(16))
    """Bounds the disk that uploads take while they wait."""


@dataclass(frozen=True)
class _Caller:
    owner: str
    store: Store
    service: Service
    request: Request

    async def compute[**Arguments, Value](
        self,
        work: Callable[Concatenate[Holdings, Arguments], Value],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Value:
        """Run work on whole tables in another process, within limits and while the client stays.

        `work` is a module's own function. It must not write to the store: it may run twice.
        """
        task = partial(_apply, work, arguments, named)
        request_id = self.request.state.request_id
        return await self._while_present(self.service.pool.run(self.owner, request_id, task))

    async def ended(self, job: JobRecord, seconds: float) -> JobRecord:
        """The job once it has ended, or after this long."""
        if job.finished_at is not None or not seconds:
            return job
        return await self._while_present(self.service.watcher.ended(job, seconds))

    def step_aside(self) -> None:
        """Let the owner's other requests go on while this one waits."""
        self.request.state.place.leave()

    @contextmanager
    def scratch_file(self) -> Iterator[pathlib.Path]:
        """A path for what is too large to pass through the server's memory."""
        path = self.service.scratch / secrets.token_hex(16)
        try:
            yield path
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise UnavailableError(f"The API's scratch space is full: {error}") from error
        finally:
            path.unlink(missing_ok=True)

    async def _while_present[Value](self, waited: Awaitable[Value]) -> Value:
        self.step_aside()
        work, leaving = asyncio.ensure_future(waited), asyncio.create_task(self._leaving())
        try:
            await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            if work.cancel():
                await asyncio.wait([work])
        if work.cancelled():
            raise ClientDisconnect
        return work.result()

    async def _leaving(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass


def _apply[Value](
    work: Callable[..., Value], arguments: Any, named: Any, holdings: Holdings
) -> Value:
    return work(holdings, *arguments, **named)


async def _caller(request: Request) -> _Caller:
    service: Service = request.app.state.service
    return _Caller(request.state.owner, service.store, service, request)


Caller = Annotated[_Caller, Depends(_caller)]
JobId = Annotated[str, Path(description="The `id` that the job's submission gave.")]
DatasetId = Annotated[str, Path(description="The `id` that the dataset's upload gave.")]
Wait = Annotated[
    float,
    Query(
        ge=0,
        le=3600,
        allow_inf_nan=False,
        description="Answer as soon as the job ends, or after this many seconds.",
    ),
]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern="^[ -~]{1,255}$",
        description="The same request with the same key gives what it gave the first time.",
    ),
]
