"""Repairs what crashes leave. Every API and worker process sweeps; each step is safe to repeat."""

import json
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import get_args

import sqlalchemy as sa

from mixwell.kinds import Queue
from mixwell.store import Store, events, leases, removal, trash
from mixwell.store.broker import Broker
from mixwell.store.errors import RefusedError, UnavailableError
from mixwell.store.outputs import Outputs
from mixwell.store.records import JobRecord
from mixwell.store.tables import jobs

_log = logging.getLogger(__name__)
_PATIENCE_SECONDS = 600


def start_sweeping(
    store: Store, broker: Broker, stop: threading.Event, *more: Callable[[], None]
) -> None:
    """Each step has a thread, so that one part's outage holds up no other's repair."""
    steps = (partial(_requeue, store, broker), partial(_tidy, store), *more)
    for step in steps:
        arguments = (step, store.settings.sweep_seconds, stop)
        threading.Thread(target=_repeat, args=arguments, daemon=True).start()


def _repeat(step: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            step()
        except UnavailableError as error:
            _log.warning("A sweep must wait. %s", error)
        except Exception:
            _log.exception("A sweep failed.")
        stop.wait(seconds)


def _requeue(store: Store, broker: Broker) -> None:
    for job in leases.expire(store):
        _log.warning("A lease ran out.", extra={"fields": {"job_id": job.id}})
    republish(store, broker)


def _tidy(store: Store) -> None:
    removal.apply_retention(store)
    trash.empty(store)
    events.expire(store)
    _read_old_verdicts(store)


def _read_old_verdicts(store: Store) -> None:
    with store.database.read() as connection:
        found = connection.execute(jobs.select().filter_by(verdict="unread").limit(200)).all()
    for row in found:
        verdict = None
        with suppress(RefusedError):
            summary = Outputs(store, JobRecord(**row._mapping)).document("summary")
            verdict = json.loads(summary)["health"]["verdict"]
        with store.database.write() as connection:
            connection.execute(jobs.update().filter_by(id=row.id).values(verdict=verdict))


def republish(store: Store, broker: Broker) -> None:
    """Publish the queued jobs that have no message yet, or whose messages may have been lost."""
    for queue in get_args(Queue):
        _republish(store, broker, queue)


def _republish(store: Store, broker: Broker, queue: Queue) -> None:
    now = store.database.now
    queued = leases.is_ready(queue)
    with store.database.read() as connection:
        if not connection.execute(jobs.select().where(queued).limit(1)).first():
            return
    # While Redis holds messages, a job that waits is most likely just waiting for its turn.
    patience = _PATIENCE_SECONDS if broker.length(queue) else store.settings.sweep_seconds
    overdue = sa.select(jobs.c.id).where(queued, jobs.c.published_at < now - patience).limit(900)
    with store.database.write(lock="the queues") as connection:
        ids = connection.scalars(
            overdue.order_by(jobs.c.id).with_for_update(skip_locked=True)
        ).all()
        connection.execute(jobs.update().where(jobs.c.id.in_(ids)).values(published_at=now))
    for job_id in ids:
        broker.publish(job_id, queue)
