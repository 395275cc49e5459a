from datetime import date, timedelta

import pytest

AUG_30 = date(2020, 8, 30)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$7,252.48 ", "85,857", "12", "0.5"], [7252.48, 85857, 12, 0.5]),
        (["85,857", "12"], [85857, 12]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["-", " $-   ", "\u2013", "40"], [0, 0, 0, 40]),
        (["7.4e+08", "1E-3"], [740_000_000, 0.001]),
        (["12%", "0.7 %", "-3%", "0"], [0.12, 0.007, -0.03, 0]),
        (["(1,200.50)", "-$3", "$-4", "5-", "\u22126", "+7"], [-1200.5, -3, -4, -5, -6, 7]),
        (["1.234,5 €", "0,25 €"], [1234.5, 0.25]),
        (["1\u00a0234,5", "2\u202f000"], [1234.5, 2000]),
        (["CHF 1'234.50", "12,34,567"], [1234.5, 1234567]),
        (["NA", "n/a", "#N/A", "NaN", "null", "", "3"], [None] * 6 + [3]),
        (["TRUE", "false"], [True, False]),
    ],
)
def test_numbers_are_read_however_they_are_spelled(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "101", "7"],
        ["12345678901234567890", "12345678901234567891"],
        ["na", "event1", "na"],
        ["NA", "EU", "APAC"],
        ["NA", "NA"],
        ["1,20,3", "4"],
        ["1$2", "4"],
        ["(5", "4"],
        ["10 mg", "20 mg"],
        ["inf", "1"],
        ["18-24", "25-34"],
        ["1001-01", "1001-02"],
        ["Market 2020", "Market 2021"],
        ["Jan 07", "Jan 14", "Jan 21", "Feb 04"],
        ["2020-02-30", "2020-03-01"],
    ],
)
def test_ids_categories_and_near_misses_stay_as_typed(column, cells):
    assert column(cells) == cells


def test_a_leading_zero_far_down_still_keeps_ids_as_text(column):
    assert column([*map(str, range(100, 400)), "007"])[-2:] == ["399", "007"]


def test_semicolon_files_take_either_decimal_mark(read):
    assert read("a;b\n1,5;1.234\n2;987\n")[0].rows() == [(1.5, 1234), (2, 987)]
    assert read("a;b\n1.5;1.234\n2;987\n")[0].rows() == [(1.5, 1.234), (2, 987)]


@pytest.mark.parametrize(("decimal", "expected"), [("point", 1.234), ("comma", 1234)])
def test_a_mark_that_nothing_settles_is_refused_until_the_option_does(
    column, refusal, decimal, expected
):
    problem = refusal(column, ["12", "1.234"], ";")["ambiguous_number"]
    assert (problem.column, problem.row) == ("x", 2)
    assert "`decimal=comma`" in problem.message
    assert column(["12", "1.234"], ";", decimal=decimal) == [12, expected]


@pytest.mark.parametrize("cells", [["1,5", "2.5"], ["$5", "€6"], ["12%", "15"]])
def test_contradictory_numbers_are_refused_unless_kept_as_text(column, refusal, cells):
    assert "`text=x`" in refusal(column, cells)["mixed_numbers"].message
    assert column(cells, text=["x"]) == cells


def test_options_say_what_is_missing_and_what_a_blank_means(column, refusal):
    assert column(["-999", "-", "4"], missing=["-999", "-"]) == [None, None, 4]
    assert column(["-999", "4"], missing=["-999"]) == [None, 4]
    assert column(["NA", "EU"], missing=["NA"]) == [None, "EU"]
    assert column(["4", "", "n/a"], blank_as_zero=["x"]) == [4, 0, 0]
    assert column(["", ""], blank_as_zero=["x"]) == [0, 0]
    assert "Did you mean `x`?" in refusal(column, ["1"], text=["X"])["unknown_column"].message


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("30.08.2020", AUG_30),
        ("30.08.20", AUG_30),
        ("8/30/2020", AUG_30),
        ("2020/8/30", AUG_30),
        ("30-Aug-20", AUG_30),
        ("30AUG2020", AUG_30),
        ("Sunday, August 30th, 2020", AUG_30),
        ("2020-08-30 00:00:00", AUG_30),
        ("2020-08-30T00:00:00.000+02:00", AUG_30),
        ("8/30/2020 12:00:00 AM", AUG_30),
        ("2020-08-30 23:30", AUG_30),
        ("Jan 2016", date(2016, 1, 1)),
        ("Sept 2016", date(2016, 9, 1)),
        ("März 2016", date(2016, 3, 1)),
        ("2016-03", date(2016, 3, 1)),
        ("03.2016", date(2016, 3, 1)),
        ("2020-W01", date(2019, 12, 30)),
        ("2020W53", date(2020, 12, 28)),
        ("2020-W35-7", AUG_30),
        ("2020Q3", date(2020, 7, 1)),
        ("Q4 2020", date(2020, 10, 1)),
    ],
)
def test_dates_are_read_however_they_are_spelled(column, cell, expected):
    assert column([cell, ""]) == [expected, None]


def test_one_day_past_the_twelfth_settles_the_whole_column(column):
    assert column(["4/2/2018", "4/16/2018"])[0] == date(2018, 4, 2)
    assert column(["4/2/2018", "16/4/2018"])[0] == date(2018, 2, 4)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%y-%m-%d", "%b-%y"])
def test_spacing_settles_a_run_of_months(column, spelling):
    months = [date(2019 + index // 12, index % 12 + 1, 1) for index in range(24)]
    assert column([f"{month:{spelling}}" for month in months]) == months


def test_twelve_months_or_twelve_days_is_refused_until_the_option_says(column, refusal):
    cells = [f"01/{month:02}/2020" for month in range(1, 13)]
    problem = refusal(column, cells)["ambiguous_date"]
    assert problem.row == 2
    assert "2020-02-01 or 2020-01-02" in problem.message
    assert "`date_order=dmy`" in problem.message
    assert column(cells, date_order="dmy")[-1] == date(2020, 12, 1)
    assert column(cells, date_order="mdy")[-1] == date(2020, 1, 12)


def test_another_column_of_dates_settles_the_order(read):
    table, _ = read("opened,closed\n03/04/2020,25/12/2020\n")
    assert table.row(0) == (date(2020, 4, 3), date(2020, 12, 25))


def test_dates_in_both_orders_or_half_swapped_by_a_spreadsheet_are_refused(column, refusal):
    assert "mixed_dates" in refusal(column, ["13/01/2020", "01/14/2020"])
    assert "mixed_dates" in refusal(column, ["2020-06-01", "13/01/2020", "2020-03-02"])


def test_a_column_named_week_holds_weeks_not_months(column):
    first = date(2019, 12, 30)
    assert column(["2020-01", "2020-02"], name="week") == [first, first + timedelta(7)]


def test_any_other_spelling_can_be_given(column, refusal):
    assert column(["30082020", "01092020"], date_format="%d%m%Y") == [AUG_30, date(2020, 9, 1)]
    assert column(["202008", "202009"], date_format="%Y%m")[0] == date(2020, 8, 1)
    assert "bad_date_format" in refusal(column, ["a"], date_format="%Q")


def test_the_description_shows_types_ranges_blanks_interpretations_and_roles(read):
    _, description = read(
        "Week;Site;Revenue;TV spend;Rain\n"
        "30.08.2020;007;1.200,50 €;-;3\n30.08.2020;008;-20 €;5;\n06.09.2020;007;0 €;7;1\n"
    )
    week, site, revenue, tv, rain = description.columns
    assert [column.suggested_role for column in description.columns] == [
        "time", "group", "target", "channel", "control",
    ]  # fmt: skip
    assert (week.type, week.min, week.max) == ("date", AUG_30, date(2020, 9, 6))
    assert (site.type, site.distinct, site.examples) == ("text", 2, ["007", "008"])
    assert (revenue.type, revenue.min, revenue.max) == ("number", -20, 1200.5)
    assert (rain.type, rain.missing, rain.notes) == ("integer", 1, [])
    assert "day first" in week.notes[0]
    assert "decimal comma" in " ".join(revenue.notes)
    assert "zero" in tv.notes[0]


def test_a_spelling_of_missing_may_be_given_twice(column):
    assert column(["a", "?!", "b"], missing=["?!", "?!"]) == ["a", None, "b"]
