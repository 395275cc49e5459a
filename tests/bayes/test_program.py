"""For speed, the Stan programs sample other variables than the models have, to the same effect."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest
from cmdstanpy import CmdStanModel

from mixwell.models.preparation import prepare
from mixwell.models.resolved import ResolvedBayes
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.simulations import RevenueSimulation, SiteSimulation
from mixwell_stan.programs import executable
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.joint.sample import joint_program, posterior_draws, steering_of
from mixwell_workers.bayes.marginal.program import marginal_program
from mixwell_workers.bayes.model import BayesFitted
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.bayes.shapes import sampled_shapes
from mixwell_workers.regression import landmarks
from mixwell_workers.simulation.generate import simulate
from tests.bayes.plain import PlainAmounts, PlainCounts

SAMPLED = (
    *("whitened", "level_deviate", "strength_deviate", "strength_sd"),
    *("unbounded_retention", "unbounded_delay", "unbounded_size"),
)
OWN = (
    "retention",
    "intercept",
    "slopes",
    "coefficient",
    "group_intercept",
    "group_coefficient",
    "coefficient_sd",
    "channel_size",
)
STEP = 1e-5


def sites():
    made = simulate(SiteSimulation(sites=3, min_periods=14, max_periods=20, intercept=1, seed=2))
    table = made.table.with_columns(days=pl.int_range(pl.len()) % 3 + 5, us=pl.col("site") == "S2")
    return table, made.columns.model_copy(update={"size": "days"})


def revenue(geos):
    made = simulate(RevenueSimulation(simulator="revenue", geos=geos, weeks=30))
    table = made.table.with_columns(often=1 + pl.int_range(pl.len()) % 5 / 2)
    return table, made.columns.model_copy(update={"channels": ["social", "search"]})


SITE_TEST = {"channel": "cra", "start": 8, "end": 12, "groups": ["S1", "S3"], "lift": 9}
GEO_TEST = {"channel": "search", "start": "2022-04-04", "end": "2022-05-02", "lift": 4e4}
CASES = {
    "poisson": (sites, {"likelihood": "poisson", "group_means": True}),
    "negative binomial with a lift test": (
        sites,
        {"lift_tests": [SITE_TEST | {"standard_error": 3}]},
    ),
    "Weibull counts, with tests of other spends and of two channels": (
        sites,
        {
            "kernel": "weibull",
            "lift_tests": [
                SITE_TEST | {"standard_error": 3, "scale": 1.5, "channel": ["cra", "msl"]},
                SITE_TEST | {"standard_error": 2, "scale": 0.5, "start": 10},
            ],
        },
    ),
    "repeated patterns of visits": (sites, {"max_lag": 2}),
    "the article's": (sites, {"preset": "published"}),
    "saturating counts with random slopes, in runs": (
        sites,
        {"saturation": "hill", "kernel": "geometric", "random_slopes": True},
    ),
    "geos with a lift test": (
        lambda: revenue(2),
        {"lift_tests": [GEO_TEST | {"standard_error": 1e4}]},
    ),
    "Weibull and frequency, tested together": (
        lambda: revenue(2),
        {
            "own": [{"frequency": "often", "spend": "tv"}, {"kernel": "weibull"}],
            "lift_tests": [
                GEO_TEST | {"standard_error": 1e4, "scale": 2, "channel": ["social", "search"]}
            ],
        },
    ),
    "positive and delayed": (
        lambda: revenue(1),
        {"own": [{"priors": {"positive": True}}, {"saturation": "none", "kernel": "delayed"}]},
    ),
    "stated sizes": (
        lambda: revenue(1),
        {
            "own": [
                {"priors": {"roi": {"mean": 1, "sd": 2}, "positive": True, "heavy_tails": True}},
                {"priors": {"effect": {"mean": 1, "sd": 1}}, "saturation": "none"},
            ]
        },
    ),
}


def stated(name):
    """The program, and the function from its values to the plain model."""
    make, settings = CASES[name]
    table, columns = make()
    columns = columns.model_dump()
    for place, own in enumerate(settings.get("own", [])):
        columns["channels"][place] = {"name": columns["channels"][place], **own}
    row = pl.int_range(pl.len())
    # One period is missing, and so is one target.
    table = table.with_columns(pl.when(row != 3).then(columns["target"])).filter(row != 5)
    model = {"family": "bayes", "max_lag": 4, "autocorrelation": make is not sites}
    model |= {k: v for k, v in settings.items() if k != "own"}
    prepared = prepare(table, FitRequest(dataset_id="none", columns=columns, model=model))
    request, random = prepared.request, np.random.default_rng(0)
    design = Design.of(prepared.panel, ResolvedBayes.of(request))
    if not request.model.is_count:
        problem = Problem.of(design)
        with pytest.MonkeyPatch.context() as patch:
            # How little the usual tolerance costs is tested with the landmarks themselves.
            patch.setattr(landmarks, "TOLERANCE", 1e-6)
            patch.setattr(landmarks, "RELATIVE_TOLERANCE", 1e-7)
            reduced = landmarks.Landmarks.of(problem.pilot, problem.measurements)
        return marginal_program(problem, reduced, random), partial(PlainAmounts, problem)
    steering = steering_of(design)
    program = joint_program(steering, random)
    if "patterns" in name:
        assert program.data["patterns"]
    else:
        program.data.update(patterns=0, pattern=[])
    program.data["run"] = 3 if "in runs" in name else 1
    return program, partial(PlainCounts, steering)


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    """The fast log density, and the plain model with its log Jacobian, at three random points."""
    given, plainly = stated(request.param)
    folder = tmp_path_factory.mktemp("program")
    (path := folder / "data.json").write_text(json.dumps(given.data, default=lambda a: a.tolist()))
    program = CmdStanModel(exe_file=executable(given.name))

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
    for point in given.starts[:3]:
        values = transformed([point, *nudged(point)])
        own = np.hstack([values[n].reshape(len(values[n]), -1) for n in OWN if n in values])
        own = np.c_[own, values["relative_delay"][:, given.data["delay_slot"] > 0]]
        jacobian = np.linalg.slogdet((own[1:] - own[0]) / STEP)[1]
        fast = program.log_prob(point, path, jacobian=False, sig_figs=17)["lp__"][0]
        plain = plainly({name: draws[0] for name, draws in values.items()})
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


def one_draw(plain):
    return {name: np.array([[value]]) for name, value in (plain.values | {"lp__": 0}).items()}


def held_to_the_channels(plain):
    """The baseline of amounts is drawn in NumPy alone."""
    shapes = sampled_shapes(plain.design, one_draw(plain))
    effects, _ = plain.pilot.media.at(plain.values["channel_size"][:, None], shapes)
    ends = np.cumsum([0, *(len(medium.lagged) for medium in plain.pilot.media.channels)])
    found = sum(effects[first : first + len(plain.rows), 0] for first in ends[:-1])
    assert found * plain.multiplier[plain.rows] == pytest.approx([*map(plain.mean, plain.rows)])


def test_predictions_in_numpy_are_those_of_the_plain_model(case):
    plain = case[0][1]
    if isinstance(plain, PlainAmounts):
        held_to_the_channels(plain)
    else:
        held_to_the_counts(plain)


def held_to_the_counts(plain):
    steering, panel = plain.steering, plain.panel
    draws = posterior_draws(steering.problem, one_draw(plain), seed=0)
    model = BayesFitted(plain.structure, panel.group_names, np.ones(3), draws, [], [], None)
    model = BayesFitted.from_bytes(model.to_bytes())
    (predicted,) = model.on(panel).expected(plain.rows, np.ones((1, len(panel.channels))))
    assert predicted[:, 0] == pytest.approx([plain.mean(row) for row in plain.rows], rel=1e-9)
