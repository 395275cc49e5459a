"""Plain counts are sampled on a surrogate, and their weights make the draws exact."""

import json
from dataclasses import replace

import numpy as np
import pytest
from cmdstanpy import CmdStanModel

from mixwell.models.preparation import prepare
from mixwell.models.resolved import ResolvedBayes
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.simulations import SiteSimulation
from mixwell_stan.programs import executable
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.joint.sample import joint_program, steering_of
from mixwell_workers.bayes.sampling import UNEVEN_WEIGHTS, Sampler, resampled
from mixwell_workers.simulation.generate import simulate
from mixwell_workers.work import Workspace


def program_of(**model):
    made = simulate(SiteSimulation(sites=12, min_periods=100, max_periods=150, intercept=0.5))
    model = {"family": "bayes", "autocorrelation": False, "chains": 2, "draws": 200, **model}
    ready = prepare(made.table, FitRequest(dataset_id="x", columns=made.columns, model=model))
    design = Design.of(ready.panel, ResolvedBayes.of(ready.request))
    return joint_program(steering_of(design), np.random.default_rng(0)), design.model


def log_weights(program, settings, folder):
    def judge(values):
        return Convergence(np.array([1e4]), np.array([1e4]), np.ones(1))

    sampler = Sampler(program, settings, judge, np.random.default_rng(0), Workspace(folder, 1))
    return sampler.sample().values["log_weight"]


@pytest.mark.parametrize("likelihood", ["poisson", "negative_binomial"])
def test_the_surrogate_and_its_weight_add_up_to_the_model(likelihood, tmp_path):
    program, _ = program_of(likelihood=likelihood, trend=True)
    assert program.data["dated"]
    stan = CmdStanModel(exe_file=executable("joint"))

    def at_starts(uses_surrogate):
        data = program.data | {"uses_surrogate": uses_surrogate}
        (path := tmp_path / "data.json").write_text(json.dumps(data, default=lambda a: a.tolist()))
        still = {"fixed_param": True, "adapt_engaged": False, "iter_warmup": 0, "iter_sampling": 1}
        run = stan.sample(
            path, chains=2, inits=program.starts, sig_figs=17, output_dir=tmp_path, **still
        )
        return run.stan_variable("log_density"), run.stan_variable("log_weight")

    (exact, _), (rough, weight) = at_starts(0), at_starts(1)

    assert np.all(weight != 0)
    assert rough + weight == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("likelihood", ["poisson", "negative_binomial"])
def test_with_many_events_the_weights_are_nearly_even(likelihood, tmp_path):
    assert 0 < log_weights(*program_of(likelihood=likelihood), tmp_path).var() < UNEVEN_WEIGHTS


def test_a_surrogate_that_misleads_is_given_up(tmp_path):
    program, settings = program_of()
    wrong = program.data | {"within_score": 1.5 * program.data["within_score"]}

    assert not log_weights(replace(program, data=wrong), settings, tmp_path).any()


def test_curved_channels_have_no_surrogate():
    assert not program_of(saturation="hill")[0].has_surrogate


def test_resampling_follows_the_weights_and_hides_no_divergence():
    random = np.random.default_rng(0)
    drawn = random.standard_normal((4, 5000))
    # These weights turn a standard normal into one whose mean is a half.
    values = {"x": drawn, "log_weight": drawn / 2, "divergent__": drawn < -3}

    kept = resampled(values, random)

    assert kept["x"].mean() == pytest.approx(0.5, abs=0.03)
    assert kept["x"].std() == pytest.approx(1, abs=0.03)
    assert kept["divergent__"].sum() == values["divergent__"].sum() > 0
