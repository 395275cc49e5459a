"""Unusual requests end in a sound fit, or in an error that names the cause."""

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.priors import Belief
from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.jobs.fit import run_fit
from mixwell_workers.work import WorkError, Workspace

RANDOM = np.random.default_rng(0)
ADS = RANDOM.uniform(50, 150, 60)
TABLE = pl.DataFrame(
    {
        "week": range(60),
        "ads": ADS,
        "sales": 1000 + 2 * ADS + RANDOM.normal(0, 10, 60),
        "visits": RANDOM.integers(0, 2, 60),
        "screens": RANDOM.poisson(5, 60),
    }
)
SALES = {"target": "sales", "time": "week", "channels": ["ads"]}
SCREENS = {"target": "screens", "time": "week", "channels": ["visits"]}
HELD_OUT = pl.col("week") >= 54
ROI = {"channels": {"roi": {"mean": 2, "sd": 0.1}}}


def request(columns, **model):
    model = {"family": "bayes", "chains": 1, "draws": 200, "max_lag": 1} | model
    return FitRequest(dataset_id="none", columns=columns, model=model)


@pytest.fixture
def run(tmp_path):
    return lambda table, columns, **model: run_fit(
        table, request(columns, **model), None, Workspace(tmp_path, 1)
    )


def test_a_channel_that_starts_in_the_holdout_is_forecast_from_its_roi_prior(run):
    table = TABLE.with_columns(
        pl.col("sales") - 2 * pl.col("ads") * ~HELD_OUT, pl.col("ads") * HELD_OUT
    )
    result = run(table, SALES, holdout=6, priors=ROI, saturation="none")
    # The channel brings about 200 a week, and the noise has an sd of 10.
    assert result.summary.metrics["holdout_rmse"] < 25


def test_the_units_of_a_control_that_starts_in_the_holdout_do_not_matter(run):
    small, large = (
        run(TABLE.with_columns(sale=HELD_OUT * unit), SALES | {"controls": ["sale"]}, holdout=6)
        .tables["holdout"]
        .select(pl.col("upper") - pl.col("lower"))
        .mean()
        .item()
        for unit in (1, 1e6)
    )
    assert large == pytest.approx(small, rel=0.5)


def test_the_preset_takes_a_control_that_starts_in_the_holdout(run):
    table, columns = TABLE.with_columns(sale=HELD_OUT), SCREENS | {"controls": ["sale"]}
    held = run(table, columns, holdout=6, preset="published").tables["holdout"]
    assert ((held["mean_lower"] < 5) & (held["mean_upper"] > 5)).all()


def test_a_channel_that_ran_only_while_the_target_was_worthless_has_no_return(run):
    table = TABLE.with_columns(pl.col("ads") * HELD_OUT, margin=~HELD_OUT)
    assert run(table, SALES | {"value": "margin"}).summary.channels[0].roi.mean == 0


@pytest.mark.parametrize("sd", [1e200, 1e-200])
def test_a_prior_that_would_overflow_is_refused(sd):
    with pytest.raises(ValidationError, match="to compute with"):
        Belief(mean=0.5, sd=sd)


def test_a_holdout_that_hides_all_variation_says_so(run):
    with pytest.raises(WorkError, match="Hold out fewer"):
        run(TABLE.with_columns(pl.col("sales") * HELD_OUT), SALES, holdout=6)


def test_an_roi_prior_with_no_events_to_be_a_part_of_says_so(run):
    with pytest.raises(WorkError, match="total, which is zero"):
        run(TABLE.with_columns(screens=0), SCREENS, prior_only=True, priors=ROI)


def test_a_sampler_that_cannot_begin_says_what_to_check(run):
    test = {"channel": "ads", "lift": 1e200, "standard_error": 1}
    with pytest.raises(WorkError, match="lift tests are in its units"):
        run(TABLE, SALES, lift_tests=[test])


@pytest.mark.parametrize(
    ("change", "columns", "model", "field"),
    [
        ({"site": pl.col("week")}, SALES | {"group": "site"}, {}, "columns.target"),
        ({"heads": pl.col("sales") / 3}, SALES | {"size": "heads"}, {}, "columns.target"),
        ({"sales": 1000}, SALES, {"prior_only": True}, "columns.target"),
        ({}, SALES, {"prior_only": True, "likelihood": "poisson"}, "columns.target"),
        ({"margin": 0}, SALES | {"value": "margin"}, {}, "columns.value"),
        ({}, SALES, {"priors": {"dispersion": {"mean": 1, "sd": 1}}}, "model.priors.dispersion"),
        ({}, SCREENS, {"priors": {"group_sd": {"mean": 1, "sd": 1}}}, "model.priors.group_sd"),
        ({"week": pl.col("week").cast(pl.Date)}, SALES, {"holidays": "SUN"}, "model.holidays"),
    ],
)
def test_what_cannot_be_fitted_as_asked_is_refused(change, columns, model, field):
    with pytest.raises(InvalidInputError) as refused:
        prepare(TABLE.with_columns(**change), request(columns, **model))
    assert [problem.field for problem in refused.value.problems] == [field]


@pytest.mark.parametrize(("size", "used"), [("heads", True), (None, False)])
def test_the_resolved_request_shows_mean_exposures_only_where_they_are_used(size, used):
    table = TABLE.with_columns(site=pl.col("week") // 4, heads=1)
    resolved = prepare(table, request(SALES | {"group": "site", "size": size})).request
    assert resolved.model.group_means is used


def test_a_window_may_end_beyond_any_time():
    fit = FitRequest(**dict(request(SALES)) | {"window": {"end": 10**30}})
    assert prepare(TABLE, fit).panel.rows_in(fit.window).all()
