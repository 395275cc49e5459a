"""Each check stays quiet on sound data, and speaks up on data with its fault planted."""

import numpy as np
import polars as pl
import pytest

ROWS = 200
RANDOM = np.random.default_rng(0)
TV, RADIO = RANDOM.gamma(4, 25, (2, ROWS))
NOISE = RANDOM.normal(0, 10, ROWS)
SALES = 1000 + 2 * TV + RADIO + NOISE
WANDERING = np.convolve(NOISE, 0.9 ** np.arange(30))[:ROWS]


@pytest.fixture
def checks(fit):
    def run(model=None, **changes):
        table = pl.DataFrame({"sales": SALES, "tv": TV, "radio": RADIO} | changes)
        columns = {"target": "sales", "channels": ["tv", "radio"]}
        settings = {"saturation": "none", "max_lag": 4, "chains": 2} | (model or {})
        return fit(table, columns, **settings).checks

    return run


def test_sound_data_passes_every_check(checks):
    assert [check for check in checks().values() if check["verdict"] != "pass"] == []


def test_a_negative_baseline_fails(checks):
    assert checks(tv=TV + 1000)["baseline"]["verdict"] == "fail"


def test_a_channel_that_barely_varies_is_one_that_the_data_cannot_tell_about(checks):
    check = checks(radio=100 + RADIO / 1e4)["prior_only"]
    assert check["verdict"] == "review"
    assert "`radio`" in check["message"] and check["channels"] == ["radio"]


def test_channels_that_move_together_get_a_joint_effect(checks):
    check = checks(radio=TV + RADIO / 100, sales=1000 + 2 * TV + NOISE)["collinearity"]
    assert check["verdict"] == "review"
    joint = float(check["message"].split("add up to ")[1].split()[0].replace(",", ""))
    assert joint == pytest.approx(2 * TV.sum(), rel=0.05)


def test_autocorrelation_is_modelled_by_default_and_reported_when_switched_off(checks):
    sales = SALES - NOISE + WANDERING
    assert checks(sales=sales)["autocorrelation"]["verdict"] == "pass"
    assert (
        checks({"autocorrelation": False, "trend": False}, sales=sales)["autocorrelation"][
            "verdict"
        ]
        == "review"
    )


def test_spend_that_follows_results_is_noticed(checks):
    radio = np.abs(RADIO + 4 * np.roll(NOISE, 1))
    check = checks(radio=radio, sales=SALES - RADIO + radio)["future_exposure"]
    assert check["verdict"] == "review"
    assert "`radio`" in check["message"]
