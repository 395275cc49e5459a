"""Jobs as workers see them. A claim is a lease, and only its holder's writes take effect.

Every function that takes a claimed job does nothing, and says so, once the job has been
cancelled, deleted or given to another attempt.
"""

import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from mixwell.schemas.jobs import JobError
from mixwell.store import Store, datasets, trash
from mixwell.store.jobs import note
from mixwell.store.records import DatasetRecord, JobRecord, job_folder
from mixwell.store.tables import jobs


def claim(store: Store, job_id: str, worker: str) -> JobRecord | None:
    """Start an attempt, unless the job is no longer queued."""
    folder = f"{job_folder(job_id)}/{secrets.token_hex(8)}"
    update = jobs.update().filter_by(id=job_id, state="queued")
    running = update.values(
        state="running",
        attempt=jobs.c.attempt + 1,
        folder=folder,
        lease_until=store.database.now + store.settings.lease_seconds,
        phase="starting",
        started_at=store.database.now,
    )
    with store.database.write() as connection:
        if not connection.execute(running).rowcount:
            return None
        row = connection.execute(jobs.select().filter_by(id=job_id)).one()
        trash.reserve(store, connection, folder)
        note(store, connection, job_id, f"Attempt {row.attempt} started on {worker}.")
    return JobRecord(**row._mapping)


def is_held(store: Store, job: JobRecord) -> bool:
    with store.database.read() as connection:
        return connection.scalar(sa.select(jobs.c.id).where(_held(job))) is not None


def renew(
    store: Store, job: JobRecord, phase: str, fraction: float, notes: Sequence[str] = ()
) -> bool:
    lease_until = store.database.now + store.settings.lease_seconds
    values = {"lease_until": lease_until, "phase": phase, "fraction": fraction}
    with store.database.write() as connection:
        return _change(store, connection, job, values, *notes)


def succeed(
    store: Store, job: JobRecord, outputs: Sequence[str], made: Sequence[DatasetRecord] = ()
) -> bool:
    """Publish the attempt's blobs and the datasets that it made, all or nothing."""
    values = _ended(store, "succeeded") | {"fraction": 1, "outputs": list(outputs)}
    with store.database.write() as connection:
        if not _change(store, connection, job, values, "Succeeded."):
            return False
        trash.keep(store, connection, str(job.folder))
        for dataset in made:
            datasets.commit(store, connection, dataset)
    return True


def fail(store: Store, job: JobRecord, error: JobError, retry: bool = False) -> bool:
    """With `retry`, the job is queued again if it has attempts left."""
    with store.database.write() as connection:
        return _fail(store, connection, job, error, retry)


def release(store: Store, job: JobRecord) -> bool:
    """Queue the job again without spending an attempt."""
    values = _QUEUED | {"attempt": job.attempt - 1}
    with store.database.write() as connection:
        return _change(store, connection, job, values, "Queued again: its worker is shutting down.")


def expire(store: Store) -> list[JobRecord]:
    """Take back the jobs whose workers have gone silent."""
    lapsed = jobs.select().where(jobs.c.state == "running", jobs.c.lease_until < store.database.now)
    with store.database.read() as connection:
        if not connection.execute(lapsed).first():
            return []
    error = JobError(code="interrupted", message="The job's worker stopped answering.")
    with store.database.write() as connection:
        found = connection.execute(lapsed.with_for_update(skip_locked=True)).all()
        taken = [JobRecord(**row._mapping) for row in found]
        return [job for job in taken if _fail(store, connection, job, error, retry=True)]


# With `published_at` at zero, the next sweep publishes the job.
_QUEUED = {"state": "queued", "phase": "queued", "fraction": 0, "published_at": 0}


def _fail(
    store: Store, connection: sa.Connection, job: JobRecord, error: JobError, retry: bool
) -> bool:
    if retry and job.attempt < store.settings.max_attempts:
        return _change(store, connection, job, _QUEUED, f"Queued again. {error.message}")
    if retry:
        message = f"{error.message} That was attempt {job.attempt}, the last."
        error = error.model_copy(update={"message": message})
    values = _ended(store, "failed") | {"error": error.model_dump(mode="json")}
    return _change(store, connection, job, values, f"Failed. {error.message}")


def _ended(store: Store, state: str) -> dict[str, Any]:
    return {"state": state, "phase": state, "finished_at": store.database.now}


def _held(job: JobRecord) -> sa.ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.state == "running") & (jobs.c.folder == job.folder)


def _change(
    store: Store, connection: sa.Connection, job: JobRecord, values: dict[str, Any], *notes: str
) -> bool:
    if not connection.execute(jobs.update().where(_held(job)).values(values)).rowcount:
        return False
    for message in notes:
        note(store, connection, job.id, message)
    return True
