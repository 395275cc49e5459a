from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError


def resolved(days=7, rows=120, scale=1, channel=None, **model):
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "day": [date(2020, 1, 6) + timedelta(days * row) for row in range(rows)],
            "target": random.poisson(5 * scale, rows),
            "visits": random.integers(0, 3, rows),
            "spend": random.gamma(2, 100, rows),
        }
    )
    channels = ["visits", {"name": "spend", **(channel or {})}]
    columns = {"target": "target", "time": "day", "channels": channels}
    request = FitRequest(dataset_id="none", columns=columns, model={"family": "bayes", **model})
    request = prepare(table, request).request
    assert (
        prepare(table, FitRequest.model_validate_json(request.model_dump_json())).request == request
    )
    return request


def test_small_counts_get_the_count_model_and_large_ones_that_of_amounts():
    small, large = resolved(), resolved(scale=100)
    assert (small.model.likelihood, large.model.likelihood) == ("negative_binomial", "student_t")
    assert [request.columns.channels[0].kernel for request in (small, large)] == [
        "delayed",
        "geometric",
    ]
    assert [channel.saturation for channel in small.columns.channels] == ["none", "hill"]


@pytest.mark.parametrize(
    ("days", "rows", "lags", "seasons"), [(7, 120, 13, 6), (1, 200, 28, 0), (7, 30, 10, 0)]
)
def test_lags_and_seasons_follow_the_period_and_the_length(days, rows, lags, seasons):
    model = resolved(days, rows).model
    assert (model.max_lag, model.seasons) == (lags, seasons)


def test_a_large_panel_starts_with_fewer_draws_but_may_run_on():
    small, large = resolved().model, resolved(days=1, rows=79_000).model
    assert (small.draws, large.draws, large.max_draws) == (1000, 500, 4000)


def test_a_channels_own_settings_win_over_the_models():
    request = resolved(
        channel={"kernel": "delayed", "priors": {"roi": {"mean": 0.01, "sd": 0.01}}},
        kernel="geometric",
        priors={"channels": {"effect": {"mean": 0, "sd": 2}, "positive": True}},
    )
    visits, spend = request.columns.channels
    assert (visits.kernel, spend.kernel) == ("geometric", "delayed")
    assert (visits.priors.effect.sd, spend.priors.effect, spend.priors.positive) == (2, None, True)


def test_every_impossible_setting_is_reported_at_once():
    with pytest.raises(InvalidInputError) as refused:
        resolved(
            channel={"priors": {"retention": {"lower": 0.5, "upper": 2}}},
            random_slopes=True,
            holidays="XX",
            holdout=100,
            priors={"controls": {"price": {"mean": 0, "sd": 1}}},
            lift_tests=[
                {"channel": "spend", "start": "2030-01-01", "lift": 1, "standard_error": 1}
            ],
        )
    assert {problem.field for problem in refused.value.problems} == {
        "columns.channels.1",
        *("model.random_slopes", "model.holidays", "model.holdout"),
        *("model.priors.controls", "model.lift_tests.0"),
    }
