from datetime import date

import pytest
from pydantic import ValidationError

from mixwell.models.holidays import DAY_OFF, holiday_fault, public_days, trading_days
from mixwell.schemas.model import ModelSettings
from mixwell_workers.features.calendar import Calendar
from tests.features.test_calendar import marked, panel_of


def names(code, first, last=None):
    return {name for _, name in public_days(code, range(first, (last or first) + 1))}


@pytest.mark.parametrize("code", ["AE", "CN", "EG", "US", "AU-NSW"])
def test_every_holiday_of_a_forecast_has_a_name_that_the_fit_saw(code):
    assert len(names(code, 2027)) >= 7
    assert names(code, 2027) <= names(code, 2021, 2025)


def test_swapped_and_observed_days_are_one_term():
    assert (date(2024, 5, 3), DAY_OFF) in public_days("CN", range(2024, 2025))
    assert not any(character.isdigit() for name in names("CN", 2019, 2025) for character in name)
    assert (date(2022, 12, 26), DAY_OFF) in public_days("US", range(2022, 2023))


def test_a_country_has_what_most_of_it_keeps_and_a_subdivision_its_own():
    assert (date(2024, 4, 1), "Easter Monday") in public_days("GB", range(2024, 2025))
    assert (date(2024, 10, 14), "Thanksgiving Day") in public_days("CA", range(2024, 2025))
    assert "Easter Monday" not in names("gb-sct", 2024)
    assert "Epiphany" in names("DE-BY", 2024) - names("DE", 2024)


def test_an_unknown_subdivision_is_told_the_known_ones():
    assert "`GB-SCT`" in holiday_fault("GB-XX")
    assert holiday_fault("de-augsburg") is None


def test_black_friday_and_cyber_monday_follow_thanksgiving():
    days = trading_days(["black_friday", "cyber_monday"], range(2023, 2025))
    expected = [date(2023, 11, 24), date(2023, 11, 27), date(2024, 11, 29), date(2024, 12, 2)]
    assert sorted(day for day, _ in days) == expected
    with pytest.raises(ValidationError, match="set `holidays` too"):
        ModelSettings(trading_days=["black_friday"])


@pytest.mark.parametrize(
    ("dated_by", "sunday"), [("first_day", date(2024, 11, 24)), ("last_day", date(2024, 12, 1))]
)
def test_a_week_may_be_dated_by_its_last_day(dated_by, sunday):
    panel = panel_of(date(2024, 1, 7), date(2024, 12, 29), "1w")
    settings = {"holidays": "DE", "trading_days": ["black_friday"], "dated_by": dated_by}
    assert marked(panel, settings, "holiday", "Black Friday") == [sunday]


def test_a_calendar_that_was_stored_with_the_librarys_names_keeps_them():
    stored = Calendar(
        last_period=30, trend=False, bends=0, seasons=0, weekdays=False,
        country="US", holidays=["Christmas Day (observed)"],
    )  # fmt: skip
    panel = panel_of(date(2022, 12, 1), date(2022, 12, 31), "1d")
    assert panel.time[stored.columns(panel)[:, 0] == 1].tolist() == [date(2022, 12, 26)]
