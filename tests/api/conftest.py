import pytest

from tests.support.api import Api
from tests.support.deployment import deployed
from tests.support.requests import SMALL, brief_fit

KEYS = {"trials": "trials-key-0123456789", "brand": "brand-key-0123456789"}


@pytest.fixture(scope="session")
def simulation(api):
    return api.simulate(**SMALL)


@pytest.fixture(scope="session")
def fit_id(api, simulation):
    return api.run("fits", brief_fit(simulation))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A service with keys, tight limits, and no worker until a test starts one."""
    settings = {
        "MIXWELL_API_KEYS": ",".join(f"{owner}:{key}" for owner, key in KEYS.items()),
        "MIXWELL_MAX_UPLOAD_MB": "3",
        "MIXWELL_MAX_QUEUED_JOBS": "5",
        "MIXWELL_JOB_NICENESS": "0",
    }
    with deployed(tmp_path_factory.mktemp("shared"), **settings) as service:
        service.stranger = service.start_api().api
        service.keys = KEYS
        service.trials, service.brand = (Api(service.stranger.base_url, k) for k in KEYS.values())
        yield service
