"""Deleting datasets and jobs with their blobs, on request or when retention ends."""

from contextlib import suppress

import sqlalchemy as sa

from mixwell.schemas.jobs import ACTIVE
from mixwell.store import Store, rows, trash
from mixwell.store.errors import InUseError, RefusedError
from mixwell.store.records import dataset_folder, job_folder
from mixwell.store.tables import datasets, jobs, needs

_USER = jobs.alias("needing")
# A finished fit goes on needing its dataset, because scenarios and allocations start from it.
_USES = (
    sa.select(needs.c.job_id)
    .join(_USER, _USER.c.id == needs.c.job_id)
    .where(_USER.c.state.in_(ACTIVE) | ((_USER.c.kind == "fit") & (_USER.c.state == "succeeded")))
)


def delete_dataset(store: Store, owner: str, dataset_id: str) -> None:
    _delete(store, datasets, owner, dataset_id, dataset_folder(dataset_id))


def delete_job(store: Store, owner: str, job_id: str) -> None:
    """A job that is still running loses its lease, which ends the work."""
    _delete(store, jobs, owner, job_id, job_folder(job_id))


def _uses(table: sa.Table, id: str | sa.ColumnElement[str]) -> sa.Select[str]:
    uses = _USES.where(needs.c.needed_id == id)
    return uses if table is datasets else uses.where(_USER.c.state.in_(ACTIVE))


def _delete(store: Store, table: sa.Table, owner: str, id: str, folder: str) -> None:
    with store.database.write(lock=owner) as connection:
        rows.owned(connection, table, owner, id)
        if users := connection.scalars(_uses(table, id).limit(6)).all():
            named = ", ".join(f"`{user}`" for user in users[:5]) + " and more" * (len(users) > 5)
            raise InUseError(
                f"This {table.name.removesuffix('s')} is needed by job {named}. Delete that first."
            )
        connection.execute(table.delete().filter_by(id=id))
        trash.add(connection, folder)
    trash.discard(store, folder)


def apply_retention(store: Store) -> None:
    if (days := store.settings.retention_days) is None:
        return
    for table, since, delete in (
        (jobs, jobs.c.finished_at, delete_job),
        (datasets, datasets.c.created_at, delete_dataset),
    ):
        expired = sa.select(table.c.owner, table.c.id).where(
            since < store.database.now - days * 86400, ~_uses(table, table.c.id).exists()
        )
        with store.database.read() as connection:
            found = connection.execute(expired.limit(100)).all()
        for owner, id in found:
            with suppress(RefusedError):
                delete(store, owner, id)
