"""Breakdowns add up, agree with their fit, and give each cause its own part."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.analysis import breakdown as analysis
from tests.breakdowns.asking import breakdown
from tests.support.fits import FAMILIES, channels, fit

WEEKS = [date(2022, 1, 3) + timedelta(weeks=week) for week in range(104)]
FIRST, SECOND = {"end": "2022-12-31"}, {"start": "2023-01-01"}
PRICE, PROMOTION, CHRISTMAS = -300, 900, 2_000


def shops():
    """Two geos, where `tv` doubles in the second year, the price rises, and one week is lost."""
    random, rows = np.random.default_rng(0), 2 * len(WEEKS)
    week, later = WEEKS * 2, np.array([day.year == 2023 for day in WEEKS * 2])
    spend = random.gamma(2, 200, (3, rows)) * (random.random((3, rows)) < 0.6)
    spend[0] *= 1 + later
    price, promotion = 10 + later + random.normal(0, 1, rows), random.random(rows) < 0.2
    christmas = np.array([day in (date(2022, 12, 19), date(2023, 12, 25)) for day in week])
    sales = 12_000 + [2, 1, 0.5] @ spend + PRICE * price + PROMOTION * promotion
    sales += CHRISTMAS * christmas + random.normal(0, 100, rows)
    sales[5] = np.nan
    return pl.DataFrame(
        {"geo": np.repeat(["north", "south"], len(WEEKS)), "week": week, "sales": sales}
        | dict(zip(["tv", "radio", "mail"], spend, strict=True))
        | {"price": price, "promotion": np.where(promotion, "yes", "no"), "margin": 2.0},
        nan_to_null=True,
    )


def sites():
    random, rows = np.random.default_rng(0), 8 * 40
    visits, open_day = random.poisson(0.4, (2, rows)), random.random(rows) < 0.3
    rate = np.exp(1.5 + [0.3, 0.2] @ visits + 0.5 * open_day)
    return pl.DataFrame(
        {"site": np.repeat(list("abcdefgh"), 40), "week": np.tile(np.arange(1, 41), 8)}
        | {"cra": visits[0], "msl": visits[1], "open_day": open_day}
        | {"screens": random.poisson(rate)}
    )


@cache
def fitted(world, family):
    if world == "sites":
        columns = {"target": "screens", "time": "week", "group": "site", "controls": ["open_day"]}
        return fit(sites(), columns | {"channels": ["cra", "msl"]}, family)
    columns = {"target": "sales", "time": "week", "group": "geo", "value": "margin"}
    columns["channels"] = [{"name": name, "category": "Broadcast"} for name in ("tv", "radio")]
    columns |= {"organic": ["mail"], "controls": ["price", "promotion"]}
    return fit(shops(), columns, family, holidays="DE")


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


def sums(table, column, by="period"):
    return table.group_by(by).agg(pl.sum(column)).sort(by)[column].to_list()


@pytest.mark.parametrize(
    ("fields", "cut"),
    [
        ({"by": "period"}, pl.col("week")),
        ({"by": "month"}, pl.col("week").dt.truncate("1mo")),
        ({"by": "quarter"}, pl.col("week").dt.truncate("1q")),
        ({"by": "year", "fiscal_year_start": 7}, pl.col("week").dt.offset_by("6mo").dt.year()),
    ],
)
def test_parts_add_up_to_the_actual_value(family, fields, cut):
    parts = breakdown(fitted("shops", family), **fields).tables["parts"]
    actual = shops().with_columns(period=cut, value=pl.col("sales") * 2)
    assert sums(parts, "mean") == pytest.approx(sums(actual, "value"), rel=1e-9)


def test_counts_add_up_in_any_windows_and_groups(family):
    random, table = np.random.default_rng(0), sites()
    for _ in range(5):
        spans = np.sort(random.integers(1, 41, (2, 2))).tolist()
        groups = random.choice(list("abcdefgh"), 3).tolist()
        window, against = ({"start": start, "end": end} for start, end in spans)
        result = breakdown(fitted("sites", family), window=window, against=against, groups=groups)
        rows = table.filter(pl.col("site").is_in(groups))
        now, before = (
            rows.filter(pl.col("week").is_between(*own))["screens"].sum() for own in spans
        )
        assert result.tables["parts"]["mean"].sum() == pytest.approx(now)
        assert result.tables["due_to"]["mean"].sum() == pytest.approx(now - before, abs=1e-6)
        assert set(result.tables["group_returns"]["group"]) == set(groups)


@pytest.mark.parametrize("world", ["shops", "sites"])
def test_a_breakdown_agrees_with_its_fit(family, world):
    source = fitted(world, family)
    result = breakdown(source)
    for row in result.tables["returns"].filter(kind="channel").to_dicts():
        own = channels(source)[row["term"]]
        assert (row["spend"], row["upper"]) == pytest.approx((own.spend, own.contribution.upper))
    assert result.summary.total.roi.lower == pytest.approx(source.summary.total.roi.lower)
    by_group = result.tables["group_returns"].filter(kind="channel")["contribution"].to_list()
    assert by_group == pytest.approx(source.tables["group_contributions"]["contribution"].to_list())


def test_total_media_is_what_is_lost_without_all_paid_channels_at_once(family):
    counts = fitted("sites", family)
    parts = counts.tables["contributions"].drop_nulls("channel")["part"].sum()
    assert counts.summary.total.contribution.mean == pytest.approx(parts)
    assert counts.summary.total.share.mean == pytest.approx(parts / sites()["screens"].sum())

    summary, table = fitted("shops", family).summary, shops()
    assert summary.total == summary.categories["Broadcast"]
    assert summary.total.spend == pytest.approx(table["tv"].sum() + table["radio"].sum())
    truth = 2 * (2 * table["tv"].sum() + table["radio"].sum())
    assert summary.total.contribution.mean == pytest.approx(truth, rel=0.05)


def test_a_flag_counts_from_zero_a_price_from_its_mean_and_a_holiday_in_its_week(family):
    parts = breakdown(fitted("shops", family), by="period", groups=["south"]).tables["parts"]
    table = shops().filter(geo="south")
    price, promotion, holiday = (
        parts.filter(term=term)["mean"].to_numpy() / 2 for term in ("price", "promotion", "holiday")
    )
    assert price == pytest.approx(PRICE * (table["price"] - table["price"].mean()), abs=100)
    assert promotion == pytest.approx(PROMOTION * (table["promotion"] == "yes").to_numpy(), abs=100)
    assert np.flatnonzero(holiday > CHRISTMAS / 2).tolist() == [50, 103]


def test_a_control_of_counts_gets_what_it_would_add_with_no_channel(family):
    (part,) = (own for own in fitted("sites", family).summary.parts if own.kind == "control")
    truth = (np.exp(1.5 + 0.5) - np.exp(1.5)) * sites()["open_day"].sum()
    assert part.mean == pytest.approx(truth, rel=0.2)


def test_a_change_in_spend_at_a_steady_return_is_due_to_spend(family):
    result = breakdown(fitted("shops", family), window=SECOND, against=FIRST)
    due = {row["term"]: row for row in result.tables["due_to"].to_dicts()}
    table = shops().drop_nulls().with_columns(period=pl.col("week").dt.year())
    more = np.diff(sums(table, "tv"))[0]
    assert due["tv"]["from_spend"] == pytest.approx(4 * more, rel=0.05)
    assert due["tv"]["from_spend"] + due["tv"]["from_return"] == pytest.approx(due["tv"]["mean"])
    assert due["tv"]["mean"] == pytest.approx(4 * more, rel=0.1)
    assert due["price"]["upper"] < 0 and due["price"]["from_spend"] is None
    assert sum(row["mean"] for row in due.values()) == pytest.approx(
        2 * np.diff(sums(table, "sales"))
    )
    assert [own.code for own in result.summary.warnings] == ["missing_target"]


def test_fiscal_quarters_are_named_after_the_year_in_which_theirs_ends():
    result = breakdown(fitted("shops", "forest"), by="quarter", fiscal_year_start=2, window=FIRST)
    returns = result.tables["returns"].filter(kind="total")
    assert returns["period"].to_list() == ["FY2022-Q4", *(f"FY2023-Q{own}" for own in "1234")]
    assert returns["start"][1] == date(2022, 2, 7)


def test_many_periods_are_taken_a_few_at_a_time_with_the_same_result(monkeypatch):
    whole = breakdown(fitted("shops", "forest"), by="month")
    monkeypatch.setattr(analysis, "MOST_CELLS", 20_000)
    stretched = breakdown(fitted("shops", "forest"), by="month")
    for name, table in whole.tables.items():
        assert_frame_equal(stretched.tables[name], table)
    assert stretched.summary.total.share.mean == pytest.approx(whole.summary.total.share.mean)


def test_windows_of_unequal_length_are_pointed_out():
    result = breakdown(fitted("sites", "forest"), window={"start": 31}, against={"end": 12})
    assert "has 10 periods and `against` has 12" in result.summary.warnings[-1].message


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"by": "month"}, "by"),
        ({"window": {"start": 41}}, "window"),
        ({"against": FIRST}, "against"),
        ({"groups": ["z"]}, "groups"),
    ],
)
def test_what_the_fit_does_not_have_is_refused(fields, field):
    with pytest.raises(InvalidInputError) as refusal:
        breakdown(fitted("sites", "forest"), **fields)
    assert refusal.value.problems[0].field == field


def test_the_published_forest_shares_out_what_its_trees_found():
    columns = {"target": "sales", "time": "week", "channels": ["tv"], "controls": ["price"]}
    table = shops().filter(geo="south").with_columns(pl.col("sales") - 900 * pl.col("price"))
    parts = breakdown(fit(table, columns, "forest", preset="published"), by="period").tables[
        "parts"
    ]
    assert np.corrcoef(parts.filter(term="price")["mean"], table["price"])[0, 1] < -0.8
    assert np.ptp(parts.filter(kind="level")["mean"].to_numpy()) < 1e-6


def test_a_text_counts_from_its_usual_category_and_not_from_a_rare_one_that_sorts_first(family):
    table = shops().with_columns(pl.col("promotion").replace({"yes": "clearance"}))
    columns = {"target": "sales", "time": "week", "group": "geo", "channels": ["tv", "radio"]}
    columns |= {"organic": ["mail"], "controls": ["price", "promotion"]}
    parts = fit(table, columns, family, holidays="DE").summary.parts

    [found] = [part.mean for part in parts if part.term == "promotion"]
    promoted = table.drop_nulls("sales").filter(promotion="clearance").height
    assert found == pytest.approx(PROMOTION * promoted, rel=0.2)
