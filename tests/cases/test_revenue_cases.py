"""Simulated files, each with a trait that misleads mix models. True ROIs are 2, 1 and 3."""

from pathlib import Path

import polars as pl
import pytest

from mixwell.models.preparation import prepare
from mixwell.report.findings import fit_findings
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError
from tests.breakdowns.asking import breakdown
from tests.support.fits import FAMILIES, channels, checks, fit

pytestmark = pytest.mark.parametrize("family", FAMILIES)

CHANNELS = ["tv", "radio", "search"]
COLUMNS = {"target": "sales", "time": "date", "channels": CHANNELS, "controls": ["price"]}


def case(name):
    return pl.read_csv(Path(__file__).with_name(f"{name}.csv"), try_parse_dates=True)


def rois(table, family, columns=COLUMNS):
    return {name: row.roi.mean for name, row in channels(fit(table, columns, family)).items()}


def test_a_trickle_of_spend_in_dark_weeks_changes_little(family):
    leaky, twin = (
        channels(fit(case(name), COLUMNS, family))["radio"].marginal_roi
        for name in ("trickle", "trickle_twin")
    )
    assert leaky.mean == pytest.approx(twin.mean, abs=0.15)
    assert leaky.lower < 1.74 < leaky.upper


def test_rounding_to_thousands_does_not_choose_the_model(family):
    exact, rounded = rois(case("rounded_thousands_twin"), family), case("rounded_thousands")
    found = rois(rounded, family)
    assert {name: 1000 * roi for name, roi in found.items()} == pytest.approx(exact, rel=0.15)
    both = rounded.with_columns((pl.col(CHANNELS) / 1000).round())
    assert rois(both, family)["tv"] == pytest.approx(exact["tv"], rel=0.15)


def test_eighteen_months_are_enough(family):
    tv = channels(fit(case("months_18"), COLUMNS, family))["tv"].roi
    assert 0 < tv.lower < 2.5 and tv.upper > 2


def test_two_more_weeks_do_not_change_the_answer(family):
    table = case("trickle_twin")
    assert rois(table[:77], family) == pytest.approx(rois(table[:79], family), rel=0.15)


@pytest.mark.parametrize("grows", [False, True])
def test_fiscal_months_are_months_whose_lengths_may_matter(family, grows):
    table = case("fiscal_months")
    if grows:
        days = pl.col("date").diff().shift(-1).dt.total_days().fill_null(35)
        table = table.with_columns(pl.col("sales") + 4000 * (days - 28))
    result = fit(table, COLUMNS, family)
    assert result.summary.request.model.max_lag == 6
    assert channels(result)["tv"].roi.mean == pytest.approx(2, abs=0.5)


def test_exposure_whose_cost_is_blank_is_refused(family):
    columns = COLUMNS | {"channels": [{"name": "tv_views", "spend": "tv"}, "radio", "search"]}
    request = FitRequest(dataset_id="data", columns=columns, model={"family": family})
    with pytest.raises(InvalidInputError, match=r"`tv` is missing although .* row 3 .* more rows"):
        prepare(case("spend_unknown"), request)
    zeros = fit(case("spend_unknown").fill_null(0), columns, family)
    assert checks(zeros)["values"].verdict == "review"


def test_a_mistyped_cell_is_named(family):
    check = checks(fit(case("spend_typo"), COLUMNS, family))["values"]
    assert check.verdict == "review"
    assert "`search`" in check.message and "row 75" in check.message


def test_a_lasting_step_is_not_credited_to_the_campaign_that_began_with_it(family):
    radio = channels(fit(case("step_unflagged"), COLUMNS, family))["radio"].roi
    assert radio.lower < 1 < radio.upper


def test_profit_may_be_negative_without_advertising(family):
    result = fit(case("net_outcome"), COLUMNS, family)
    assert checks(result)["baseline"].verdict == "pass"
    assert channels(result)["tv"].roi.mean == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("size", ["heads", None])
def test_the_level_of_a_geos_profit_is_not_its_size(family, size):
    result = fit(case("net_geos"), COLUMNS | {"group": "geo", "size": size}, family)
    found = result.tables["group_contributions"].filter(channel="tv")["roi"]
    assert found.to_list() == pytest.approx([2] * 4, abs=0.4)


def test_numbered_weeks_get_a_moving_baseline(family):
    numbered = case("step_unflagged").with_columns(date=pl.int_range(pl.len()) + 1)
    radio = channels(fit(numbered, COLUMNS, family))["radio"].roi
    assert radio.lower < 1 < radio.upper


def test_the_baseline_splits_into_its_season_and_its_trend(family):
    parts = breakdown(fit(case("baseline_parts"), COLUMNS, family), by="period").tables["parts"]
    season, trend = (parts.filter(kind=kind)["mean"] for kind in ("season", "trend"))
    assert season.max() - season.min() == pytest.approx(30_000, rel=0.2)
    assert trend[-1] - trend[0] == pytest.approx(19_700, rel=0.2)


def test_orders_have_a_cost_and_no_break_even(family):
    columns = COLUMNS | {"target": "orders"}
    result = fit(case("cost_per_order"), columns, family, top={"currency": "$", "interval": 0.99})
    rows, costs = result.summary.channels, (25, 50, 16.7)
    for row, truth in zip(rows, costs, strict=True):
        assert row.cost_per_outcome.mean == pytest.approx(row.spend / row.contribution.mean)
        assert row.cost_per_outcome.lower < truth < row.cost_per_outcome.upper
    true_orders = sum(row.spend / own for row, own in zip(rows, costs, strict=True))
    total = result.summary.total
    assert total.cost_per_outcome.mean == pytest.approx(total.spend / true_orders, rel=0.15)
    told = " ".join(fit_findings(result.summary))
    assert "a cost of $2" in told and "break-even" not in told
