"""Jobs as workers see them. A claim is a lease, and only its holder's writes take effect.

Every function that takes a claimed job does nothing, and says so, once the job has been
cancelled, deleted or given to another attempt.
"""

import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from mixwell.kinds import Queue
from mixwell.schemas.jobs import JobError
from mixwell.store import Store, datasets, states, trash
from mixwell.store.records import DatasetRecord, JobRecord, job_folder
from mixwell.store.tables import jobs

_READY = (jobs.c.state == "queued") & (jobs.c.awaited == 0)


def is_ready(queue: Queue) -> sa.ColumnElement[bool]:
    return _READY & (jobs.c.queue == queue)


def claim_next(store: Store, queue: Queue, worker: str) -> JobRecord | None:
    """Owners take turns. An owner's own jobs go before children, and parents share the rest."""
    owners = sa.select(jobs.c.owner).where(is_ready(queue)).distinct().subquery()
    served = sa.select(sa.func.max(jobs.c.started_at)).filter_by(owner=owners.c.owner, queue=queue)
    turn = sa.select(owners.c.owner).order_by(sa.func.coalesce(served.scalar_subquery(), 0))
    first = sa.select(jobs.c.id).where(is_ready(queue)).order_by(jobs.c.place, jobs.c.id).limit(1)
    while True:
        with store.database.read() as connection:
            if (owner := connection.scalar(turn.limit(1))) is None:
                return None
            job_id = connection.scalar(first.filter_by(owner=owner))
        if job_id and (job := claim(store, job_id, worker)):
            return job


def claim(store: Store, job_id: str, worker: str) -> JobRecord | None:
    """Start an attempt, unless the job is no longer queued."""
    folder = f"{job_folder(job_id)}/{secrets.token_hex(8)}"
    update = jobs.update().where(jobs.c.id == job_id, _READY)
    running = update.values(
        state="running",
        attempt=jobs.c.attempt + 1,
        folder=folder,
        lease_until=store.database.now + store.settings.lease_seconds,
        phase="starting",
        # A parent has been under way since its first child started.
        started_at=sa.func.coalesce(
            sa.case((jobs.c.fraction > 0, jobs.c.started_at)), store.database.now
        ),
    )
    with store.database.read() as connection:
        owner = connection.scalar(sa.select(jobs.c.owner).filter_by(id=job_id))
    with store.database.write(lock=owner) as connection:
        if not connection.execute(running).rowcount:
            return None
        attempt = connection.scalar(sa.select(jobs.c.attempt).filter_by(id=job_id))
        trash.reserve(store, connection, folder)
        return states.changed(store, connection, job_id, f"Attempt {attempt} started on {worker}.")


def is_held(store: Store, job: JobRecord) -> bool:
    with store.database.read() as connection:
        return connection.scalar(sa.select(jobs.c.id).where(_held(job))) is not None


def renew(
    store: Store, job: JobRecord, phase: str, fraction: float, notes: Sequence[str] = ()
) -> bool:
    lease_until = store.database.now + store.settings.lease_seconds
    values = {"lease_until": lease_until, "phase": phase, "fraction": fraction}
    with store.database.write() as connection:
        if not connection.execute(jobs.update().where(_held(job)).values(values)).rowcount:
            return False
        for message in notes:
            states.note(store, connection, job.id, message)
    return True


def succeed(
    store: Store,
    job: JobRecord,
    outputs: Sequence[str],
    made: Sequence[DatasetRecord] = (),
    verdict: str | None = None,
) -> bool:
    """Publish the attempt's blobs and the datasets that it made, all or nothing."""
    values = states.ended(store, "succeeded") | {
        "fraction": 1,
        "outputs": list(outputs),
        "verdict": verdict,
    }
    with store.database.write(lock=job.owner) as connection:
        if not _change(store, connection, job, values, "Succeeded."):
            return False
        trash.keep(store, connection, str(job.folder))
        for dataset in made:
            datasets.commit(store, connection, dataset)
    return True


def fail(store: Store, job: JobRecord, error: JobError, retry: bool = False) -> bool:
    """With `retry`, the job is queued again if it has attempts left."""
    with store.database.write(lock=job.owner) as connection:
        return _fail(store, connection, job, error, retry)


def release(store: Store, job: JobRecord) -> bool:
    """Queue the job again without spending an attempt."""
    values = _QUEUED | {"attempt": job.attempt - 1}
    with store.database.write(lock=job.owner) as connection:
        return _change(store, connection, job, values, "Queued again: its worker is shutting down.")


def expire(store: Store) -> list[JobRecord]:
    """Take back the jobs whose workers have gone silent."""
    lapsed = jobs.select().where(jobs.c.state == "running", jobs.c.lease_until < store.database.now)
    with store.database.read() as connection:
        owners = {row.owner for row in connection.execute(lapsed)}
    error = JobError(code="interrupted", message="The job's worker stopped answering.")
    taken = []
    for owner in owners:
        with store.database.write(lock=owner) as connection:
            query = lapsed.filter_by(owner=owner).with_for_update(skip_locked=True)
            found = [JobRecord(**row._mapping) for row in connection.execute(query)]
            taken += [job for job in found if _fail(store, connection, job, error, retry=True)]
    return taken


_QUEUED = states.QUEUED | {"fraction": 0}


def _fail(
    store: Store, connection: sa.Connection, job: JobRecord, error: JobError, retry: bool
) -> bool:
    if retry and job.attempt < store.settings.max_attempts:
        return _change(store, connection, job, _QUEUED, f"Queued again. {error.message}")
    if retry:
        message = f"{error.message} That was attempt {job.attempt}, the last."
        error = error.model_copy(update={"message": message})
    values = states.ended(store, "failed") | {"error": error.model_dump(mode="json")}
    return _change(store, connection, job, values, f"Failed. {error.message}")


def _held(job: JobRecord) -> sa.ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.state == "running") & (jobs.c.folder == job.folder)


def _change(
    store: Store, connection: sa.Connection, job: JobRecord, values: dict[str, Any], message: str
) -> bool:
    if not connection.execute(jobs.update().where(_held(job)).values(values)).rowcount:
        return False
    states.changed(store, connection, job.id, message)
    return True
