"""SQLite or PostgreSQL. All that differs between them is here.

No query uses RETURNING, which the SQLite of RHEL 9 and Debian 11 lacks.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock
lazy from alembic import command, config, util

from mixwell.settings import SettingsError
from mixwell.store.errors import UnavailableError
from mixwell.store.tables import REVISION

_WAIT_SECONDS = 10


class Database:
    now: sa.ColumnElement[float]
    """The database's clock, which is the one clock that all hosts share."""

    def __init__(self, where: str | Path) -> None:
        url = _url(where)
        self._file = url.database if url.get_backend_name() == "sqlite" else None
        options: dict[str, Any] = {"hide_parameters": True, "pool_timeout": _WAIT_SECONDS}
        if self._file:
            arguments = {"timeout": _WAIT_SECONDS, "isolation_level": None}
            self.engine = sa.create_engine(url, connect_args=arguments, pool_size=20, **options)
            sa.event.listen(self.engine, "connect", _enforce_and_erase)
            clock = "((julianday('now') - 2440587.5) * 86400)"
        else:
            self.engine = sa.create_engine(url, pool_pre_ping=True, pool_size=10, **options)
            clock = "date_part('epoch', clock_timestamp())"
        self.now = sa.literal_column(clock, sa.Double)

    def pairs(self, document: sa.ColumnElement[Any]) -> sa.TableValuedAlias:
        """A JSON object of text, as a table of `key` and `value`."""
        each = sa.func.json_each if self._file else sa.func.json_each_text
        return each(document).table_valued("key", "value")

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError) as error:
            raise UnavailableError(f"The database failed: {error.orig}") from error
        except sa.exc.TimeoutError as error:
            raise UnavailableError("Every database connection is busy.") from error

    @contextmanager
    def write(self, lock: str | None = None) -> Iterator[sa.Connection]:
        """One transaction. Those that name the same lock take turns."""
        with self.read() as connection, connection.begin():
            if self._file:
                # A deferred transaction that reads and then writes fails without waiting.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # Or a frozen process would hold its locks for as long as it stays frozen.
                connection.exec_driver_sql(
                    f"SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'"
                )
                if lock is not None:
                    key = sa.literal(zlib.crc32(lock.encode()), sa.BigInteger)
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))
            yield connection

    def migrate(self) -> None:
        """Bring the tables up to date. Any number of processes may do so at once."""
        with FileLock(f"{self._file}.lock") if self._file else nullcontext():
            with self.read() as connection:
                if self._file:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                if _revision(connection) == REVISION:
                    return
            alembic = config.Config()
            alembic.set_main_option("script_location", "mixwell.store:migrations")
            with self.write(lock="the tables") as connection:
                alembic.attributes["connection"] = connection
                try:
                    command.upgrade(alembic, "head")
                except util.CommandError as error:
                    raise SettingsError(
                        f"The database was written by a newer Mixwell. Upgrade this one. {error}"
                    ) from error


def _url(where: str | Path) -> sa.URL:
    if isinstance(where, Path):
        return sa.URL.create("sqlite", database=str(where))
    if where.startswith("sqlite:///"):
        return sa.make_url(where)
    if not where.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        raise SettingsError("MIXWELL_DATABASE_URL must begin with postgresql:// or sqlite:///.")
    url = sa.make_url(where).set(drivername="postgresql+psycopg")
    timeouts = {"connect_timeout": "3", "tcp_user_timeout": str(_WAIT_SECONDS * 1000)}
    return url.set(query={**timeouts, **url.query})


def _enforce_and_erase(connection: Any, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
