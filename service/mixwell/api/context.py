"""What a route is given: who is calling, and the parts of the service."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Annotated, TypeVar

import anyio
from fastapi import Depends, Path, Query, Request

from mixwell.api.watcher import Watcher
from mixwell.store import Store
from mixwell.store.broker import Broker
from mixwell.store.rows import ID_PATTERN

Value = TypeVar("Value")


@dataclass(frozen=True)
class Service:
    store: Store
    broker: Broker
    publisher: Executor
    watcher: Watcher
    computing: anyio.CapacityLimiter


@dataclass(frozen=True)
class _Caller:
    owner: str
    store: Store
    service: Service

    async def compute(self, work: Callable[[], Value]) -> Value:
        """Run work on whole tables. Few run at once, which bounds memory and keeps polls quick."""
        return await anyio.to_thread.run_sync(work, limiter=self.service.computing)


async def _caller(request: Request) -> _Caller:
    service: Service = request.app.state.service
    return _Caller(request.state.owner, service.store, service)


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
Limit = Annotated[int, Query(ge=1, le=500, description="The most items on a page.")]
Cursor = Annotated[
    str | None, Query(pattern=ID_PATTERN, description="The `next_cursor` of the page before.")
]
