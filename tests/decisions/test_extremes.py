import pytest

from tests.support.requests import SMALL, brief_fit


@pytest.fixture(scope="module")
def fit_id(api):
    return api.run("fits", brief_fit(api.simulate(**SMALL)))


@pytest.mark.parametrize("count", [3, 103])
def test_changes_that_multiply_past_all_reason_are_refused(api, fit_id, count):
    changes = [{"channel": "cra", "scale": 1000}] * count
    response = api.post("/v1/scenarios", json={"fit_id": fit_id, "changes": changes})
    assert response.status_code == 422
    assert response.json()["problems"][0]["field"] == "changes[2]"


def test_the_largest_change_that_is_accepted_is_no_fault_of_ours(api, fit_id):
    changes = [{"channel": "cra", "scale": 1000}] * 2
    job = api.submit("scenarios", {"fit_id": fit_id, "changes": changes}, wait=600)
    assert job["state"] == "succeeded" or job["error"]["code"] != "internal"
