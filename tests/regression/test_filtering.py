import numpy as np
import polars as pl
import pytest
from scipy.special import gammaln

from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell_workers.regression.filtering import Dynamics, Gains, Histories

pytestmark = pytest.mark.parametrize("seed", range(4))


def counts(seed):
    """Groups of several lengths, with gaps, and their rates [row, 1]."""
    random = np.random.default_rng(seed)
    group, time = np.nonzero(random.random((5, 20)) < random.uniform(0.6, 1, (5, 1)))
    table = pl.DataFrame({"g": group, "t": time, "y": random.poisson(1 + group)})
    columns = {"target": "y", "time": "t", "group": "g"}
    request = FitRequest(dataset_id="x", columns=columns, model={"family": "bayes"})
    return prepare(table, request).panel, random.uniform(1, 4, (len(group), 1))


def gains(panel, *dynamics):
    return Gains.of(Histories.of(panel), Dynamics(*np.array(dynamics)[:, None]))


def test_levels_that_never_move_have_the_poisson_gamma_posterior_and_likelihood(seed):
    panel, rates = counts(seed)
    filtered = gains(panel, 1 / 2.5, 0, 0.9, 0).filtered(rates)
    shape, rate = (2.5 + np.bincount(panel.group, own) for own in (panel.target, rates[:, 0]))
    assert filtered.last[0, :, 0] == pytest.approx(shape / rate)
    assert filtered.gains.last[0, :, 0] == pytest.approx(1 / shape)
    rows = panel.target * np.log(rates[:, 0]) - gammaln(panel.target + 1)
    groups = gammaln(shape) - gammaln(2.5) + 2.5 * np.log(2.5) - shape * np.log(rate)
    assert filtered.log_likelihood.sum() == pytest.approx(rows.sum() + groups.sum())


def test_innovations_are_the_slopes_of_the_filter_and_can_be_undone(seed):
    panel, rates = counts(seed)
    own, columns = (
        gains(panel, 0.5, 0.3, 0.8, 0.1),
        np.random.default_rng(0).random((len(rates), 3)),
    )
    filtered = own.filtered(rates * np.exp(1e-6 * np.c_[0 * rates, columns]))
    slopes = own.histories.by_row(np.log(filtered.mean[:, 1:] / filtered.mean[:, :1])) / 1e-6
    innovations = filtered.linearised()
    assert innovations.of(columns) == pytest.approx(slopes, abs=1e-5)
    assert innovations.undone(innovations.of(columns)) == pytest.approx(columns)
