"""When real chains run on and when they start again, given faults planted in their draws."""

import numpy as np
import polars as pl
import pytest

from mixwell.models.preparation import prepare
from mixwell.models.resolved import ResolvedBayes
from mixwell.schemas.fits import FitRequest
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.joint.sample import joint_program, steering_of
from mixwell_workers.bayes.sampling import Sampler
from mixwell_workers.work import Workspace

DRAWS = 1000


@pytest.fixture
def sample(tmp_path):
    def run(*verdicts):
        """Each verdict in turn is an ESS, and whether the latest draw diverged."""
        random, left = np.random.default_rng(0), iter(verdicts)
        table = pl.DataFrame({"sales": random.poisson(3, 30)})
        model = {"family": "bayes", "chains": 1}
        ready = prepare(table, FitRequest(dataset_id="x", columns={"target": "sales"}, model=model))
        design = Design.of(ready.panel, ResolvedBayes.of(ready.request))
        program = joint_program(steering_of(design), random)

        def judge(values):
            ess, diverged = next(left)
            values["divergent__"] = np.zeros_like(values["lp__"])
            values["divergent__"][0, -1] = diverged
            return Convergence(np.array([ess]), np.array([ess]), np.ones(1))

        sampled = Sampler(program, design.model, judge, random, Workspace(tmp_path, 1)).sample()
        return sampled.attempts, sampled.draws, sampled.has_failed

    return run


def test_chains_that_are_worth_too_few_draws_run_on(sample):
    assert sample((300, False), (450, False)) == (1, 1.5 * DRAWS, False)


def test_a_divergence_while_running_on_starts_the_chains_again(sample):
    assert sample((300, False), (450, True), (450, False)) == (2, DRAWS, False)


def test_the_last_attempt_runs_on_although_it_diverged(sample):
    assert sample(*[(300, True)] * 3, (450, True)) == (3, 1.5 * DRAWS, True)
