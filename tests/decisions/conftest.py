"""A few small fits of both families, which the tests here share."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
import pytest

from mixwell.planning.allocations import prepare_allocation
from mixwell.planning.scenarios import prepare_scenario
from mixwell.schemas.allocations import AllocationRequest
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell.schemas.simulations import RevenueSimulation, SiteSimulation
from mixwell_workers.analysis.decisions.allocation import run_allocation
from mixwell_workers.analysis.decisions.scenario import run_scenario
from mixwell_workers.jobs.families import load_model
from mixwell_workers.jobs.fit import run_fit
from mixwell_workers.simulation.generate import simulate
from mixwell_workers.simulation.simulated import Simulated
from mixwell_workers.work import Result, Workspace
from tests.decisions.memory import sources

MODELS = {
    "bayes": {"family": "bayes", "chains": 2, "draws": 300, "max_draws": 1200},
    "forest": {"family": "forest", "trials": 20},
}
FUTURE_WEEKS = 13


def same(one, other):
    return one.model_dump() == pytest.approx(other.model_dump(), rel=1e-9, abs=1e-6)


@dataclass(frozen=True)
class Fit:
    """A fit to all but the last weeks of a simulation, and the questions that it can be asked."""

    simulated: Simulated
    past: pl.DataFrame
    future: pl.DataFrame
    """With its target, which a plan ignores."""
    result: Result

    @property
    def summary(self):
        return self.result.summary

    @property
    def model(self):
        return load_model(self.summary.request, self.result.files["model.npz"])

    def channel(self, name):
        return next(own for own in self.summary.channels if own.channel == name)

    def scenario(self, plan=None, allocation=None, **fields):
        if allocation:
            fields["allocation_id"] = "allocation"
        elif plan is not None:
            fields["dataset_id"] = "plan"
        request = ScenarioRequest(fit_id="fit", **fields)
        prepared = prepare_scenario(request, self.sources(plan=plan, allocation=allocation))
        return run_scenario(self.model, prepared)

    def prepared(self, plan=None, **fields):
        fields = {"allow_failed_fit": True} | fields
        request = AllocationRequest(
            fit_id="fit", dataset_id=None if plan is None else "plan", **fields
        )
        return prepare_allocation(request, self.sources(plan=plan))

    def allocation(self, plan=None, **fields):
        return run_allocation(self.model, self.prepared(plan, **fields))

    def true_total(self, **scales):
        """Over the fitted rows, with whole channels scaled."""
        table = self.simulated.table
        factors = [scales.get(name, 1.0) for name in self.simulated.columns.channels]
        means = self.simulated.expected(np.tile(factors, (table.height, 1)))
        return means[(table["week"] <= self.past["week"].max()).to_numpy()].sum()

    def sources(self, **others):
        return sources(fit=self.result, past=self.past, **others)


@pytest.fixture(scope="session")
def fit_of(tmp_path_factory):
    def fit(simulated, family, columns=None, edit=lambda table: table, model=None, **fields):
        table = edit(simulated.table)
        is_past = pl.col("week") < table["week"].unique().sort()[-FUTURE_WEEKS]
        roles = simulated.columns.model_dump() | (columns or {})
        model = MODELS[family] | (model or {})
        request = FitRequest(dataset_id="past", columns=roles, model=model, **fields)
        workspace = Workspace(tmp_path_factory.mktemp("fit"), cores=1)
        result = run_fit(table.filter(is_past), request, None, workspace)
        return Fit(simulated, table.filter(is_past), table.filter(~is_past), result)

    return fit


@pytest.fixture(scope="session", params=MODELS)
def family(request):
    return request.param


@pytest.fixture(scope="session")
def revenue_of(fit_of):
    settings = RevenueSimulation(simulator="revenue", weeks=156 + FUTURE_WEEKS)
    return cache(lambda family: fit_of(simulate(settings), family))


@pytest.fixture
def revenue(revenue_of, family):
    return revenue_of(family)


@pytest.fixture(scope="session")
def sites(fit_of, family):
    """Twelve sites, fitted on 40 weeks."""
    weeks = 40 + FUTURE_WEEKS
    settings = SiteSimulation(sites=12, min_periods=weeks, max_periods=weeks, intercept=0.5, seed=1)
    return fit_of(simulate(settings), family)


@pytest.fixture(scope="session")
def priced(fit_of, family):
    """Two geos, with a window, a value, a cost column, and an organic and an unused channel."""

    def edit(table):
        return table.with_columns(
            margin=3 / pl.col("price"), views=pl.col("tv") * 40, podcast=pl.lit(0.0)
        )

    columns = {
        "channels": [{"name": "views", "spend": "tv"}, "radio", "search", "podcast"],
        "organic": ["social"],
        "value": "margin",
    }
    simulated = simulate(RevenueSimulation(simulator="revenue", weeks=73, geos=2))
    return fit_of(
        simulated, family, columns, edit, window={"start": "2022-04-04", "end": "2022-12-26"}
    )
