"""Decisions hold together with a Weibull kernel, an effect that drifts, and a log link."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest

from mixwell.planning.breakdowns import prepare_breakdown
from mixwell.schemas.breakdowns import BreakdownRequest
from mixwell.schemas.simulations import RevenueSimulation
from mixwell_workers.analysis.breakdown import run_breakdown
from mixwell_workers.simulation.generate import simulate
from tests.decisions.conftest import same

CHANNELS = [{"name": "tv", "kernel": "weibull"}, {"name": "mail", "time_varying": True}, "search"]
AHEAD = {"horizon": 26, "count_after_end": False}


def with_mail(table):
    """Its ROI falls from 6 to 1."""
    random, revenue = np.random.default_rng(0), table["revenue"]
    size = table.select(pl.col("revenue").mean().over("geo" if "geo" in table else pl.lit(0)))
    mail = size["revenue"] / 20 * random.gamma(2, 1 / 2, len(revenue))
    age = table["week"].rank("dense") / table["week"].n_unique()
    return table.with_columns(mail=mail, revenue=revenue + mail * (6 - 5 * age))


@pytest.mark.parametrize(
    ("link", "geos"),
    [("identity", 1), ("log", 2)]
    + [pytest.param(*own, marks=pytest.mark.slow) for own in (("identity", 2), ("log", 1))],
)
def test_every_decision_agrees_with_the_fit_and_follows_its_present_effect(fit_of, link, geos):
    simulated = simulate(RevenueSimulation(simulator="revenue", weeks=104, geos=geos))
    columns = {"channels": CHANNELS, "controls": ["price", "radio", "social", "print"]}
    fit = fit_of(simulated, "bayes", columns, with_mail, {"link": link})
    mail = fit.channel("mail")
    assert -fit.scenario(scale={"mail": 0}).summary.difference.mean == pytest.approx(
        mail.contribution.mean
    )

    asked = BreakdownRequest(fit_id="fit", by="quarter")
    tables = run_breakdown(fit.model, prepare_breakdown(asked, fit.sources())).tables
    assert tables["parts"]["mean"].sum() == pytest.approx(fit.past["revenue"].sum())
    returns = tables["returns"].filter(term="mail")
    assert returns["contribution"].sum() == pytest.approx(mail.contribution.mean)
    first, last = returns["roi"][[0, -1]]
    assert first > 2 * last

    dark = fit.scenario(horizon=8, scale={"mail": 0}).summary
    assert -dark.difference.mean / dark.channels[1].base_spend == pytest.approx(last, abs=0.7)
    goal = {"events": dark.base_total.mean, "so_far": 0}
    assert 0.35 < fit.scenario(horizon=8, goal=goal).summary.goal.probability < 0.65

    plain, flown = (fit.allocation(flighting=own, **AHEAD) for own in (False, True))
    for result in (plain, flown):
        assert same(fit.scenario(allocation=result).summary.difference, result.summary.gain)
    gain, channels = plain.summary.gain.mean, plain.summary.channels
    assert flown.summary.gain.mean > gain > 0
    for giver, taker in permutations(channels, 2):
        moved = min(giver.optimal - giver.min, taker.max - taker.optimal) / 4
        scale = {giver.channel: 1 - moved / giver.optimal, taker.channel: 1 + moved / taker.optimal}
        other = fit.scenario(allocation=plain, scale=scale).summary.difference.mean
        assert other < 1.005 * gain

    cheapest = fit.allocation(target=plain.summary.optimal_total.mean, **AHEAD).summary
    assert cheapest.optimal_spend == pytest.approx(plain.summary.optimal_spend, rel=0.01)
    spend, total = plain.tables["frontier"]["spend", "total"].row(-2)
    richer = fit.allocation(budget=spend, **AHEAD).summary
    assert richer.optimal_total.mean == pytest.approx(total, abs=0.02 * richer.gain.mean)
