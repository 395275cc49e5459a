import numpy as np
import pytest
from scipy.signal import lfilter

from mixwell.planning.paths import Cycles, control_path, origins, spend_path

WEEKLY = Cycles(13, (52,), None)
WEEKS = np.arange(169.0)


def continued(series, cycles=WEEKLY, is_category=False):
    path = control_path(np.atleast_2d(series)[:, :-13], cycles, is_category)
    return path.basis, path.ahead(13)


@pytest.mark.parametrize(
    "clock",
    [
        lambda age: np.log(age + 2).round(4),
        lambda age: (np.log10(7 * age + 1) - 2) / 0.4,
        lambda age: age / 52,
        lambda age: 400 - age,
        np.sqrt,
        np.square,
    ],
)
def test_a_clock_goes_on_from_each_group_s_own_age(clock):
    ages = WEEKS - np.array([[0], [90], [155]])
    series = np.where(ages >= 0, clock(np.maximum(ages, 0)), np.nan)
    basis, ahead = continued(series)
    assert basis == "course"
    assert ahead == pytest.approx(series[:, -13:], rel=0.01, abs=0.01)


@pytest.mark.parametrize(
    ("series", "basis"),
    [
        (WEEKS % 52 == 5, "last_year"),
        (np.sin(2 * np.pi * WEEKS / 52).round(9), "last_year"),
        (WEEKS > 130, "held"),
        (WEEKS == 108, "held"),
        (np.minimum(WEEKS, 12), "held"),
        (np.outer([0, 1], WEEKS >= 0), "held"),
    ],
    ids=["holiday", "season", "launch", "strike", "capped age", "country"],
)
def test_each_kind_of_control_is_continued_as_it_would_go_on(series, basis):
    found, ahead = continued(series * 1.0)
    assert found == basis
    assert ahead == pytest.approx(np.atleast_2d(series)[:, -13:] * 1.0)


def test_a_holiday_that_moves_by_some_weeks_is_still_yearly():
    assert continued(np.isin(WEEKS, [6, 56, 111]) * 1.0)[0] == "last_year"


def test_a_category_repeats_its_week_in_daily_data():
    days = np.arange(90) % 7 * 1.0
    assert continued(days, Cycles(91, (364, 365), 7), True)[1][0].tolist() == days[-13:].tolist()


def test_over_many_series_the_chosen_path_is_nearly_as_good_as_the_right_one():
    shocks = np.random.default_rng(0).standard_normal((40, 169))
    walks = shocks.cumsum(axis=1)
    for series, right in ((shocks, 0), (walks, walks[:, -14:-13])):
        ahead = np.vstack([continued(own)[1] for own in series])
        assert np.mean((ahead - series[:, -13:]) ** 2) < 1.3 * np.mean(
            (right - series[:, -13:]) ** 2
        )


def test_over_many_series_past_errors_are_as_large_as_the_coming_ones():
    series = lfilter([1], [1, -0.7], np.random.default_rng(0).standard_normal((120, 169)))
    past, coming = [], []
    for own in series:
        path = control_path(own[None, :-13], WEEKLY, False)
        past += [np.subtract(*path.replay(start, 13)).sum() for start in origins(156, 13, 12)]
        coming.append(path.ahead(13).sum() - own[-13:].sum())
    assert np.std(past) == pytest.approx(np.std(coming), rel=0.2)


def test_spend_repeats_last_year_unless_the_channel_is_newer():
    old, new = WEEKS[None] + 1, np.where(WEEKS > 150, 30.0, 0)[None]
    assert spend_path(old, WEEKLY, False).ahead(54)[0].tolist() == [*range(118, 170), 118, 119]
    assert spend_path(new, WEEKLY, False).ahead(2)[0].tolist() == [30, 30]


def test_visits_stay_whole_at_their_recent_rate():
    visits = (np.random.default_rng(0).random((200, 30)) < 0.3) * 1.0
    ahead = spend_path(visits, Cycles(13, (), None), True).ahead(26)
    assert set(ahead.ravel()) == {0, 1}
    assert ahead.sum(axis=1) == pytest.approx(2 * visits[:, -13:].sum(axis=1))
    assert ahead.mean(axis=0) == pytest.approx(visits[:, -13:].mean(), abs=0.08)
