"""Each change of a job's state, in order for its owner. They feed the stream and webhooks."""

from collections.abc import Collection

import sqlalchemy as sa

from mixwell.schemas.jobs import Event
from mixwell.store import Store
from mixwell.store.records import JobRecord
from mixwell.store.tables import events

KEPT_SECONDS = 7 * 86400
PER_SECOND = 1_000_000
"""An event's number is its time in microseconds, or just above that of the one before."""


def record(store: Store, connection: sa.Connection, job: JobRecord) -> None:
    """Under the owner's lock, so that numbers become visible in order."""
    latest = sa.select(sa.func.max(events.c.number)).filter_by(owner=job.owner).scalar_subquery()
    now, before = connection.execute(sa.select(store.database.now, latest)).one()
    brief = job.shown().model_dump(exclude={"request"})
    number = max(int(now * PER_SECOND), (before or 0) + 1)
    event = Event(id=number, type=f"job.{job.state}", timestamp=now, data=brief)
    is_news = job.finished_at is not None and job.parent_id is None
    insert = events.insert().values(
        owner=job.owner,
        number=number,
        job_id=job.id,
        body=event.model_dump_json(),
        due_at=now if is_news else None,
        tries=0,
    )
    connection.execute(insert)


def latest(store: Store, owners: Collection[str]) -> dict[str, int]:
    last = sa.select(sa.func.coalesce(sa.func.max(events.c.number), 0))
    with store.database.read() as connection:
        return {own: connection.execute(last.filter_by(owner=own)).scalar_one() for own in owners}


def after(store: Store, owner: str, number: int) -> list[tuple[int, str]]:
    """The next few, each as its number and its JSON."""
    query = sa.select(events.c.number, events.c.body).filter_by(owner=owner)
    query = query.where(events.c.number > number).order_by(events.c.number).limit(100)
    with store.database.read() as connection:
        return [(row.number, row.body) for row in connection.execute(query)]


def expire(store: Store) -> None:
    with store.database.read() as connection:
        now = connection.execute(sa.select(store.database.now)).scalar_one()
        is_old = events.c.number < int((now - KEPT_SECONDS) * PER_SECOND)
        if not connection.scalar(sa.select(sa.exists().where(is_old))):
            return
    with store.database.write() as connection:
        connection.execute(events.delete().where(is_old))
