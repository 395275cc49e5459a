"""Routes for those who run the service. They need no key, and tell nothing about any owner."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import get_args

import anyio
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from mixwell.api.context import Service
from mixwell.api.errors import responses
from mixwell.api.exchange import DURATIONS
from mixwell.kinds import Queue
from mixwell.schemas.jobs import Liveness, Readiness, State
from mixwell.store import Store, census
from mixwell.store.errors import UnavailableError

router = APIRouter(tags=["operations"])


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return RedirectResponse("docs")


@router.get("/healthz")
async def healthz() -> Liveness:
    """Whether this process is alive."""
    return Liveness()


@router.get("/readyz", responses={503: {"model": Readiness, "description": "A part is failing."}})
async def readyz(request: Request, response: Response) -> Readiness:
    """Whether the database, the blob store and the broker answer, and a worker is alive."""
    service: Service = request.app.state.service
    store = service.store
    database, blobs, broker, workers = await asyncio.gather(
        _holds(lambda: census.live_workers(store) is not None),
        _holds(store.blobs.is_writable),
        _holds(lambda: service.broker.length("long") >= 0),
        _holds(lambda: bool(census.live_workers(store))),
    )
    response.status_code = 200 if database and blobs and broker and workers else 503
    return Readiness(database=database, blobs=blobs, broker=broker, workers=workers)


async def _holds(check: Callable[[], bool]) -> bool:
    with anyio.move_on_after(2.5), suppress(UnavailableError):
        return await anyio.to_thread.run_sync(check, abandon_on_cancel=True)
    return False


@router.get("/metrics", response_class=PlainTextResponse, responses=responses(503))
def metrics(request: Request) -> Response:
    """Jobs, queues, workers and requests, in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(DURATIONS)
    registry.register(_Census(request.app.state.service.store))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Census(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        counts, backlogs = census.jobs_by_state(self._store), census.backlogs(self._store)
        jobs = GaugeMetricFamily("mixwell_jobs", "Stored jobs.", labels=["state"])
        for state in get_args(State):
            jobs.add_metric([state], counts.get(state, 0))
        queued = GaugeMetricFamily("mixwell_queued_jobs", "Jobs that wait.", labels=["queue"])
        oldest = GaugeMetricFamily(
            "mixwell_oldest_queued_job_age_seconds", "Zero when none waits.", labels=["queue"]
        )
        for queue in get_args(Queue):
            backlog = backlogs.get(queue, census.Backlog(0, 0))
            queued.add_metric([queue], backlog.jobs)
            oldest.add_metric([queue], backlog.oldest_seconds)
        alive = len(census.live_workers(self._store))
        yield from (jobs, queued, oldest, GaugeMetricFamily("mixwell_workers", "Alive.", alive))
