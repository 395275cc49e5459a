"""What follows when a job's state changes: a line in its log, an event, and its parent's turn.

A parent has no worker while any child is unfinished. It is `queued` until one starts and then
`running`, with no lease. When the last has ended, it is queued to collect their results.

Every change of state is made under the owner's lock.
"""

from typing import Any

import sqlalchemy as sa

from mixwell.schemas.jobs import ACTIVE
from mixwell.store import Store, events
from mixwell.store.records import JobRecord
from mixwell.store.tables import jobs, log_entries

# With `published_at` at zero, the next sweep publishes the job.
QUEUED = {"state": "queued", "phase": "queued", "published_at": 0}


def ended(store: Store, state: str) -> dict[str, Any]:
    return {"state": state, "phase": state, "finished_at": store.database.now}


def changed(store: Store, connection: sa.Connection, job_id: str, message: str) -> JobRecord:
    job = JobRecord(**connection.execute(jobs.select().filter_by(id=job_id)).one()._mapping)
    note(store, connection, job_id, message)
    events.record(store, connection, job)
    if job.parent_id:
        _follow_children(store, connection, job.parent_id, job.state == "running")
    return job


def note(store: Store, connection: sa.Connection, job_id: str, message: str) -> None:
    """Add to the job's own log, which its owner can read."""
    text = message.replace("\0", "")
    connection.execute(
        log_entries.insert().values(job_id=job_id, time=store.database.now, message=text)
    )


def _follow_children(store: Store, connection: sa.Connection, job_id: str, starts: bool) -> None:
    waiting = jobs.update().where(jobs.c.id == job_id, jobs.c.state.in_(ACTIVE))
    if starts:
        running = waiting.filter_by(state="queued").values(
            state="running", phase="fitting", started_at=store.database.now
        )
        if connection.execute(running).rowcount:
            changed(store, connection, job_id, "Its first child has started.")
        return
    counts = sa.select(sa.func.count(), sa.func.count(jobs.c.finished_at))
    count, done = connection.execute(counts.where(jobs.c.parent_id == job_id)).one()
    progress = {"awaited": count - done, "fraction": round(0.95 * done / count, 3)}
    if done < count:
        phase = f"fitting: {done:,} of {count:,} have ended"
        connection.execute(waiting.values(progress | {"phase": phase}))
    elif connection.execute(waiting.values(progress | QUEUED)).rowcount:
        changed(store, connection, job_id, "Queued to collect its children's results.")
