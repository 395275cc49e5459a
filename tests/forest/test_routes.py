import polars.selectors as cs
import pytest

from tests.support.forests import SHOP, shop


@pytest.fixture(scope="module", params=[None, "published"])
def search(api, request):
    model = {"family": "forest", "preset": request.param, "trials": 8, "n_estimators": [4, 9]}
    model["objectives"] = ["rmse", "rssd"]
    return api.run("fits", {"dataset_id": api.upload(shop()), "columns": SHOP, "model": model})


def test_a_search_gives_shares_curves_and_tables(api, search):
    ads, mail = api.result(search, "shares")["channels"]
    curves = api.result(search, "curves")

    assert ads["effect_share"]["mean"] > 0.8 > mail["effect_share"]["mean"]
    assert [curve["channel"] for curve in curves["shap_dependence"]] == ["ads", "mail"]
    assert curves["response"][0]["extrapolated"][-1]
    assert api.table(search, "trials").height == 8
    assert api.table(search, "interactions").columns == ["feature", "other", "strength"]


def test_any_trial_can_be_refitted_and_scores_as_it_did(api, search):
    job = api.submit(f"jobs/{search}/trials/5/refit", None, wait=600)

    assert job["state"] == "succeeded", job["error"]
    flags = ("trial", "pareto", "finalist", "recommended")
    listed, refitted = (api.table(own, "trials").drop(flags) for own in (search, job["id"]))
    settings = ~cs.starts_with("rmse", "rssd")
    assert refitted.select(settings).equals(listed[5].select(settings))
    # The default smooth stage now learns at these rates, which can only suit them better.
    assert 0.5 * listed["rmse"][5] < refitted["rmse"][0] < 1.1 * listed["rmse"][5]
    assert api.result(job["id"], "shares")["channels"][0]["shap_share"] > 0.8


def test_a_trial_that_does_not_exist_is_refused_with_the_range(api, search):
    response = api.post(f"/v1/jobs/{search}/trials/8/refit")

    assert response.status_code == 422
    assert "This search has 0 to 7" in response.text


def test_only_a_forest_has_trials(api):
    simulation = api.run("simulations", {"simulator": "revenue"})

    assert api.post(f"/v1/jobs/{simulation}/trials/0/refit").status_code == 404
