"""Each model form finds a truth that has it, and is refused where it cannot be fitted."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from mixwell.models.kernels import KERNELS
from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.jobs.families import load_model
from tests.support.fits import FAMILIES, channels, checks, fit

WEEKS = 130
DATES = [date(2021, 1, 4) + timedelta(weeks=week) for week in range(WEEKS)]
RANDOM = np.random.default_rng(0)
TV, RADIO = RANDOM.gamma(6, 1, (2, WEEKS)) * (RANDOM.random((2, WEEKS)) < 0.5)
NOISE = RANDOM.normal(0, 0.5, WEEKS)
LATE = lfilter([0.05, 0.15, 0.3, 0.3, 0.15, 0.05], 1, TV)


def market(sales, **more):
    return pl.DataFrame({"week": DATES, "tv": TV, "radio": RADIO, "sales": sales + NOISE} | more)


def columns(**tv):
    return {"target": "sales", "time": "week", "channels": [{"name": "tv", **tv}, "radio"]}


def by_week(result, channel):
    return result.tables["contributions"].filter(channel=channel)["contribution"].to_numpy()


@given(st.floats(1, 8), st.integers(0, 12))
def test_a_weibull_kernel_peaks_at_its_delay_and_halves_in_its_half_life(half_life, delay):
    kernel = KERNELS["weibull"]
    retention = kernel.retention_at(half_life)
    assert kernel.weights(retention, delay, 20).argmax() == delay
    assert kernel.formula(retention, delay, delay + half_life) == pytest.approx(0.5, abs=0.06)
    geometric = KERNELS["geometric"].weights(retention, 0, 20)
    assert kernel.weights(retention, 0, 20) == pytest.approx(geometric, abs=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_late_peak_is_named_and_a_weibull_kernel_follows_it(family):
    table = market(100 + 2 * LATE + RADIO)
    assert checks(fit(table, columns(), family))["late_peak"].channels == ["tv"]
    result = fit(table, columns(kernel="weibull"), family)
    assert checks(result)["late_peak"].verdict == "pass"
    assert channels(result)["tv"].roi.mean == pytest.approx(2, rel=0.25)
    (delay,) = (row for row in result.summary.parameters if row.name == "delay")
    assert delay.mean == pytest.approx(2.5, abs=0.5)


def test_an_effect_is_followed_through_time_and_goes_on_from_the_present():
    roi = np.linspace(3, 1, WEEKS)
    result = fit(market(100 + roi * TV + RADIO), columns(time_varying=True))
    for third in np.array_split(np.arange(WEEKS), 3):
        assert by_week(result, "tv")[third].sum() == pytest.approx(roi[third] @ TV[third], rel=0.15)
    (drift,) = load_model(result.summary.request, result.files["model.npz"]).drifts
    present, later = drift.level(40)[0, [drift.shifts.shape[1] - 1, -1]]
    assert later.mean() == pytest.approx(present.mean()) and later.std() > present.std()
    assert present.mean() < 0


def test_a_lift_test_is_held_to_the_effect_of_its_own_time():
    roi, first = np.linspace(3, 1, WEEKS), slice(26)
    lift = roi[first] @ TV[first]
    test = {"channel": "tv", "end": DATES[25], "lift": lift, "standard_error": lift / 100}
    table = market(100 + roi * TV + RADIO + 6 * NOISE[::-1])
    result = fit(table, columns(time_varying=True), lift_tests=[test])
    assert result.tables["lift_tests"]["mean"][0] == pytest.approx(lift, rel=0.04)
    assert channels(result)["tv"].roi.mean == pytest.approx(roi @ TV / TV.sum(), rel=0.25)


def test_with_a_log_link_media_work_harder_in_season_whatever_the_units():
    season = 100 * np.exp(0.5 * np.sin(2 * np.pi * np.arange(WEEKS) / 52.18))
    sales, peak = season * np.exp(0.02 * TV + 0.01 * RADIO), season > 100
    true, table = sales * -np.expm1(-0.02 * TV), market(sales)
    result = fit(table, columns(), link="log")
    for rows in (peak, ~peak):
        assert by_week(result, "tv")[rows].sum() == pytest.approx(true[rows].sum(), rel=0.1)
    assert result.summary.metrics["coverage"] > 0.8
    in_cents = fit(table.with_columns(pl.col("sales") * 1e9), columns(), link="log")
    assert by_week(in_cents, "tv") == pytest.approx(1e9 * by_week(result, "tv"), rel=0.05, abs=1e8)


@pytest.mark.parametrize(
    ("family", "model"), [("bayes", {}), ("forest", {}), ("bayes", {"link": "log"})]
)
def test_tests_of_other_spends_and_of_two_channels_calibrate_a_fit(family, model):
    # The data say next to nothing, and both channels bring 3 for each unit.
    table = market(300 + 3 * (TV + RADIO) + 60 * NOISE[::-1])
    tests = [
        {"channel": "tv", "scale": 0.5, "lift": 1.5 * TV.sum()},
        {"channel": ["tv", "radio"], "scale": 1.2, "lift": 0.6 * (TV + RADIO).sum()},
    ]
    tests = [test | {"standard_error": test["lift"] / 50} for test in tests]
    found = fit(table, columns(), family, lift_tests=tests, **model).tables["lift_tests"]
    assert found["channel"].to_list() == ["tv", "tv + radio"]
    assert found["mean"].to_numpy() == pytest.approx(found["lift"].to_numpy(), rel=0.06)


@pytest.mark.parametrize(
    ("tv", "model", "words"),
    [
        (
            {"time_varying": True},
            {"family": "forest"},
            "`time_varying` is a setting of the `bayes`",
        ),
        ({"frequency": "often", "spend": "cost"}, {"family": "forest"}, "`frequency` is a setting"),
        ({}, {"family": "forest", "link": "log"}, "A log link is a setting of the `bayes`"),
        ({}, {"link": "log", "likelihood": "normal"}, "A log link needs amounts above zero"),
        ({}, {"link": "identity", "likelihood": "poisson"}, "Counts always have a log link"),
        (
            {"time_varying": True},
            {"likelihood": "poisson", "autocorrelation": False},
            "needs `autocorrelation`",
        ),
        (
            {},
            {"lift_tests": [{"channel": ["tv", "print"], "lift": 1, "standard_error": 1}]},
            "`print`, which is not a channel",
        ),
    ],
)
def test_a_form_that_cannot_be_fitted_is_refused_with_the_reason(tv, model, words):
    table = market(0, often=1 + RADIO, cost=2 * TV).with_columns(sales=np.arange(WEEKS) % 7)
    request = FitRequest(
        dataset_id="data", columns=columns(**tv), model={"family": "bayes"} | model
    )
    with pytest.raises(InvalidInputError, match=words):
        prepare(table, request)
