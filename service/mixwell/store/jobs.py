"""Jobs as their owners see them: submit, look up, cancel."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from mixwell.kinds import Queue
from mixwell.schemas.jobs import ACTIVE, JobLog, LogEntry, State
from mixwell.store import Store, rows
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


def create(store: Store, new: NewJob) -> tuple[JobRecord, bool]:
    """The job, and whether it is new rather than an earlier one with the same idempotency key.

    What it needs is the owner's, and cannot be deleted from here on.
    """
    now, job_id = store.database.now, rows.new_id()
    with store.database.write(lock=new.owner) as connection:
        if earlier := _with_key(connection, new):
            return earlier, False
        for table, ids in ((datasets, new.dataset_ids), (jobs, new.job_ids)):
            for needed in ids:
                rows.owned(connection, table, new.owner, needed)
        waiting = sa.select(sa.func.count()).select_from(jobs)
        queued = connection.execute(waiting.filter_by(state="queued", owner=new.owner)).scalar_one()
        if queued >= store.settings.max_queued_jobs:
            raise QueueFullError(
                f"You have {queued} jobs queued, which is the limit. "
                "Wait for some to start, or cancel some."
            )
        insert = jobs.insert().values(
            id=job_id,
            owner=new.owner,
            kind=new.kind,
            queue=new.queue,
            state="queued",
            request=new.request,
            resolved=new.resolved,
            idempotency_key=new.idempotency_key,
            attempt=0,
            phase="queued",
            fraction=0,
            created_at=now,
            published_at=now,
        )
        connection.execute(insert)
        job = JobRecord(**rows.owned(connection, jobs, new.owner, job_id)._mapping)
        for needed in {*new.dataset_ids, *new.job_ids}:
            connection.execute(needs.insert().values(job_id=job.id, needed_id=needed))
        note(store, connection, job.id, "Queued.")
    return job, True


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


def page(
    store: Store,
    owner: str,
    limit: int,
    cursor: str | None,
    state: State | None = None,
    kind: str | None = None,
) -> tuple[list[JobRecord], str | None]:
    with store.database.read() as connection:
        found, cursor = rows.page(
            connection, jobs, limit, cursor, owner=owner, state=state, kind=kind
        )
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
    """The job is cancelled at once. Its worker sees that, and ends the work."""
    with store.database.write() as connection:
        rows.owned(connection, jobs, owner, job_id)
        update = jobs.update().where(jobs.c.id == job_id, jobs.c.state.in_(ACTIVE))
        ended = update.values(state="cancelled", phase="cancelled", finished_at=store.database.now)
        if connection.execute(ended).rowcount:
            note(store, connection, job_id, "Cancelled by its owner.")
        job = JobRecord(**rows.owned(connection, jobs, owner, job_id)._mapping)
    if job.state != "cancelled":
        raise WrongStateError(f"Job `{job_id}` has already {job.state}.")
    return job


def note(store: Store, connection: sa.Connection, job_id: str, message: str) -> None:
    """Add to the job's own log, which its owner can read."""
    text = message.replace("\0", "")
    connection.execute(
        log_entries.insert().values(job_id=job_id, time=store.database.now, message=text)
    )


def log(store: Store, owner: str, job_id: str) -> JobLog:
    with store.database.read() as connection:
        rows.owned(connection, jobs, owner, job_id)
        query = log_entries.select().filter_by(job_id=job_id).order_by(log_entries.c.id)
        entries = [
            LogEntry(time=row.time, message=row.message) for row in connection.execute(query)
        ]
    return JobLog(entries=entries)
