"""What an audit plans, and the data that it makes, with no fit but a stub of its summary."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from mixwell.models.preparation import prepare
from mixwell.planning.audits import audit_of
from mixwell.planning.comparisons import refit_on
from mixwell.planning.variants import refit_of
from mixwell.schemas.audits import AuditRequest
from mixwell.schemas.base import Estimate, Window
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.analysis.audit.known import planted, with_decoys
from tests.audits.test_audits import COLUMNS, weekly


def stored(columns=COLUMNS, table=None, **model):
    table = weekly().with_columns(often=2 + pl.col("twin") / 999) if table is None else table
    request = FitRequest(dataset_id="data", columns=columns, model={"family": "bayes", **model})
    fit, gained = prepare(table, request), Estimate(mean=5e4, lower=1e4, upper=9e4)
    rows = [SimpleNamespace(channel=name, contribution=gained) for name in fit.panel.channels]
    return SimpleNamespace(
        request=fit.request, panel=fit.panel, summary=SimpleNamespace(channels=rows)
    )


def planned(fit):
    return audit_of(AuditRequest(fit_id="fit"), fit)


def visits(seed):
    """Five sites of different lengths. All hold their meetings in the same weeks."""
    random = np.random.default_rng(seed)
    sites = [
        pl.DataFrame({"site": str(site), "week": range(weeks)}).with_columns(
            screens=random.poisson(1, weeks),
            cra=random.poisson(0.4, weeks),
            meeting=(pl.col("week") % 9 == 0).cast(int),
        )
        for site, weeks in enumerate(random.integers(38, 42, 5))
    ]
    columns = {"target": "screens", "time": "week", "group": "site", "channels": ["cra", "meeting"]}
    return stored(columns, pl.concat(sites)).panel


@pytest.mark.parametrize(
    ("channel", "model", "reason"),
    [
        ({"time_varying": True}, {}, "`time_varying` is a setting of the `bayes` family"),
        ({"frequency": "often", "spend": "steady"}, {}, "`frequency` is a setting of the `bayes`"),
        ({}, {"link": "log"}, "A log link is a setting of the `bayes` family"),
    ],
)
def test_a_form_that_the_forest_lacks_skips_that_variant_with_the_reason(channel, model, reason):
    columns = {"target": "revenue", "time": "week", "channels": [{"name": "radio", **channel}]}
    [skipped] = planned(stored(columns, **model)).skipped

    assert skipped.probe == "family" and reason in skipped.skipped


def test_no_variant_keeps_a_setting_that_it_has_made_void():
    stated = {"roi": {"mean": 3, "sd": 0.01}, "half_life": {"mean": 2, "sd": 0.5}}
    columns = COLUMNS | {"channels": [{"name": "radio", "priors": stated}, "twin"]}
    lift = {"channel": "twin", "start": "2024-11-04", "lift": 9e3, "standard_error": 1e3}
    priors = {"controls": {"promotion": {"mean": 8, "sd": 1}}}
    fit = stored(columns, priors=priors, lift_tests=[lift], holdout=5)
    audit = planned(fit)
    refits = {own.request.probe: refit_of(own.request, fit) for own in audit.children}

    assert not audit.skipped
    assert refits["prior"].request.columns.channels[0].priors.roi is None
    assert refits["kernel"].request.columns.channels[0].priors.half_life is None
    assert refits["control"].training.controls.shape == (104, 0)
    assert refits["history"].request.model.lift_tests == []
    assert len(refits["family"].request.model.lift_tests) == 1
    plantings = [own.request.columns for own in audit.children if own.request.probe == "planted"]
    assert plantings == [["radio"], ["mail"]]


@pytest.mark.parametrize(
    ("columns", "model", "code"),
    [({"target": "revenue"}, {}, "no_channels"), (COLUMNS, {"prior_only": True}, "prior_only")],
)
def test_a_fit_with_nothing_to_grade_is_refused(columns, model, code):
    with pytest.raises(InvalidInputError) as refusal:
        planned(stored(columns, **model))

    assert refusal.value.problems[0].code == code


def test_a_fit_from_before_a_setting_existed_can_be_refitted():
    fit = stored()
    old = [
        own.model_copy(update={"time_varying": None}) for own in fit.request.columns.all_channels
    ]
    request = fit.request.model_copy(update={"columns": fit.request.columns.with_channels(old)})
    refit = refit_on(request, fit.panel, Window(start="2024-11-04"))

    assert refit.request.columns == fit.request.columns


def test_a_decoy_is_the_same_week_of_the_other_year():
    panel = stored().panel
    decoy = with_decoys(panel, 1, is_count=False).controls[:, 1] * panel.target.mean()

    assert decoy == pytest.approx(np.roll(weekly()["radio"], 52))


@pytest.mark.parametrize("seed", range(3))
def test_a_sites_decoy_is_another_sites_visits_unless_all_sites_have_the_same(seed):
    panel = visits(seed)
    cra, meeting = with_decoys(panel, 1, is_count=True).controls.T

    assert (cra[:38] == panel.exposure[panel.group == 1, 0][:38]).all()
    assert meeting.sum() == panel.exposure[:, 1].sum()
    assert np.corrcoef(meeting, panel.exposure[:, 1])[0, 1] < 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_effect_is_whole_events_in_exposed_rows_and_is_counted_exactly(seed):
    panel = visits(seed)
    slopes, window = np.array([[-1.0, 1.0], [2.0, 2.0]]), panel.period >= 10

    def expected(rows, scales):
        return (panel.exposure[rows] * scale @ slopes for scale in scales)

    model = SimpleNamespace(on=lambda _: SimpleNamespace(block_rows=50, expected=expected))
    changed, sizes = planted(model, panel, window, np.array([30.0, 0]), True, 1)
    added = changed.target - panel.target

    assert sizes.tolist() == [added[window].sum(), 0] and sizes[0] == pytest.approx(30, abs=5)
    assert (added % 1 == 0).all() and added.min() == 0
    assert not added[panel.exposure[:, 0] == 0].any()
