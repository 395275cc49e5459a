"""Machines that are older, newer or set up otherwise than a developer's."""

import asyncio
import os
import sqlite3  # noqa: F401
import subprocess
import sys

import psutil
import pytest

import platforms
from mixwell.stack import local_stack
from mixwell_stan import toolchain
from tests.support.api import Api
from tests.support.requests import SMALL


@pytest.mark.parametrize(
    ("system", "words"),
    [
        (("Linux", "x86_64", (3, 14)), "3.15 or later, and this is 3.14"),
        (("Linux", "x86_64", (3, 9)), "this is 3.9"),
        (("Darwin", "x86_64", (3, 15)), "Apple silicon"),
    ],
)
def test_a_system_that_is_not_supported_is_told_what_is(system, words):
    assert words in platforms.fault(*system)


def test_the_supported_systems_pass():
    assert platforms.fault("Darwin", "arm64", (3, 15)) is None
    assert subprocess.run([sys.executable, platforms.__file__]).returncode == 0


def test_a_program_can_be_installed_from_a_running_loop_as_in_a_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("MIXWELL_CACHE_DIR", str(tmp_path))

    async def cell():
        return toolchain.conda_prefix("zones", ["tzdata"], "Try again")

    assert (asyncio.run(cell()) / "share/zoneinfo/UTC").exists()


def test_jobs_run_on_an_sqlite_from_before_3_35(tmp_path):
    prefix = toolchain.conda_prefix("sqlite-3.33", ["sqlite 3.33.*"], "Try again")
    # Python's own library comes second, for the newer functions that it links to but we never call.
    own = {part.path for part in psutil.Process().memory_maps() if "libsqlite3" in part.path}
    old = {"LD_PRELOAD": ":".join([str(prefix / "lib/libsqlite3.so.0"), *own])}
    command = [sys.executable, "-c", "import sqlite3; print(sqlite3.sqlite_version)"]
    if not subprocess.check_output(command, env=os.environ | old).startswith(b"3.33"):
        pytest.skip("This Python has its SQLite built in.")
    with local_stack(tmp_path, environment=old) as url, Api(url) as api:
        dataset_id = api.simulate(**SMALL)["dataset_id"]
        assert [item["id"] for item in api.read("/v1/datasets")["items"]] == [dataset_id]
