"""Checks on the chains, given draws with each fault planted."""

from types import SimpleNamespace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from mixwell_workers.bayes.checks import group_check, sampler_checks
from mixwell_workers.bayes.convergence import Convergence, split_r_hat
from mixwell_workers.bayes.posterior import Quantity

SHAPE = 4, 400
NOISE = np.random.default_rng(0).standard_normal((1000, *SHAPE))


def verdicts(depth=3, energy=NOISE[0]):
    values = {"divergent__": 0 * energy, "treedepth__": np.full(SHAPE, depth), "energy__": energy}
    reported = [Quantity("intercept", None, NOISE[1].ravel())]
    checks = sampler_checks(Convergence.of(NOISE[1:2]), values, reported)
    return {check.name for check in checks if check.verdict != "pass"}


def of_groups(intercepts, effects):
    panel = SimpleNamespace(channels=["tv"], group_names=[f"g{n}" for n in range(len(NOISE))])
    flat = len(NOISE), -1
    draws = SimpleNamespace(
        intercepts=intercepts.reshape(flat), group_coefficient=effects.reshape(1, *flat)
    )
    sampled = SimpleNamespace(values={"lp__": NOISE[0]})
    return group_check(
        SimpleNamespace(design=SimpleNamespace(panel=panel), draws=draws, sampled=sampled)
    )


def test_trees_count_as_cut_short_at_the_usual_limit_and_not_at_a_frugal_one():
    assert verdicts(depth=3) == set()
    assert verdicts(depth=9) == {"tree_depth"}


def test_one_chain_whose_energy_creeps_is_noticed():
    creeping = np.vstack([NOISE[0, :3], lfilter([1], [1, -0.95], NOISE[0, 3])])
    assert verdicts(energy=creeping) == {"energy"}


def test_a_thousand_sound_groups_pass_although_their_draws_are_correlated():
    correlated = lfilter([1], [1, -0.4], NOISE)
    assert of_groups(correlated, NOISE).verdict == "pass"
    assert split_r_hat(correlated[:9]) == pytest.approx(
        array_stats.rhat(correlated[:9], method="split")
    )


def test_the_group_and_the_term_that_the_chains_disagree_about_are_named():
    effects = NOISE.copy()
    effects[17, 0] += 2
    check = of_groups(NOISE, effects)
    assert check.verdict == "fail"
    assert "effect of `tv` in `g17`" in check.message
