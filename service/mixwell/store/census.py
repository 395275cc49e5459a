"""Which workers are alive, and how the queues stand."""

from dataclasses import dataclass

import sqlalchemy as sa

from mixwell.store import Store
from mixwell.store.tables import jobs, workers


@dataclass(frozen=True)
class Backlog:
    jobs: int
    oldest_seconds: float


def check_in(store: Store, worker: str) -> None:
    now = store.database.now
    with store.database.write(lock="the workers") as connection:
        connection.execute(workers.delete().where((workers.c.name == worker) | ~_is_live(store)))
        connection.execute(workers.insert().values(name=worker, seen_at=now))


def check_out(store: Store, worker: str) -> None:
    with store.database.write(lock="the workers") as connection:
        connection.execute(workers.delete().filter_by(name=worker))


def live_workers(store: Store) -> list[str]:
    with store.database.read() as connection:
        return list(connection.scalars(sa.select(workers.c.name).where(_is_live(store))))


def _is_live(store: Store) -> sa.ColumnElement[bool]:
    silence = max(store.settings.lease_seconds, 3 * store.settings.sweep_seconds)
    return workers.c.seen_at > store.database.now - silence


def jobs_by_state(store: Store) -> dict[str, int]:
    with store.database.read() as connection:
        query = sa.select(jobs.c.state, sa.func.count()).group_by(jobs.c.state)
        return dict(connection.execute(query).all())


def backlogs(store: Store) -> dict[str, Backlog]:
    """By queue."""
    age = store.database.now - sa.func.min(jobs.c.created_at)
    query = sa.select(jobs.c.queue, sa.func.count(), age).filter_by(state="queued", awaited=0)
    with store.database.read() as connection:
        found = connection.execute(query.group_by(jobs.c.queue))
        return {queue: Backlog(count, seconds) for queue, count, seconds in found}
