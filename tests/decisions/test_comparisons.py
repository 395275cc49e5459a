from datetime import date

import numpy as np
import polars as pl
import pytest

from mixwell.planning.comparisons import prepare_comparison
from mixwell.schemas.bayes import LiftTest
from mixwell.schemas.comparisons import ComparisonRequest
from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.analysis.decisions.comparison import run_comparison
from mixwell_workers.work import Result, Workspace
from tests.decisions.memory import sources


def prepared(summaries, tables, **fields):
    request = ComparisonRequest(fit_ids=[f"fit{n}" for n in range(len(summaries))], **fields)
    # With no stored panel, each is rebuilt from its table.
    fits = dict(zip(request.fit_ids, map(Result, summaries), strict=True))
    return prepare_comparison(request, sources(**fits, **tables))


def with_request(summary, **changes):
    return summary.model_copy(update={"request": summary.request.model_copy(update=changes)})


@pytest.fixture
def fits(revenue_of):
    return [revenue_of("bayes"), revenue_of("forest")]


def compared(fits, comparison, folder):
    stored = {f"fit{n}": (fit.model, fit.result.documents["shares"]) for n, fit in enumerate(fits)}
    return run_comparison(comparison, lambda own: stored[own.fit_id], None, Workspace(folder, 1))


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
