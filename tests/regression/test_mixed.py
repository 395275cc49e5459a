"""The mixed model's shortcuts give what one dense normal distribution gives."""

import numpy as np
import pytest

from mixwell_workers.regression.mixed import Autoregressive, MixedModel, batches


@pytest.fixture(params=range(6))
def both(request):
    """A model of groups of uneven lengths, its prior sds, and its dense design and noise."""
    random = np.random.default_rng(request.param)
    group = np.repeat(np.arange(4), random.integers(1, 20, 4))
    follows = (np.diff(group, prepend=-1) == 0) & (random.random(len(group)) < 0.9)
    errors = Autoregressive(random.uniform(0.5, 2, len(group)), follows, random.uniform(-0.5, 0.9))
    shared, own = random.normal(size=(len(group), 5)), random.normal(size=(len(group), 3))
    shared_sd, own_sd = random.uniform(0.1, 3, 5), random.uniform(0.1, 3, (4, 3))
    model = MixedModel(batches(group), errors, shared, shared_sd, own, own_sd)
    design = np.hstack([shared, *(own * (group == one)[:, None] for one in range(4))])
    root = errors.whitened(np.eye(len(group)))
    sd = np.r_[shared_sd, own_sd.ravel()]
    posterior = np.linalg.inv(design.T @ root.T @ root @ design + np.diag(sd**-2))
    return model, sd, design, root.T @ root, posterior


def flat(coefficients):
    return np.vstack([coefficients.shared, *coefficients.own])


def test_coefficients_are_the_posterior_mean(both):
    model, _, design, precision, posterior = both
    target = np.sin(np.arange(len(design)))[:, None]
    assert flat(model.solve(target)) == pytest.approx(posterior @ design.T @ precision @ target)
    assert model.fitted(model.solve(target)) == pytest.approx(design @ flat(model.solve(target)))


def test_what_is_unexplained_has_the_marginal_precision(both):
    model, sd, design, precision, _ = both
    left = model.unexplained(np.eye(len(design)))
    covariance = (design * sd**2) @ design.T + np.linalg.inv(precision)
    assert left.T @ left == pytest.approx(np.linalg.inv(covariance), abs=1e-9)


def test_draws_have_the_posterior_covariance(both):
    model, sd, _, _, posterior = both
    drawn = flat(model.deviations(np.random.default_rng(0), 40_000))
    scale = np.sqrt(np.outer(np.diag(posterior), np.diag(posterior)))
    assert np.cov(drawn) / scale == pytest.approx(posterior / scale, abs=0.04)
    determined = np.r_[model.determined[0], model.determined[1].ravel()]
    assert determined == pytest.approx(1 - np.diag(posterior) / sd**2)
