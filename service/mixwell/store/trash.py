"""Blob folders are listed as trash unless a row points to them, so no crash can strand one.

A folder is listed before it is written, struck off in the transaction that points to it, and
listed again in the transaction that deletes that pointer.
"""

from contextlib import suppress

import sqlalchemy as sa

from mixwell.store import Store
from mixwell.store.errors import UnavailableError
from mixwell.store.tables import trash


def reserve(store: Store, connection: sa.Connection, folder: str) -> None:
    """List a folder that is about to be written, for removal once no writer can be left."""
    due_at = store.database.now + store.settings.job_timeout_seconds + 3600
    connection.execute(trash.insert().values(folder=folder, due_at=due_at))


def keep(store: Store, connection: sa.Connection, folder: str) -> None:
    """Strike off a reserved folder. Raises, and so undoes the transaction, if it may be gone."""
    is_intact = (trash.c.folder == folder) & (trash.c.due_at > store.database.now)
    if not connection.execute(trash.delete().where(is_intact)).rowcount:
        raise UnavailableError(f"{folder} was given up before it could be kept.")


def add(connection: sa.Connection, folder: str) -> None:
    connection.execute(trash.insert().values(folder=folder, due_at=0))


def discard(store: Store, folder: str) -> None:
    """Remove a folder now, unless it has been kept. If that fails, a sweep does it later."""
    with suppress(UnavailableError):
        with store.database.write() as connection:
            due = trash.update().where(trash.c.folder == folder).values(due_at=0)
            is_trash = connection.execute(due).rowcount
        if is_trash:
            _remove(store, folder)


def empty(store: Store) -> None:
    with store.database.read() as connection:
        due = sa.select(trash.c.folder).where(trash.c.due_at < store.database.now).limit(200)
        folders = connection.scalars(due).all()
    for folder in folders:
        _remove(store, folder)


def _remove(store: Store, folder: str) -> None:
    store.blobs.remove(folder)
    with store.database.write() as connection:
        connection.execute(trash.delete().where(trash.c.folder == folder))
