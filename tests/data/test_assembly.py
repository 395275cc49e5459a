from dataclasses import fields
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from mixwell.ingest.limits import Limits
from mixwell.models.preparation import prepare
from mixwell.panel.storage import FittedData
from mixwell.planning.plans import with_plan
from mixwell.schemas.columns import Columns
from mixwell.schemas.fits import FitRequest
from tests.support.panels import assemble

MONDAY = date(2024, 1, 1)
ROLES = {"target": "y", "time": "week", "group": "site", "channels": ["tv", "radio"]}


def weeks(*numbers):
    return [MONDAY + timedelta(weeks=number) for number in numbers]


@pytest.fixture
def table():
    """Two sites of twelve weeks."""
    random = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "site": ["a"] * 12 + ["b"] * 12,
            "week": weeks(*range(12)) * 2,
            "y": random.poisson(20, 24).astype(float),
            "tv": random.uniform(1, 9, 24),
            "radio": random.uniform(1, 9, 24),
            "price": random.normal(size=24),
            "event": ["na", "fair", "sale"] * 8,
        }
    )


def changed(table, name, **cells):
    """`changed(table, "tv", row3=0)`, counting rows from 1."""
    values = table[name].to_list()
    for row, value in cells.items():
        values[int(row.removeprefix("row")) - 1] = value
    return table.with_columns(pl.Series(name, values, strict=False))


def request(model=None, window=None, **roles):
    model = {"family": "bayes", **(model or {})}
    return FitRequest(dataset_id="d", columns=ROLES | roles, model=model, window=window)


def series(times):
    table = pl.DataFrame({"t": times, "y": range(len(times))})
    return assemble(table, Columns(target="y", time="t"))


@pytest.mark.parametrize(
    ("times", "frequency", "periods"),
    [
        ([date(2024, 1, day) for day in (4, 5, 8, 9)], "day", [0, 1, 4, 5]),
        (weeks(0, 1, 3), "week", [0, 1, 3]),
        (weeks(0, 4, 8, 12), "period", [0, 1, 2, 3]),
        ([date(2023, 12, 31), date(2024, 1, 31), date(2024, 2, 29)], "month", [0, 1, 2]),
        (weeks(0, 5, 9, 13, 18), "month", [0, 1, 2, 3, 4]),
        ([date(2024, 3, 31), date(2024, 6, 30), date(2024, 12, 31)], "quarter", [0, 1, 3]),
        ([date(year, 1, 1) for year in (2019, 2020, 2021)], "year", [0, 1, 2]),
        ([10, 15, 25], "period", [0, 1, 3]),
        ([20231225, 20240101, 20240108], "week", [0, 1, 2]),
        ([202311, 202312, 202401], "month", [0, 1, 2]),
        ([202351, 202352, 202401], "week", [0, 1, 2]),
        ([45292, 45323, 45352], "month", [0, 1, 2]),
    ],
)
def test_times_become_numbered_periods(times, frequency, periods):
    panel, warnings = series(times)
    assert (panel.frequency, panel.period.tolist()) == (frequency, periods)
    assert ("gaps" in [warning.code for warning in warnings]) == (periods[-1] >= len(periods))


def test_a_stray_or_mistyped_time_is_named(refusal):
    times = weeks(*range(20))
    times[7] += timedelta(1)
    assert refusal(series, times)["uneven_time"].row == 8
    assert refusal(series, [1, 2, 3, 4, 400_000])["time_span"].row == 5
    assert refusal(series, ["27.02.2023", "28.02.2023", "29.02.2023"])["not_a_time"].row == 3
    assert refusal(series, ["2023-02-27", "Total", "2023-02-28"])["not_a_time"].row == 2


def test_groups_may_start_pause_and_end_at_any_time_and_on_any_weekday():
    days = [*weeks(0, 1, 4), date(2024, 1, 17), date(2024, 1, 24)]
    table = pl.DataFrame({"g": list("bbbaa"), "t": days, "y": range(5)})
    panel, _ = assemble(table, Columns(target="y", time="t", group="g"))
    assert (panel.group_names, panel.frequency) == (("a", "b"), "week")
    assert panel.period.tolist() == [2, 3, 0, 1, 4]
    assert panel.target.tolist() == [3, 4, 0, 1, 2]


def test_without_time_rows_keep_their_order_within_groups():
    table = pl.DataFrame({"g": [2, 1, 2, 1], "y": [5, 6, 7, 8]})
    panel, _ = assemble(table, Columns(target="y", group="g"))
    assert (panel.target.tolist(), panel.time.tolist()) == ([6, 8, 5, 7], [1, 2, 1, 2])


def test_shuffled_rows_give_the_same_panel(table):
    columns = Columns(**ROLES, controls=["event", "price"])
    one, other = (assemble(t, columns)[0] for t in (table, table.sample(24, shuffle=True, seed=1)))
    for field in fields(one):
        np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name))


def test_categories_become_indicators_and_redundant_controls_go_with_a_warning(table):
    table = table.with_columns(one=0.1, sum=pl.col("price") * 2 + (pl.col("event") == "na"))
    panel, warnings = assemble(table, Columns(**ROLES, controls=["event", "one", "price", "sum"]))
    assert [term.term for term in panel.control_terms] == ["event=na", "event=sale", "price"]
    assert panel.controls[:3, :2].tolist() == [[1, 0], [0, 0], [0, 1]]
    assert [warning.message for warning in warnings] == [
        "`one` never varies and was left out.",
        "`sum` follows exactly from `event=na`, `price` and was left out.",
    ]


def test_blank_spend_is_zero_only_before_each_groups_launch(table, refusal):
    early = changed(table, "tv", row1=None, row2=None, row13=None)
    panel, (warning,) = assemble(early, Columns(**ROLES))
    assert panel.exposure[[0, 1, 12], 0].tolist() == panel.spend[[0, 1, 12], 0].tolist() == [0] * 3
    assert (warning.code, warning.column) == ("blank_before_launch", "tv")
    problem = refusal(assemble, changed(early, "tv", row5=None), Columns(**ROLES))["missing_value"]
    assert problem.row == 5
    assert "`blank_as_zero=tv`" in problem.message


def test_a_missing_target_keeps_its_exposure_and_revenue_may_be_negative(table):
    prepared = prepare(changed(table, "y", row2=None, row3=-40.5), request())
    assert np.isnan(prepared.panel.target[1])
    assert (prepared.panel.exposure[1, 0], prepared.panel.target[2]) == (table["tv"][1], -40.5)
    assert [warning.code for warning in prepared.warnings] == ["missing_target", "outlier"]


def test_an_unused_channel_and_look_alike_labels_are_warnings(table):
    table = changed(table, "site", row24="B").with_columns(tv=0)
    _, warnings = assemble(table, Columns(**ROLES))
    assert {warning.code for warning in warnings} == {"unused_channel", "similar_labels"}


def test_every_problem_comes_at_once_with_its_column_and_row(table, refusal):
    table = changed(changed(table, "y", row7=2.5), "week", row4=weeks(2)[0])
    table = changed(table, "tv", row15=-120).with_columns(
        cents=pl.col("radio") * 100, sales=pl.col("y") * 19.99
    )
    fit = request(
        {"likelihood": "poisson"}, channels=["tv", "radio", "cents"], controls=["Prise", "sales"]
    )
    problems = refusal(prepare, table, fit)
    assert {code: (problem.column, problem.row) for code, problem in problems.items()} == {
        "duplicate_period": ("week", 4),
        "negative_spend": ("tv", 15),
        "fractional_count": ("y", 7),
        "identical_channels": ("cents", None),
        "control_is_target": ("sales", None),
        "unknown_column": ("Prise", None),
    }
    assert "Did you mean `price`?" in problems["unknown_column"].message
    assert "`tv` is negative in row 15 (b, 2024-01-15): -120." in problems["negative_spend"].message


@pytest.mark.parametrize(
    ("change", "fit", "code"),
    [
        ({"y": pl.lit(4.5)}, request(), "constant_target"),
        ({"y": pl.lit(0)}, request(), "too_few_events"),
        ({"y": -pl.col("y")}, request({"preset": "published"}), "negative_count"),
        ({"y": pl.lit(None)}, request(), "missing_value"),
        ({"y": pl.col("tv") / 0}, request({"family": "forest"}), "not_a_number"),
        ({"price": pl.col("y").log()}, request(controls=["price"]), "control_is_target"),
        ({"price": pl.col("tv")}, request(controls=["price"]), "control_is_channel"),
        ({"price": pl.format("{} kg", "tv")}, request(controls=["price"]), "not_a_number"),
        ({"site": pl.col("tv")}, request(), "not_a_label"),
        ({}, request(size="price"), "size_not_positive"),
        ({}, request(controls=["tv"]), "column_used_twice"),
        ({}, request(channels=["week"], time=None), "not_a_number"),
        ({}, request(group=None), "duplicate_period"),
        ({"y": pl.when(pl.int_range(pl.len()) < 4).then("y")}, request(), "too_few_rows"),
        ({}, request(window={"start": "2030-01-01"}), "empty_window"),
        ({}, request({"family": "forest"}, window={"start": 3}), "wrong_time_type"),
    ],
)
def test_data_that_cannot_bear_the_model_is_refused(table, refusal, change, fit, code):
    assert list(refusal(prepare, table.with_columns(**change), fit)) == [code]


def test_the_one_word_among_amounts_is_what_is_named(table, refusal):
    table = changed(table.with_columns(tv=pl.lit("$1,200")), "tv", row2="NA", row9="tbc")
    assert refusal(prepare, table, request())["not_a_number"].row == 9


def test_totals_that_came_without_a_label_or_as_a_group_are_refused(table, refusal):
    summed = pl.DataFrame({"y": [*table["y"], table["y"].sum()]})
    assert refusal(assemble, summed, Columns(target="y"))["totals_row"].row == 25
    totals = table.group_by("week").agg(pl.col("y").sum(), site=pl.lit("Total"))
    both = pl.concat([table.select(totals.columns), totals])
    assert "totals_row" in refusal(prepare, both, request(channels=[]))


def test_a_model_past_a_limit_is_refused(table, refusal):
    assert "too_many_channels" in refusal(prepare, table, request(), Limits(channels=1))
    assert "model_too_large" in refusal(prepare, table, request(), Limits(model_bytes=100_000))


@pytest.mark.parametrize("family", ["bayes", "forest"])
def test_two_years_of_months_will_do_and_a_resolved_request_resolves_to_itself(family):
    random = np.random.default_rng(2)
    months = pl.date_range(MONDAY, date(2025, 12, 1), "1mo", eager=True)
    table = pl.DataFrame({name: random.uniform(1e3, 9e3, 24) for name in "yabc"} | {"t": months})
    fit = request({"family": family}, time="t", group=None, channels=list("abc"))
    resolved = prepare(table, fit, Limits()).request
    assert prepare(table, resolved).request == resolved != fit


def test_sites_with_a_few_events_each_will_do(table):
    sparse = table.with_columns(y=(pl.int_range(24) % 3 == 0).cast(int))
    assert prepare(sparse, request()).request.model.likelihood == "negative_binomial"


def test_the_reference_files_are_read_and_assembled(read, reference_data):
    epilepsy = read((reference_data / "epilepsy.csv").read_bytes())[0]
    fit = request(time="period", group="subject", channels=[], controls=["trt", "base"])
    assert len(prepare(epilepsy, fit).panel.group_names) == 59
    retail = read((reference_data / "retail_wide.csv").read_bytes())[0]
    holidays = [name for name in retail.columns if name.startswith("hldy_")]
    _, warnings = assemble(retail, Columns(target="sales", time="wk_strt_dt", controls=holidays))
    assert [warning.code for warning in warnings] == ["redundant_control"] * 3


@pytest.fixture
def plan():
    cells = {"tv": [1, 2, 3], "radio": 0, "event": ["fair", "sale", "na"]}
    return pl.DataFrame({"site": ["b", "b", "aa"], "week": weeks(13, 12, 5), **cells})


def planned(table, plan, **roles):
    fitted = prepare(table, request({"history": "steady"}, controls=["event"], **roles))
    data = FittedData.of(fitted.panel, table)
    return with_plan(SimpleNamespace(panel=fitted.panel, request=fitted.request, data=data), plan)


def test_a_plan_continues_the_fitted_periods_and_may_open_groups(table, plan):
    panel, rows, warnings = planned(table, plan)
    assert (panel.group_names, panel.group[rows].tolist()) == (("a", "aa", "b"), [1, 2, 2])
    assert (panel.period[rows].tolist(), panel.exposure[rows, 0].tolist()) == (
        [5, 12, 13],
        [3, 2, 1],
    )
    assert panel.controls[rows].tolist() == [[1, 0], [0, 1], [0, 0]]
    assert np.isnan(panel.target[rows]).all()
    assert panel.target[~rows].tolist() == table["y"].to_list()
    assert panel.history.all(axis=1).tolist() == [True, False, True]
    assert [warning.code for warning in warnings] == ["new_groups"]


def test_a_plan_without_time_follows_each_groups_last_row(table, plan):
    panel, rows, _ = planned(table, plan, time=None)
    assert (panel.period[rows].tolist(), panel.time[rows].tolist()) == ([0, 12, 13], [1, 13, 14])


def test_a_plan_that_cannot_continue_the_fit_is_refused_by_column_and_row(table, plan, refusal):
    late = [day + timedelta(1) for day in plan["week"]]
    for wrong, expected in [
        (plan.drop("event"), ("unknown_column", "event", None)),
        (changed(plan, "tv", row2=None), ("missing_value", "tv", 2)),
        (changed(plan, "event", row3="gala"), ("unseen_category", "event", 3)),
        (changed(plan, "week", row2=weeks(11)[0]), ("not_in_future", "week", 2)),
        (plan.with_columns(week=pl.Series(late)), ("uneven_time", "week", 2)),
        (plan.with_columns(week=pl.Series([1, 2, 3])), ("wrong_time_type", "week", None)),
        (changed(plan, "site", row3="A"), ("similar_labels", "site", None)),
    ]:
        (problem,) = refusal(planned, table, wrong).values()
        assert (problem.code, problem.column, problem.row) == expected
