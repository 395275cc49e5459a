import numpy as np
import pytest

from mixwell_workers.analysis.estimates import ends
from mixwell_workers.analysis.fitted import errors


@pytest.mark.parametrize("draws", [39, 400])
def test_an_interval_holds_a_new_draw_as_often_as_it_says(draws):
    values = np.random.default_rng(0).exponential(size=(20_000, draws + 1))
    lower, upper = ends(values[:, 1:], 0.9)
    assert np.mean((lower <= values[:, 0]) & (values[:, 0] <= upper)) == pytest.approx(
        0.9, abs=0.01
    )


def test_errors_match_a_hand_calculation():
    found = errors(np.array([10.0, 20.0]), np.array([13.0, 17.0]))
    assert found == pytest.approx({"rmse": 3, "nrmse": 0.3, "mape": 0.225, "r2": 1 - 9 / 25})


def test_mape_is_null_where_a_target_is_zero():
    assert errors(np.array([0.0, 2.0]), np.array([1.0, 1.0]))["mape"] is None
