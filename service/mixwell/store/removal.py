"""Deleting datasets and jobs with their blobs, on request or when retention ends."""

from collections.abc import Collection
from contextlib import suppress

import sqlalchemy as sa

from mixwell.schemas.lists import Deletion, Filter
from mixwell.store import Store, catalogue, rows, trash
from mixwell.store.errors import InUseError, NotFoundError, RefusedError
from mixwell.store.records import dataset_folder, job_folder
from mixwell.store.tables import datasets, jobs, needs

_USER, _CHILD = jobs.alias("needing"), jobs.alias("child")
# A child is deleted with its parent, so that is the one to name.
_USES = (
    sa.select(sa.func.coalesce(_USER.c.parent_id, _USER.c.id))
    .join_from(needs, _USER, _USER.c.id == needs.c.job_id)
    # Unfinished, or succeeded. Asked of `state`, SQLite would go through every job by that index.
    .where(_USER.c.finished_at.is_(None) | (needs.c.lasts & _USER.c.outputs.is_not(None)))
    .distinct()
)


def delete_dataset(store: Store, owner: str, dataset_id: str) -> None:
    _delete(store, datasets, owner, dataset_id)
    trash.discard(store, dataset_folder(dataset_id))


def delete_job(store: Store, owner: str, job_id: str) -> None:
    """A job that is still running loses its lease, which ends the work.

    Its children go with it, and a sweep removes their blobs.
    """
    _delete(store, jobs, owner, job_id)
    trash.discard(store, job_folder(job_id))


def delete_all(
    store: Store, table: sa.Table, owner: str, wanted: Filter, dry_run: bool
) -> Deletion:
    """Newest first, since a job is younger than all that it needs. A sweep removes the blobs."""
    query = sa.select(table.c.id).where(*catalogue.matching(store, table, owner, wanted))
    with store.database.read() as connection:
        ids = connection.scalars(query.order_by(table.c.id.desc())).all()
    deleted, kept = dict[str, None](), dict[str, str]()
    for id in ids:
        try:
            if dry_run:
                with store.database.read() as connection:
                    _check_unused(connection, table, owner, id, deleted)
            else:
                _delete(store, table, owner, id)
            deleted[id] = None
        except InUseError as error:
            kept[id] = str(error)
        except NotFoundError:
            pass  # Another request has deleted it.
    return Deletion(dry_run=dry_run, deleted=list(deleted), kept=kept)


def _check_unused(
    connection: sa.Connection, table: sa.Table, owner: str, id: str, gone: Collection[str] = ()
) -> None:
    if parent := rows.owned(connection, table, owner, id)._mapping.get("parent_id"):
        raise InUseError(f"This job is part of job `{parent}`, and is deleted with that.")
    family = sa.select(_CHILD.c.id).filter_by(parent_id=id).union_all(sa.select(sa.literal(id)))
    found = connection.scalars(_USES.where(needs.c.needed_id.in_(family)))
    if users := [user for user in found if user not in gone]:
        named = ", ".join(f"`{user}`" for user in users[:5]) + " and more" * (len(users) > 5)
        raise InUseError(
            f"This {table.name.removesuffix('s')} is needed by job {named}. Delete that first."
        )


def _delete(store: Store, table: sa.Table, owner: str, id: str) -> None:
    with store.database.write(lock=owner) as connection:
        _check_unused(connection, table, owner, id)
        for child in connection.scalars(sa.select(jobs.c.id).filter_by(parent_id=id)).all():
            trash.add(connection, job_folder(child))
        connection.execute(jobs.delete().filter_by(parent_id=id))
        connection.execute(table.delete().filter_by(id=id))
        trash.add(connection, job_folder(id) if table is jobs else dataset_folder(id))


def apply_retention(store: Store) -> None:
    if (days := store.settings.retention_days) is None:
        return
    since = store.database.now - days * 86400
    for table, is_due, delete in (
        (jobs, (jobs.c.finished_at < since) & jobs.c.parent_id.is_(None), delete_job),
        (datasets, datasets.c.created_at < since, delete_dataset),
    ):
        is_used = _USES.where(needs.c.needed_id == table.c.id).exists()
        expired = sa.select(table.c.owner, table.c.id).where(is_due, ~is_used)
        with store.database.read() as connection:
            found = connection.execute(expired.limit(100)).all()
        for owner, id in found:
            with suppress(RefusedError):
                delete(store, owner, id)
