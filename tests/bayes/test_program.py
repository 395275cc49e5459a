"""For speed, the Stan program samples other variables than the model has. It is the same model."""

import json

import numpy as np
import polars as pl
import pytest
from cmdstanpy import CmdStanModel

from mixwell.data.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.simulations import RevenueSimulation, SiteSimulation
from mixwell_stan.programs import executable
from mixwell_workers.bayes.fit import rough_fit
from mixwell_workers.bayes.model import BayesFitted
from mixwell_workers.bayes.posterior import posterior_draws
from mixwell_workers.bayes.stan_data import stan_data
from mixwell_workers.bayes.starts import Starts
from mixwell_workers.simulation.generate import simulate
from tests.bayes.plain import Plain

SAMPLED = (
    *("whitened", "level_deviate", "strength_deviate", "strength_sd"),
    *("unbounded_retention", "unbounded_delay"),
)
OWN = (
    "retention",
    "relative_delay",
    "intercept",
    "slopes",
    "coefficient",
    "group_intercept",
    "group_coefficient",
    "coefficient_sd",
)
STEP = 1e-5


def sites():
    made = simulate(SiteSimulation(sites=3, min_periods=14, max_periods=20, intercept=1, seed=2))
    table = made.table.with_columns(days=pl.int_range(pl.len()) % 3 + 5, us=pl.col("site") == "S2")
    return table, made.columns.model_copy(update={"size": "days"})


def revenue(geos):
    made = simulate(RevenueSimulation(simulator="revenue", geos=geos, weeks=30))
    return made.table, made.columns.model_copy(update={"channels": ["social", "search"]})


SITE_TEST = {"channel": "cra", "start": 8, "end": 12, "groups": ["S1", "S3"], "lift": 9}
GEO_TEST = {"channel": "search", "start": "2022-04-04", "end": "2022-05-02", "lift": 4e4}
CASES = {
    "poisson": (sites, {"likelihood": "poisson", "group_means": True}),
    "negative binomial with a lift test": (
        sites,
        {"lift_tests": [SITE_TEST | {"standard_error": 3}]},
    ),
    "repeated patterns of visits": (sites, {"max_lag": 2}),
    "the article's": (sites, {"preset": "published"}),
    "saturating counts with random slopes, in runs": (
        sites,
        {"saturation": "hill", "kernel": "geometric", "random_slopes": True},
    ),
    "geos with random slopes and a lift test": (
        lambda: revenue(2),
        {"random_slopes": True, "lift_tests": [GEO_TEST | {"standard_error": 1e4}]},
    ),
    "student-t with an S curve": (lambda: revenue(1), {"likelihood": "student_t", "free": True}),
}


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    """The fast log density, and the plain model with its log Jacobian, at three random points."""
    make, settings = CASES[request.param]
    table, columns = make()
    columns = columns.model_dump()
    if settings.get("free"):
        columns["channels"] = [
            {"name": "social", "free_slope": True, "priors": {"positive": True}},
            {"name": "search", "saturation": "none", "kernel": "delayed"},
        ]
    row = pl.int_range(pl.len())
    # One period is missing, and so is one target.
    table = table.with_columns(pl.when(row != 3).then(columns["target"])).filter(row != 5)
    model = {"family": "bayes", "max_lag": 4} | {k: v for k, v in settings.items() if k != "free"}
    prepared = prepare(table, FitRequest(dataset_id="none", columns=columns, model=model))
    random = np.random.default_rng(0)
    rough = rough_fit(prepared.panel, prepared.request, prepared.request.model, random)
    data = stan_data(rough)
    if "patterns" in request.param:
        assert data["patterns"]
    else:
        data |= {"patterns": 0, "pattern": []}
    data["run"] = 3 if "in runs" in request.param else 1
    folder = tmp_path_factory.mktemp("program")
    (path := folder / "data.json").write_text(json.dumps(data, default=lambda a: a.tolist()))
    program = CmdStanModel(exe_file=executable())

    def transformed(points):
        run = program.sample(
            data=path,
            inits=points,
            chains=len(points),
            fixed_param=True,
            adapt_engaged=False,
            iter_warmup=0,
            iter_sampling=1,
            sig_figs=17,
            show_progress=False,
            output_dir=folder,
        )
        return run.stan_variables()

    found = []
    for _ in range(3):
        point = Starts(rough, data).point(random)
        values = transformed([point, *nudged(point)])
        own = np.hstack([values[n].reshape(len(values[n]), -1) for n in OWN if n in values])
        jacobian = np.linalg.slogdet((own[1:] - own[0]) / STEP)[1]
        fast = program.log_prob(point, path, jacobian=False, sig_figs=17)["lp__"][0]
        plain = Plain(rough, prepared.panel, {name: draws[0] for name, draws in values.items()})
        found.append((fast, plain, jacobian))
    return found


def nudged(point):
    for name in SAMPLED:
        for index in np.ndindex(np.shape(point.get(name, []))):
            moved = np.array(point[name])
            moved[index] += STEP
            yield point | {name: moved}


def test_the_log_density_is_that_of_the_plain_model_up_to_a_constant(case):
    fast = np.array([fast for fast, _, _ in case])
    plain = [model.log_likelihood() + model.log_prior() + jacobian for _, model, jacobian in case]
    assert np.ptp(fast) > 0.1
    assert np.ptp(fast - plain) < 1e-3


def test_predictions_in_numpy_are_those_of_the_plain_model(case):
    plain = case[0][1]
    rough, panel = plain.rough, plain.panel
    values = {name: np.array([[value]]) for name, value in plain.values.items()}
    draws = posterior_draws(rough, values | {"lp__": np.zeros((1, 1))}, seed=0)
    model = BayesFitted(plain.structure, panel.group_names, rough.relative_noise, draws)
    model = BayesFitted.from_bytes(model.to_bytes())
    (predicted,) = model.on(panel).expected(plain.rows, np.ones((1, len(panel.channels))))
    assert predicted[:, 0] == pytest.approx([plain.mean(row) for row in plain.rows], rel=1e-9)
