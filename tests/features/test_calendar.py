from datetime import date

import numpy as np
import polars as pl
import pytest

from mixwell.schemas.columns import Columns
from mixwell.schemas.model import ModelSettings
from mixwell_workers.features.calendar import Calendar
from tests.support.panels import assemble


def panel_of(start, end, step):
    days = pl.date_range(start, end, step, eager=True)
    table = pl.DataFrame({"day": days, "sales": np.arange(len(days))})
    return assemble(table, Columns(target="sales", time="day"))[0]


def marked(panel, settings, name, term):
    calendar = Calendar.of(panel, ModelSettings(**settings), False, False)
    index = [own[:2] for own in calendar.terms].index((name, term))
    return panel.time[calendar.columns(panel)[:, index] == 1].tolist()


@pytest.mark.parametrize(
    ("step", "period"),
    [("1d", date(2024, 7, 4)), ("1w", date(2024, 7, 1)), ("1mo", date(2024, 7, 1))],
)
def test_a_holiday_marks_the_period_that_it_falls_in(step, period):
    panel = panel_of(date(2024, 1, 1), date(2024, 12, 1), step)
    assert marked(panel, {"holidays": "US"}, "holiday", "Independence Day") == [period]


def test_a_holiday_reaches_groups_whose_weeks_start_on_different_days():
    weeks = [
        pl.date_range(date(2024, 6, day), date(2024, 9, 1), "1w", eager=True) for day in (3, 5)
    ]
    table = pl.concat(
        pl.DataFrame({"site": site, "day": days, "sales": np.arange(len(days))})
        for site, days in zip("ab", weeks, strict=True)
    )
    panel = assemble(table, Columns(target="sales", time="day", group="site"))[0]
    found = marked(panel, {"holidays": "US"}, "holiday", "Independence Day")
    assert found == [date(2024, 7, 1), date(2024, 7, 3)]


def test_daily_data_gets_the_days_of_the_week():
    panel = panel_of(date(2024, 1, 1), date(2024, 1, 21), "1d")
    assert [day.weekday() for day in marked(panel, {"trend": True}, "weekday", "Sunday")] == [6] * 3


def test_the_trend_grows_less_certain_only_after_the_fitted_periods():
    panel = panel_of(date(2020, 1, 6), date(2023, 12, 25), "1w")
    fitted = panel.period < 156
    bending = Calendar.of(
        panel.take(fitted), ModelSettings(trend=True), False, False
    ).future_bending(panel)
    assert not bending[fitted].any()
    assert (np.diff(bending[~fitted]) > 0).all()
