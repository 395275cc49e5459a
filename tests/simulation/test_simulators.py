import numpy as np
import polars as pl
import pytest

from mixwell.schemas.simulations import RevenueSimulation, SiteSimulation
from mixwell_workers.simulation.generate import simulate


def test_the_default_sites_have_the_articles_shape():
    table = simulate(SiteSimulation()).table
    lengths = table.group_by("site").len()["len"]
    assert len(lengths) == 100 and lengths.min() >= 15 and lengths.max() <= 400
    assert (table["cra"].mean(), table["msl"].mean()) == pytest.approx((0.4, 0.2), abs=0.01)


def test_a_sites_mean_follows_the_articles_equation():
    made = simulate(SiteSimulation(sites=1, min_periods=30, max_periods=30, group_sd=0, us_share=1))
    cra, msl = made.table["cra"], made.table["msl"]
    carried = sum(
        0.4 * 0.5 ** ((lag - 1) ** 2) * cra[19 - lag]
        + 0.2 * 0.8 ** ((lag - 3) ** 2) * msl[19 - lag]
        for lag in range(13)
    )
    by_hand = np.exp(-1.5 - 0.14 * np.log(20 + 1) - 0.33 + carried + 0.4**2 / 2)
    assert made.expected(np.ones((30, 2)))[19] == pytest.approx(by_hand)


def test_targeting_sends_visits_to_strong_sites():
    table = simulate(SiteSimulation(targeting=1, cra_effect=0, msl_effect=0)).table
    by_site = table.group_by("site").agg(pl.col("cra", "screens").mean())
    assert np.corrcoef(by_site["cra"], by_site["screens"])[0, 1] > 0.6


@pytest.mark.parametrize("pattern", ["smooth", "threshold"])
@pytest.mark.parametrize("geos", [1, 4])
def test_five_channels_bring_a_quarter_of_revenue_and_one_brings_nothing(pattern, geos):
    made = simulate(RevenueSimulation(simulator="revenue", pattern=pattern, geos=geos))
    gained = [channel.contribution for channel in made.truth.channels]
    assert sum(gained) / made.table["revenue"].sum() == pytest.approx(0.25, abs=0.005)
    assert gained.count(0) == 1
    assert made.table["search"].min() > 0 == made.table["tv"].min()
