"""The app, put together."""

import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI

from mixwell.api import (
    catalogue,
    datasets,
    errors,
    events,
    fits,
    jobs,
    openapi,
    operations,
    reports,
    results,
    submission,
    trials,
)
from mixwell.api.access import Access
from mixwell.api.computing.pool import Pool
from mixwell.api.computing.process import Source
from mixwell.api.context import Service
from mixwell.api.exchange import MAX_JSON_BYTES, Exchange
from mixwell.api.pacing import Pacing
from mixwell.api.validation import refuse_unknown_parameters
from mixwell.api.watcher import Watcher
from mixwell.settings import Settings
from mixwell.store import open_store, webhooks
from mixwell.store.broker import Broker
from mixwell.store.sweep import start_sweeping

ROUTERS = (
    datasets.router,
    fits.router,
    submission.router,
    catalogue.router,
    jobs.router,
    events.router,
    results.router,
    reports.router,
    trials.router,
)
_FORM_BYTES = 4096
"""Room for what multipart encoding adds to a file."""


def create_app(settings: Settings, source: Source, is_stopping: Callable[[], bool]) -> FastAPI:
    store, broker = open_store(settings), Broker(settings)
    store.database.migrate()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        publisher, stop = ThreadPoolExecutor(1), threading.Event()
        watcher = Watcher(store, is_stopping)
        app.state.service = Service(
            store, broker, publisher, watcher, Pool(source, settings), source.folder
        )
        start_sweeping(store, broker, stop, *webhooks.sweeps(store))
        yield
        stop.set()
        publisher.shutdown(wait=False, cancel_futures=True)

    app = FastAPI(
        title="Mixwell",
        version=version("mixwell"),
        description=openapi.DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    upload_bytes = settings.limits.upload_bytes + _FORM_BYTES
    for router, limit in (
        (datasets.uploads, upload_bytes),
        *((router, MAX_JSON_BYTES) for router in ROUTERS),
    ):
        app.include_router(
            router,
            prefix="/v1",
            dependencies=[Depends(refuse_unknown_parameters)],
            responses=errors.responses(401, 403, 422, 429, 503),
            max_body_size=limit,
        )
    app.include_router(operations.router, responses=errors.responses(403))
    errors.add_handlers(app)
    app.add_middleware(Pacing, upload_path="/v1/datasets")
    app.add_middleware(Access, settings=settings)
    app.add_middleware(Exchange, max_upload_mb=settings.max_upload_mb)
    openapi.complete(app)
    return app
