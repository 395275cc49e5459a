"""Jobs as their owners see them: submit, look up, cancel."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from mixwell.kinds import Queue
from mixwell.schemas.jobs import ACTIVE, JobLog, LogEntry
from mixwell.schemas.lists import JobFilter
from mixwell.store import Store, catalogue, rows, states
from mixwell.store.errors import KeyReusedError, QueueFullError, WrongStateError
from mixwell.store.records import JobRecord
from mixwell.store.tables import datasets, jobs, log_entries, needs


@dataclass(frozen=True)
class NewJob:
    owner: str
    kind: str
    queue: Queue
    request: dict[str, Any]
    resolved: dict[str, Any]
    idempotency_key: str | None = None
    dataset_ids: Sequence[str] = ()
    job_ids: Sequence[str] = ()
    kept_ids: Sequence[str] = ()
    """Those that it goes on needing after it has succeeded."""
    name: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    children: Sequence[NewJob] = ()
    error: dict[str, Any] | None = None
    """Of a child that has failed its check."""


# A parent stands for all its children.
_WAITING = sa.select(sa.func.count()).where(
    jobs.c.state.in_(ACTIVE),
    jobs.c.place == 0,
    (jobs.c.state == "queued") | (jobs.c.awaited > 0),
)


def create(store: Store, new: NewJob) -> tuple[JobRecord, bool]:
    """The job, and whether it is new rather than an earlier one with the same idempotency key.

    What it needs is the owner's, and cannot be deleted from here on.
    """
    with store.database.write(lock=new.owner) as connection:
        if earlier := _with_key(connection, new):
            return earlier, False
        for table, ids in ((datasets, new.dataset_ids), (jobs, new.job_ids)):
            for needed in ids:
                rows.owned(connection, table, new.owner, needed)
        queued = connection.execute(_WAITING.where(jobs.c.owner == new.owner)).scalar_one()
        if queued >= store.settings.max_queued_jobs:
            raise QueueFullError(
                f"You have {queued} jobs queued, which is the limit. "
                "Wait for some to start, or cancel some."
            )
        (job_id,) = _insert(store, connection, [new])
        states.changed(store, connection, job_id, "Queued.")
        child_ids = _insert(store, connection, new.children, job_id) if new.children else []
        for child_id, child in zip(child_ids, new.children, strict=True):
            if child.error:
                failed = states.ended(store, "failed") | {"error": child.error}
                connection.execute(jobs.update().filter_by(id=child_id).values(failed))
                states.changed(store, connection, child_id, f"Failed. {child.error['message']}")
        return JobRecord(**rows.owned(connection, jobs, new.owner, job_id)._mapping), True


def _insert(
    store: Store, connection: sa.Connection, several: Sequence[NewJob], parent_id: str | None = None
) -> list[str]:
    ids, now = sorted(rows.new_id() for _ in several), store.database.now
    queued = {"state": "queued", "phase": "queued", "attempt": 0, "fraction": 0, "created_at": now}
    # Children are published as a sweep does it.
    queued |= {"parent_id": parent_id, "published_at": 0 if parent_id else now}
    own = ("owner", "kind", "queue", "request", "resolved", "idempotency_key", "name", "labels")
    made, needed = [], []
    for place, (id, new) in enumerate(zip(ids, several, strict=True), bool(parent_id)):
        placed = {"id": id, "place": int(place), "awaited": len(new.children)}
        made.append({name: getattr(new, name) for name in own} | placed)
        for other in {*new.dataset_ids, *new.job_ids}:
            needed.append({"job_id": id, "needed_id": other, "lasts": other in new.kept_ids})
    connection.execute(jobs.insert().values(queued), made)
    if needed:
        connection.execute(needs.insert(), needed)
    return ids


def earlier_submission(store: Store, new: NewJob) -> JobRecord | None:
    if new.idempotency_key is None:
        return None
    with store.database.read() as connection:
        return _with_key(connection, new)


def _with_key(connection: sa.Connection, new: NewJob) -> JobRecord | None:
    if new.idempotency_key is None:
        return None
    query = jobs.select().filter_by(owner=new.owner, idempotency_key=new.idempotency_key)
    if not (row := connection.execute(query).first()):
        return None
    if (row.kind, row.request) != (new.kind, new.request):
        raise KeyReusedError(
            f"This Idempotency-Key made job `{row.id}` from a different request. Use a new key. "
            "If only the dataset's id is new, give its upload a key too."
        )
    return JobRecord(**row._mapping)


def get(store: Store, owner: str, job_id: str) -> JobRecord:
    with store.database.read() as connection:
        return JobRecord(**rows.owned(connection, jobs, owner, job_id)._mapping)


def children(store: Store, owner: str, job_id: str) -> list[JobRecord]:
    query = jobs.select().filter_by(parent_id=job_id, owner=owner).order_by(jobs.c.place)
    with store.database.read() as connection:
        return [JobRecord(**row._mapping) for row in connection.execute(query)]


def page(
    store: Store, owner: str, limit: int, cursor: str | None, wanted: JobFilter | None = None
) -> tuple[list[JobRecord], str | None]:
    where = catalogue.matching(store, jobs, owner, wanted or JobFilter())
    with store.database.read() as connection:
        found, cursor = rows.page(connection, jobs, limit, cursor, where)
    return [JobRecord(**row._mapping) for row in found], cursor


Status = tuple[str, int, str, float]
_STATUSES = sa.select(jobs.c.id, jobs.c.state, jobs.c.attempt, jobs.c.phase, jobs.c.fraction).where(
    jobs.c.id.in_(sa.bindparam("ids", expanding=True))
)


def status(job: JobRecord) -> Status:
    """All that changes as a job runs."""
    return job.state, job.attempt, job.phase, job.fraction


def statuses(store: Store, job_ids: Collection[str]) -> dict[str, Status]:
    with store.database.read() as connection:
        return {row[0]: row[1:] for row in connection.execute(_STATUSES, {"ids": list(job_ids)})}


def cancel(store: Store, owner: str, job_id: str) -> JobRecord:
    """The job and its children are cancelled at once. Workers see that, and end the work."""
    with store.database.write(lock=owner) as connection:
        rows.owned(connection, jobs, owner, job_id)
        family = ((jobs.c.id == job_id) | (jobs.c.parent_id == job_id)) & jobs.c.state.in_(ACTIVE)
        ids = connection.scalars(sa.select(jobs.c.id).where(family).order_by(jobs.c.place)).all()
        connection.execute(jobs.update().where(family).values(states.ended(store, "cancelled")))
        for id in ids:
            states.changed(store, connection, id, "Cancelled by its owner.")
        job = JobRecord(**rows.owned(connection, jobs, owner, job_id)._mapping)
    if job.state != "cancelled":
        raise WrongStateError(f"Job `{job_id}` has already {job.state}.")
    return job


def log(store: Store, owner: str, job_id: str) -> JobLog:
    with store.database.read() as connection:
        rows.owned(connection, jobs, owner, job_id)
        query = log_entries.select().filter_by(job_id=job_id).order_by(log_entries.c.id)
        entries = [
            LogEntry(time=row.time, message=row.message) for row in connection.execute(query)
        ]
    return JobLog(entries=entries)
