import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mixwell.settings import SettingsError
from mixwell.store import tables

MIGRATE = """
import alembic.command
from mixwell.settings import load_settings
from mixwell.store import jobs, open_store
store = open_store(load_settings())
print(flush=True)
input()
store.database.migrate()
jobs.create(store, jobs.NewJob("trials", "fit", "long", {}, {}))
"""


def test_the_migrations_lead_to_the_declared_tables(store):
    with store.database.read() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_processes_that_start_together_all_migrate_safely(variables):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    processes = [subprocess.Popen([sys.executable, "-c", MIGRATE], **pipes) for _ in range(4)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    assert [process.wait() for process in processes] == [0] * 4


def test_a_database_from_a_newer_version_is_refused(store):
    with store.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SettingsError, match="newer Mixwell"):
        store.database.migrate()
