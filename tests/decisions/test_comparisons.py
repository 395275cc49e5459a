from datetime import date
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from mixwell.planning.comparisons import prepare_comparison
from mixwell.planning.differences import differences, matched_channels
from mixwell.planning.sources import Sources
from mixwell.report.opening import opening
from mixwell.schemas.comparisons import ComparisonRequest
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.model import LiftTest
from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.analysis.decisions.comparison import run_comparison
from mixwell_workers.work import Result, Workspace
from tests.decisions.memory import Memory


class Named(Memory):
    def job(self, job_id):
        return SimpleNamespace(kind="fit", name=self.get(f"{job_id} name"))


def prepared(summaries, tables, **fields):
    request = ComparisonRequest(fit_ids=[f"fit{n}" for n in range(len(summaries))], **fields)
    # With no stored panel, each is rebuilt from its table.
    fits = dict(zip(request.fit_ids, map(Result, summaries), strict=True))
    return prepare_comparison(request, Sources(Named(fits | tables)))


def with_request(summary, **changes):
    return summary.model_copy(update={"request": summary.request.model_copy(update=changes)})


@pytest.fixture
def fits(revenue_of):
    return [revenue_of("bayes"), revenue_of("forest")]


def compared(fits, comparison, folder, forecasts=()):
    stored = {f"fit{n}": (fit.model, fit.result.documents["shares"]) for n, fit in enumerate(fits)}
    return run_comparison(
        comparison, lambda own: stored[own.fit_id], forecasts, Workspace(folder, 1)
    )


def test_each_fit_s_figures_are_the_ones_that_it_reported(fits, tmp_path):
    comparison = prepared([fit.summary for fit in fits], {"past": fits[0].past}, folds=0)
    summary = compared(fits, comparison, tmp_path).summary
    for index, channel in enumerate(summary.channels):
        shares = [fit.result.documents["shares"].channels[index] for fit in fits]
        for fit, share, view in zip(fits, shares, channel.fits, strict=True):
            assert view.roi.model_dump() == pytest.approx(
                fit.channel(channel.channel).roi.model_dump()
            )
            assert view.effect_share.mean == pytest.approx(share.effect_share.mean)
            assert view.shap_share == share.shap_share
        above = {share.effect_share.mean > share.spend_share for share in shares}
        assert channel.agree_on_side == (len(above) == 1)
    assert (summary.folds, summary.best_fit_id, summary.warnings) == ([], None, [])


def test_intervals_that_do_not_overlap_are_named(fits, tmp_path):
    """The second fit is the first, told that TV cost a hundred times as much."""
    fit = fits[0]
    columns = fit.summary.request.columns
    tv, *others = columns.all_channels
    dear = columns.with_channels([tv.model_copy(update={"spend": "cost"}), *others])
    summaries = [fit.summary, with_request(fit.summary, columns=dear)]
    comparison = prepared(
        summaries, {"past": fit.past.with_columns(cost=pl.col("tv") * 100)}, folds=0
    )
    summary = compared([fit, fit], comparison, tmp_path).summary
    assert [(own.channel, own.measure, own.higher) for own in summary.disagreements] == [
        ("tv", "roi", "fit0")
    ]
    assert [own.label for own in summary.fits] == ["bayes 1", "bayes 2"]
    assert "other spend" in summary.warnings[0].message


def test_every_fit_gets_the_same_folds_and_sees_nothing_past_their_origins(fits):
    tests = [
        LiftTest(channel="search", start=start, end=end, lift=1e4, standard_error=1e3)
        for start, end in ((date(2022, 3, 7), date(2022, 4, 4)), (date(2024, 11, 4), None))
    ]
    model = fits[0].summary.request.model.model_copy(update={"lift_tests": tests})
    summaries = [with_request(fits[0].summary, model=model), fits[1].summary]
    bayes, forest = prepared(summaries, {"past": fits[0].past}, folds=3, test_size=10).contenders
    for origin, *refits in zip((126, 136, 146), bayes.refits, forest.refits, strict=True):
        for refit in refits:
            assert np.flatnonzero(refit.tested).tolist() == list(range(origin, origin + 10))
            assert np.flatnonzero(refit.training.observed).tolist() == list(range(origin))
        assert refits[0].request.model.lift_tests == tests[:1]


def test_errors_on_different_targets_are_not_compared(fits):
    tables = {"past": fits[0].past, "other": fits[0].past.with_columns(pl.col("revenue") * 2)}
    summaries = [fits[0].summary, with_request(fits[1].summary, dataset_id="other")]
    with pytest.raises(InvalidInputError, match="Set `folds` to 0"):
        prepared(summaries, tables)


def test_folds_must_leave_enough_to_learn_from(fits):
    with pytest.raises(InvalidInputError, match="Lower `folds` or `test_size`"):
        prepared([fit.summary for fit in fits], {"past": fits[0].past}, folds=5, test_size=20)


def test_fits_go_by_name_and_are_set_beside_the_year_before(fits, tmp_path):
    past = fits[0].past
    tables = {"past": past, "fit0 name": "With price"}
    comparison = prepared([fit.summary for fit in fits], tables, folds=1, test_size=10)
    actual, year_before = past["revenue"][-10:], past["revenue"][-62:-52]
    rows = pl.DataFrame({"time": past["week"][-10:], "actual": actual, "lower": 0.0, "upper": 1.0})
    forecasts = [rows.with_columns(mean=actual * factor) for factor in (3, 2)]
    result = compared(fits, comparison, tmp_path, forecasts)
    summary, rmse = result.summary, ((actual - year_before) ** 2).mean() ** 0.5
    assert [own.label for own in summary.fits] == ["With price", "forest"]
    assert result.tables["predictions"]["seasonal_naive"].to_list() == year_before.to_list() * 2
    assert summary.seasonal_naive.metrics["rmse"] == pytest.approx(rmse)
    assert summary.best_fit_id == "fit1"
    assert summary.seasonal_naive.rmse_above_best.upper < 0
    assert "repeating the past" in " ".join(opening(summary).concerns)
    assert summary.differences[0].values == ["bayes", "forest"]


def test_channels_match_by_spend_column_and_only_what_differs_is_listed():
    def request(channels, **model):
        columns = {"target": "y", "channels": channels}
        return FitRequest(dataset_id="d", columns=columns, model={"family": "bayes", **model})

    views = {"name": "views", "spend": "tv"}
    fits = [request(["tv", "radio"]), request(["radio", views], holidays="DE")]
    assert matched_channels(fits)[1] == {"radio": "radio", "views": "tv"}
    assert matched_channels([fits[0], request([views, "tv"])])[1] == {"views": "views", "tv": "tv"}
    assert {own.setting: own.values for own in differences(fits)} == {
        "model.holidays": [None, "DE"],
        "channel.tv.name": ["tv", "views"],
        "channel.tv.spend": [None, "tv"],
    }
