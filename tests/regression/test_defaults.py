"""What the size prior and the moving baseline do for both families."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from benchmarks import worlds
from benchmarks.accuracy import contributions, scores
from tests.support.fits import FAMILIES, channels, checks, fit
from tests.support.forests import revenue

pytestmark = pytest.mark.parametrize("family", FAMILIES)

MADE = revenue()
COLUMNS = MADE.columns.model_dump()
ROW = pl.int_range(pl.len())


def gained(result):
    return np.array([row.contribution.mean for row in result.summary.channels])


def with_tiny():
    spend = np.random.default_rng(0).gamma(2, 5, MADE.table.height)
    return MADE.table.with_columns(tiny=spend), COLUMNS | {
        "channels": [*COLUMNS["channels"], "tiny"]
    }


def test_a_tiny_channel_gets_the_others_return_and_is_called_assumed(family):
    found = channels(fit(*with_tiny(), family))
    assert -2 < found["tiny"].roi.lower < found["tiny"].roi.upper < 10
    assert found["tiny"].evidence < 0.25 < 0.9 < found["radio"].evidence


@pytest.mark.parametrize(("name", "factor"), [("social", 1000), ("radio", 100), ("print", 1e-3)])
def test_a_channel_in_other_units_does_not_wreck_the_rest(family, name, factor):
    plain = gained(fit(MADE.table, COLUMNS, family))
    result = fit(MADE.table.with_columns(pl.col(name) * factor), COLUMNS, family)
    assert np.abs(gained(result) - plain).sum() < 0.15 * plain.sum()
    assert checks(result)["units"].channels == [name]


def test_an_exposure_whose_cost_is_given_may_be_in_any_unit(family):
    def priced(factor):
        own = [{"name": "views", "spend": "social"}, "tv", "radio", "print", "search"]
        table = MADE.table.with_columns(views=pl.col("social") * factor)
        return gained(fit(table, COLUMNS | {"channels": own}, family))

    assert priced(1024) == pytest.approx(priced(2), abs=0.02 * priced(2).sum())


def test_a_forecast_starts_from_where_the_level_has_moved(family):
    moved = pl.col("revenue") + 30_000 * (ROW >= 130)
    table = MADE.table.with_columns(pl.when(ROW < 144).then(moved).alias("revenue"))
    ahead = fit(table, COLUMNS, family).tables["fitted"][144:]
    actual = MADE.table["revenue"][144:] + 30_000
    assert ahead["mean"].mean() == pytest.approx(actual.mean(), abs=6000)
    widths = ahead["mean_upper"] - ahead["mean_lower"]
    assert widths[-1] > widths[0]


def test_a_sharp_season_is_forecast(family):
    peak = 40_000 * (pl.col("week").dt.week() == 48)
    table = MADE.table.with_columns(
        pl.when(ROW < 140).then(pl.col("revenue") + peak).alias("revenue")
    )
    fitted = fit(table, COLUMNS, family).tables["fitted"].with_columns(plain=MADE.table["revenue"])
    last = fitted.filter(pl.col("time").dt.week() == 48)[-1]
    assert (last["mean"] - last["plain"]).item() > 20_000


def test_a_shock_that_geos_share_counts_once(family):
    """A national channel's interval must not narrow as if each geo were a new experiment."""
    held = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        tv, shock = random.gamma(2, 50, 60), random.normal(0, 60, 60)
        sales = 1000 + 2 * tv + shock + random.normal(0, 10, (15, 60))
        keys = {"geo": np.repeat(np.arange(15), 60), "week": np.tile(np.arange(60), 15)}
        table = pl.DataFrame(keys | {"tv": np.tile(tv, 15), "sales": sales.ravel()})
        columns = {"target": "sales", "time": "week", "group": "geo", "channels": ["tv"]}
        roi = channels(fit(table, columns, family))["tv"].roi
        held.append(roi.lower < 2 < roi.upper)
    assert sum(held) >= 4


def test_effects_planted_on_real_series_are_found(family, reference_data, monkeypatch):
    monkeypatch.setenv("MIXWELL_REFERENCE_DATA", str(reference_data))
    found = []
    for world in map(worlds.retailer, range(100, 105)):
        summary = fit(world.table, world.columns, family).summary.model_dump()
        found.append(scores(world, contributions(summary)))
    assert np.mean([own["misplaced"] for own in found]) < 0.7
    assert np.mean([own["held"] for own in found]) > 0.75


def test_a_forecast_carries_on_from_an_error_that_lasts(family):
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(0, 10, 150))
    sales = 1000 + noise + np.r_[np.zeros(144), 15 * np.arange(1, 7)]
    table = pl.DataFrame({"sales": np.r_[sales, np.nan]}).fill_nan(None)
    ahead = fit(table, {"target": "sales"}, family, trend=False).tables["fitted"]["mean"][-1]
    assert ahead - sales.mean() > 0.6 * (sales[-1] - sales.mean()) > 20
