import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from mixwell.stack import local_stack
from tests.support import servers
from tests.support.api import Api


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    """A developer's own MIXWELL_DATABASE_URL must never be where tests write."""
    kept = ("MIXWELL_CACHE_DIR", "MIXWELL_CONDA_CHANNEL", "MIXWELL_REFERENCE_DATA")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("MIXWELL_") and name not in kept:
                patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """As in a worker. Threads that wait for a busy core make small algebra many times slower."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """The URL of a real local stack: Redis, the API and a worker."""
    settings = {
        "MIXWELL_LOG_LEVEL": "debug",
        "MIXWELL_JOB_NICENESS": "0",
        "MIXWELL_GRACE_SECONDS": "0",
    }
    with local_stack(tmp_path_factory.mktemp("stack"), environment=settings) as url:
        yield url


@pytest.fixture(scope="session")
def api(stack):
    with Api(stack) as client:
        yield client


@pytest.fixture(scope="session")
def reference_data():
    """The folder of published datasets, which are not part of this repository."""
    folder = os.environ.get("MIXWELL_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("Set MIXWELL_REFERENCE_DATA to the folder of reference datasets.")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres():
    with servers.running(servers.Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with servers.running(servers.S3) as server:
        yield server
