"""Convergence is judged as ArviZ judges it."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from mixwell_workers.bayes.convergence import Convergence


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_arviz_on_slow_heavy_tailed_and_tied_draws(seed):
    random = np.random.default_rng(seed)
    slow = lfilter([1], [1, -0.9], random.standard_normal((4, 400)))
    draws = np.array([slow, random.standard_cauchy((4, 400)), slow.round(), slow + np.eye(4, 1)])

    found = Convergence.of(draws * 1e-20)

    assert found.ess_bulk == pytest.approx(array_stats.ess(draws, method="bulk"))
    assert found.ess_tail == pytest.approx(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)))
    assert found.r_hat == pytest.approx(array_stats.rhat(draws), abs=1e-4)


def test_a_constant_has_converged():
    found = Convergence.of(np.full((1, 2, 100), 3.0))

    assert (found.worst_r_hat, found.least_ess) == (1, 200)
