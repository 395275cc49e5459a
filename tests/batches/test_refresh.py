from datetime import date

import numpy as np
import polars as pl
import pytest

from mixwell.planning.fits import prepare_fit
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.jobs.fit import run_fit
from mixwell_workers.jobs.refresh import with_refresh
from mixwell_workers.work import Workspace
from tests.decisions.memory import sources
from tests.support.products import BRIEF, COLUMNS, products

TABLE = products(1, weeks=68)
REQUEST = FitRequest(dataset_id="old", columns=COLUMNS, model=BRIEF)


def fitted(table, request, folder):
    return run_fit(table, request, None, Workspace(folder, 1))


def refreshed(old, table, folder):
    new = fitted(table, old.summary.request, folder)
    earlier = sources(old=old).predecessor("old")
    return with_refresh(new, new.summary.request, table, earlier, Workspace(folder, 1))


def assert_parts_add_up(old, new):
    for own, before, after in zip(
        new.summary.refresh.channels, old.summary.channels, new.summary.channels, strict=True
    ):
        assert own.before.model_dump() == pytest.approx(before.contribution.model_dump())
        assert own.after.model_dump() == pytest.approx(after.contribution.model_dump())
        steps = own.dropped + own.restated + own.reestimated + own.new_periods.mean
        assert own.before.mean + steps == pytest.approx(own.after.mean)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return fitted(TABLE.head(60), REQUEST, tmp_path_factory.mktemp("old"))


def test_the_old_model_is_scored_on_weeks_that_it_never_saw(old, tmp_path):
    """A promotion that no column records adds a quarter to the new weeks."""
    lift = np.where(np.arange(68) < 60, 1, 1.25)
    new = refreshed(old, TABLE.with_columns(pl.col("revenue") * lift), tmp_path)
    refresh, usual = new.summary.refresh, TABLE["revenue"][60:].sum()
    assert (refresh.start, refresh.new_rows, refresh.restated) == (TABLE["week"][60], 8, [])
    assert refresh.actual == pytest.approx(1.25 * usual)
    assert refresh.forecast.mean == pytest.approx(usual, rel=0.03)
    assert refresh.is_missed
    assert [(own.dropped, own.restated) for own in refresh.channels] == [(0, pytest.approx(0))] * 2
    assert_parts_add_up(old, new)


def test_restated_and_dropped_history_is_named_and_kept_apart(old, tmp_path):
    doubled = pl.when(pl.int_range(68).is_between(30, 32)).then(2).otherwise(1)
    new = refreshed(old, TABLE.with_columns(pl.col("tv") * doubled).tail(63), tmp_path)
    refresh, added = new.summary.refresh, TABLE["tv"][30:33].sum()
    (restated,), (tv, search) = refresh.restated, refresh.channels
    assert (restated.column, restated.rows, restated.start) == ("tv", 3, TABLE["week"][30])
    assert (restated.before, restated.after) == pytest.approx((added, 2 * added))
    assert 1 < tv.restated / added < 2.5
    assert search.restated == pytest.approx(0, abs=1e-6)
    assert refresh.dropped_rows == 5
    assert search.dropped == pytest.approx(-4 * TABLE["search"][:5].sum(), rel=0.25)
    assert_parts_add_up(old, new)


def test_a_forest_forecasts_only_the_groups_that_it_knew(tmp_path):
    table = products(3, weeks=44)
    is_old = (pl.col("product") != "p000") & (pl.col("week") < table["week"][40])
    model = {"family": "forest", "trials": 2}
    request = FitRequest(dataset_id="old", columns=COLUMNS | {"group": "product"}, model=model)
    old = fitted(table.filter(is_old), request, tmp_path)
    new = refreshed(old, table, tmp_path)
    later = table.filter(~is_old, pl.col("product") != "p000")
    assert new.summary.refresh.new_groups == ["p000"]
    assert new.tables["refresh_forecast"]["actual"].to_list() == later["revenue"].to_list()
    assert_parts_add_up(old, new)


@pytest.mark.parametrize(
    ("table", "columns", "code"),
    [
        (TABLE.head(50), {}, "not_newer"),
        (TABLE.with_columns(pl.col("week").dt.offset_by("1d")), {}, "no_history"),
        (
            TABLE.with_columns(week=pl.date_range(date(2025, 1, 1), date(2025, 3, 9))),
            {},
            "different_periods",
        ),
        (TABLE, {"channels": ["tv"]}, "different_columns"),
    ],
)
def test_data_that_does_not_carry_on_from_the_fit_is_refused(old, table, columns, code):
    request = FitRequest(dataset_id="new", refresh_of="old", columns=COLUMNS | columns, model=BRIEF)
    with pytest.raises(InvalidInputError) as refused:
        prepare_fit(request, sources(old=old, new=table))
    assert refused.value.problems[0].code == code


def test_a_refresh_keeps_the_settings_and_lets_the_old_fit_and_its_data_go(api):
    old_data, new_data = api.upload(TABLE.head(60)), api.upload(TABLE)
    request = {"dataset_id": old_data, "columns": COLUMNS, "model": BRIEF, "seed": 5}
    old = api.run("fits", request | {"name": "Boots", "labels": {"week": "1", "team": "x"}})
    new = api.run("fits", {"refresh_of": old, "dataset_id": new_data, "labels": {"week": "2"}})
    job = api.job(new)
    assert job["request"] == api.job(old)["request"] | {"dataset_id": new_data, "refresh_of": old}
    assert api.result(new)["request"] == job["request"]
    assert (job["name"], job["labels"]) == ("Boots", {"week": "2", "team": "x"})
    assert api.delete("/v1/jobs", params={"dataset_id": old_data}).json()["deleted"] == [old]
    assert api.delete(f"/v1/datasets/{old_data}").status_code == 204
    page = api.get(f"/v1/jobs/{new}/report").text
    assert all(text in page for text in ("Boots", "week=2", "Since the last fit"))
