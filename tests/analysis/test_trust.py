"""A verdict of `pass`, and advice, must follow what the data showed."""

import numpy as np
import polars as pl
import pytest

from mixwell.planning.headroom import headroom
from mixwell.schemas.columns import Columns
from mixwell.schemas.results import FORMAT_VERSION
from mixwell_workers.analysis.archive import read_archive, write_archive
from mixwell_workers.work import WorkError
from tests.support.fits import FAMILIES, channels, checks, fit
from tests.support.forests import SHOP, shop
from tests.support.panels import assemble


@pytest.mark.parametrize("family", FAMILIES)
def test_wide_intervals_do_not_pass(family):
    noisy = shop().with_columns(pl.col("sales") + np.random.default_rng(1).normal(0, 600, 104))
    assert checks(fit(shop(), SHOP, family))["precision"].verdict == "pass"
    assert checks(fit(noisy, SHOP, family))["precision"].verdict == "review"


def test_a_holdout_that_loses_to_last_years_weeks_does_not_pass():
    table = shop(52)
    table = pl.concat([table, table.with_columns(pl.col("day") + pl.duration(weeks=52))])
    assert checks(fit(table, SHOP, holdout=13, seasons=0))["holdout"].verdict == "review"


@pytest.mark.parametrize(("roi", "verdict"), [(2, "pass"), (5, "review")])
def test_a_lift_test_that_conflicts_with_the_data_is_reported(roi, verdict):
    spend = shop()["ads"].sum()
    test = {"channel": "ads", "lift": roi * spend, "standard_error": 0.2 * spend}
    check = checks(fit(shop(), SHOP, lift_tests=[test]))["lift_tests"]
    assert check.verdict == verdict
    assert ("more than the data" in check.message) == (verdict == "review")


@pytest.mark.parametrize(("lift", "verdict"), [(0, "pass"), (400, "review")])
def test_so_is_one_on_counts(lift, verdict):
    random = np.random.default_rng(0)
    table = pl.DataFrame({"screens": random.poisson(3, 400), "visits": random.integers(0, 2, 400)})
    test = {"channel": "visits", "lift": lift, "standard_error": 40}
    columns = {"target": "screens", "channels": ["visits"]}
    assert (
        checks(fit(table, columns, max_lag=1, lift_tests=[test]))["lift_tests"].verdict == verdict
    )


def test_no_lift_test_is_advised_for_a_channel_that_had_one():
    table = shop().with_columns(pl.col("ads") / 1e4 + 100)
    test = {"channel": "ads", "lift": 1e4, "standard_error": 5e4}
    found = checks(fit(table, SHOP | {"channels": ["ads"]}, lift_tests=[test])).values()
    assert "review" in [check.verdict for check in found]
    assert not [own for own in found if own.verdict != "pass" and "lift test" in own.message]


def test_a_lift_test_in_one_geo_moves_that_geos_own_effect():
    random = np.random.default_rng(0)
    ads = random.uniform(95, 105, (4, 40))
    keys = {"geo": np.repeat(list("abcd"), 40), "week": np.tile(np.arange(40), 4)}
    sales = 1000 + 2 * ads + random.normal(0, 30, ads.shape)
    table = pl.DataFrame(keys | {"ads": ads.ravel(), "sales": sales.ravel()})
    tests = [
        {"channel": "ads", "groups": [geo], "lift": roi * own.sum(), "standard_error": 100}
        for geo, roi, own in zip("ab", (1.5, 2.5), ads, strict=False)
    ]
    columns = {"target": "sales", "time": "week", "group": "geo", "channels": ["ads"]}
    result = fit(table, columns, random_slopes=True, lift_tests=tests)
    assert result.tables["group_contributions"]["roi"][:2].to_list() == pytest.approx(
        [1.5, 2.5], abs=0.1
    )
    assert channels(result)["ads"].evidence > 0.5


def test_each_group_is_held_to_its_own_range():
    table = pl.DataFrame({"geo": list("aabb"), "y": [1.0, 2, 3, 4.5], "tv": [100, 300, 1, 3]})
    panel = assemble(table, Columns(target="y", group="geo", channels=["tv"]))[0]
    plan = assemble(
        table.with_columns(tv=pl.Series([100, 100, 30, 30])),
        Columns(target="y", group="geo", channels=["tv"]),
    )[0]
    assert headroom(plan, plan.rows_in(None), panel) == pytest.approx([0.1])
    assert headroom(plan, plan.rows_in(None, ["a"]), panel) == pytest.approx([3])


def test_a_model_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mixwell_workers.analysis.archive.FORMAT_VERSION", FORMAT_VERSION + 1)
        later = write_archive(value=np.ones(1))
    with pytest.raises(WorkError, match="Upgrade Mixwell"):
        read_archive(later)
