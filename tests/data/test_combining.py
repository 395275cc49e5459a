from collections import Counter
from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixwell.ingest.description import describe
from mixwell.ingest.limits import Limits
from mixwell.panel.combining.exports import Stored
from mixwell.panel.combining.joining import combine
from mixwell.schemas.datasets import CombineRequest
from mixwell.schemas.problems import InvalidInputError

PIVOT = {"names_from": "channel", "values": ["cost"]}


def jan(day):
    """The first of January 2024 is a Monday."""
    return date(2023, 12, 31) + timedelta(days=day)


def frame(header, rows):
    return pl.DataFrame(list(rows), schema=header.split(), orient="row")


def ads(first=1, last=21, **costs):
    """Two campaigns a channel, which each cost this much a day."""
    return frame(
        "date channel campaign cost impressions",
        (
            (jan(day), channel, campaign, cost, 100 * cost)
            for day in range(first, last + 1)
            for channel, cost in (costs or {"tv": 5, "search": 1}).items()
            for campaign in "ab"
        ),
    )


def sales(*days, time="week"):
    return frame(f"{time} revenue", ((jan(day), 100 + day) for day in days or (1, 8, 15)))


def combined(*sources, append_to=None, limits=None, **fields):
    """Each source is a frame, or a frame and its settings. `append_to` is an earlier result."""
    pairs = [source if isinstance(source, tuple) else (source, {}) for source in sources]
    stored = {str(i): Stored(None, table, describe(table)) for i, (table, _) in enumerate(pairs)}
    stored["earlier"] = append_to and Stored(None, *append_to)
    request = CombineRequest(
        sources=[{"dataset_id": str(i), **given} for i, (_, given) in enumerate(pairs)],
        append_to=append_to and "earlier",
        **fields,
    )
    return combine(request, stored.__getitem__, limits or Limits())


def columns(result):
    return result[0].to_dict(as_series=False)


def told(result):
    return " ".join(result[1].notes)


def test_a_daily_export_is_pivoted_rolled_up_and_joined_to_sales():
    result = combined((ads(), PIVOT), sales())
    assert columns(result) == {
        "week": [jan(1), jan(8), jan(15)],
        "search": [14] * 3,
        "tv": [70] * 3,
        "revenue": [101, 108, 115],
    }
    assert result[1].notes == []


def test_columns_are_named_for_the_source_the_channel_and_the_value():
    def names(**source):
        return combined((ads(tv=1), source))[0].columns[1:]

    assert names(names_from="channel") == ["tv_cost", "tv_impressions"]
    assert names(**PIVOT, name="uk") == ["uk_tv"]
    assert names(values="cost", name="meta") == ["meta"]
    assert names(name="meta") == ["meta_cost", "meta_impressions"]


def test_part_weeks_and_weeks_that_a_source_lacks_are_left_out_and_told():
    result = combined((ads(3, 31), PIVOT), sales(1, 8, 15))
    assert columns(result)["week"] == [jan(8), jan(15)]
    assert "`sources.0`, 32 rows in part weeks: row 1 (2024-01-03)" in told(result)
    assert "`sources.0`, 28 rows in weeks that another source does not cover" in told(result)
    assert "`sources.1`, 1 row in weeks that another source does not cover" in told(result)
    launched = combined((ads(10), PIVOT | {"start": jan(1)}), sales())
    assert columns(launched)["tv"] == [0, 50, 70]


def test_weeks_follow_the_weekly_source_and_its_dates_may_end_them(refusal):
    assert columns(combined((ads(), PIVOT), sales(7, 14)))["week"] == [jan(7), jan(14)]
    ending = sales(7, 14, 21, time="week_ending")
    assert columns(combined((ads(), PIVOT), ending))["revenue"] == [107, 114, 121]
    sundays = (sales(0, 7, 14), {"name": "other"})
    assert "Sunday in `sources.1`" in refusal(combined, sales(), sundays)["weeks_differ"].message
    split = combined(sales(), sundays, week_starts="monday")
    assert columns(split)["other"] == pytest.approx([(6 * 100 + 107) / 7, (6 * 107 + 114) / 7])


def test_a_week_is_split_between_its_months_but_a_month_never_into_weeks(refusal):
    weekly = frame("week revenue", ((jan(day), 70) for day in range(1, 70, 7)))
    assert columns(combined(weekly, period="month"))["revenue"] == [310, 290]
    monthly = frame("month tv", [(jan(31), 1), (jan(60), 2), (jan(91), 3)])
    assert columns(combined(weekly, monthly, period="month"))["tv"] == [1, 2]
    assert "period_too_short" in refusal(combined, weekly, monthly)


def test_prices_are_averaged_ids_are_left_out_and_text_stays_where_rows_do():
    daily = frame("date unit_price units store_id", ((jan(d), d, 1, 7) for d in range(1, 8)))
    weekly = frame("week promotion", [(jan(1), "two for one")])
    result = combined(daily, weekly)
    assert result[0].rows() == [(jan(1), 4, 7, "two for one")]
    assert "Averaged, not summed: `unit_price`" in told(result)
    assert "no amounts: `store_id`" in told(result)
    assert combined(daily.rename({"units": "price_site_spend"}))[0].rows() == [(jan(1), 4, 7)]
    assert combined((daily, {"averages": ["units"]}))[0].rows() == [(jan(1), 28, 1)]


def test_a_gap_is_zero_spend_but_unknown_sales_and_a_blank_is_unknown_in_either():
    dark = pl.concat([ads(1, 7), ads(15, 17), ads(19, 28)])
    dark[-1, "cost"] = None
    result = combined((dark, PIVOT), sales(1, 8, 22))
    assert columns(result)["tv"] == [70, 0, 60, 70]
    assert columns(result)["search"] == [14, 0, 12, None]
    assert columns(result)["revenue"] == [101, 108, None, 122]
    for words in (
        "no rows for 1 week (2024-01-08). Its sums are zero",
        "no rows for 1 day within 1 week (2024-01-15)",
        "no rows for 1 week (2024-01-15). Its sums are blank",
        "`blank_as_zero=cost`",
    ):
        assert words in told(result)


def test_rows_that_would_count_twice_are_told():
    twice = pl.concat([ads(), ads(21, 21), ads(1, 1, Total=6)])
    assert "4 rows the same as an earlier one, first row 85" in told(combined((twice, PIVOT)))
    assert "`channel` has `Total`" in told(combined((twice, PIVOT)))


def test_a_platforms_totals_are_left_out_and_its_spellings_of_a_channel_are_one(refusal):
    totals = ads(1, 1, tv=99).with_columns(date=None)
    daily = ads(tv=99).with_columns(campaign=pl.lit("Total: Account"))
    export = pl.concat(
        [totals, ads(1, 20, TV=0.05), daily, ads(21, 21, **{"tv.": 0.05})], how="vertical_relaxed"
    )
    result = combined((export, PIVOT))
    assert columns(result) == {"week": [jan(1), jan(8), jan(15)], "TV": [0.7] * 3}
    assert "Left out as totals or undated: 44 rows, first row 1." in told(result)
    assert columns(combined((ads(22, 28, tv=1), PIVOT), append_to=result))["TV"][-1] == 14
    export[9, "date"] = None
    assert refusal(combined, (export, PIVOT))["missing_value"].row == 10


def by_geo(table, *geos, name="geo"):
    return pl.concat(table.with_columns(pl.lit(geo).alias(name)) for geo in geos)


def test_groups_are_those_with_sales_and_national_spend_is_never_counted_twice(refusal):
    shops = pl.concat([by_geo(sales(), "Berlin", "Bonn"), by_geo(sales(15), "Ulm")])
    local = by_geo(ads(search=1), "berlin", "Unknown", name="region"), PIVOT | {"group": "region"}
    national = frame("week tv temperature", ((jan(day), 60, 5) for day in (1, 8, 15)))
    result = combined((shops, {"group": "geo"}), local, national)
    assert result[0].select("geo", "search", "tv", "temperature").rows() == [
        *[("Berlin", 14, tv, 5) for tv in (30, 30, 20)],
        *[("Bonn", 0, tv, 5) for tv in (30, 30, 20)],
        ("Ulm", 0, 20, 5),
    ]
    for words in ("`berlin` was read as `Berlin`", "left out: `Unknown`", "groups `Bonn`, `Ulm`"):
        assert words in told(result)
    codes = by_geo(ads(), "DE-BE"), PIVOT | {"group": "geo"}
    assert (
        "`DE-BE`" in refusal(combined, (shops, {"group": "geo"}), codes)["no_shared_groups"].message
    )


def test_appended_values_win_and_a_channel_with_no_rows_spent_nothing():
    earlier = combined((ads(), PIVOT), sales().with_columns(price=pl.lit(2)))
    result = combined((ads(15, 28, tv=6, radio=1), PIVOT), sales(15, 22), append_to=earlier)
    assert columns(result) == {
        "week": [jan(1), jan(8), jan(15), jan(22)],
        "search": [14, 14, 14, 0],
        "tv": [70, 70, 84, 84],
        "revenue": [101, 108, 115, 122],
        "price": [2, 2, 2, None],
        "radio": [0, 0, 14, 14],
    }
    assert "Newer values of `tv` replaced earlier ones in 1 week (2024-01-15)" in told(result)
    assert "blank in the added rows: `price`" in told(result)
    later = combined(sales(36), append_to=result)
    assert later[0].row(-1) == (jan(36), None, None, 136, None, None)
    assert "nor the new sources have 1 week (2024-01-29)" in told(later)


def test_a_channel_whose_cost_is_blank_throughout_is_never_taken_for_zero():
    cost = pl.when(pl.col("channel") == "search").then("cost")
    unknown = ads(22, 28).with_columns(cost=cost), PIVOT
    assert "blank throughout: `tv`" in told(combined(unknown))
    assert columns(combined(unknown, append_to=combined((ads(), PIVOT))))["tv"] == [
        70,
        70,
        70,
        None,
    ]


def test_an_uploaded_table_keeps_its_own_way_of_dating_when_it_is_appended_to(refusal):
    table = sales(6, 13, time="W/E")
    daily = frame("date revenue", ((jan(day), 1) for day in range(10, 23)))
    result = combined(daily, append_to=(table, describe(table)))
    assert columns(result) == {"W/E": [jan(6), jan(13), jan(20)], "revenue": [106, 113, 7]}
    for earlier in (daily, by_geo(table, "a", "b")):
        assert "cannot_append" in refusal(combined, daily, append_to=(earlier, describe(earlier)))


def test_every_problem_of_every_source_comes_at_once(refusal):
    typo = ads().with_columns(cost=pl.Series(["5"] * 83 + ["tbc"]))
    with pytest.raises(InvalidInputError) as raised:
        combined(
            (typo, {"names_from": "Channel"}),
            sales(1, time="date"),
            sales(1, 8, 15, 22, 30, 36, 43, 50, 57, 64, 71, 78, 85),
            sales(),
            sales(),
        )
    assert [(one.code, one.field, one.row) for one in raised.value.problems] == [
        ("unknown_column", "sources.0.names_from", None),
        ("not_a_number", "sources.0.values", 84),
        ("unknown_period", "sources.1.period", None),
        ("uneven_time", "sources.2.time", 5),
        ("duplicate_column", "sources", None),
    ]
    assert "covers 2024-01-03 to" in refusal(combined, ads(3, 10))["no_rows"].message
    assert "too_many_columns" in refusal(combined, (ads(), PIVOT), limits=Limits(columns=2))


def test_names_that_look_like_patterns_or_like_our_own_are_only_names():
    table = frame(
        "start group name ^c.*$", ((jan(d), "*", n, 1) for d in (1, 8) for n in ("^a$", "row"))
    )
    result = combined((table, {"time": "start", "group": "group", "names_from": "name"}))
    assert result[0].row(0, named=True) == {"week": jan(1), "group": "*", "^a$": 1, "row": 1}


ENTRY = st.tuples(
    st.integers(1, 91), st.sampled_from("xy"), st.sampled_from("ab"), st.integers(0, 9)
)


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(ENTRY), st.sampled_from(["day", "week", "month"]), st.integers(1, 31))
def test_sums_are_those_of_a_plain_loop_and_appending_gives_the_same(entries, period, overlap):
    entries = [*entries, *((day, geo, "a", 1) for day in (1, 91) for geo in "xy")]
    table = frame("date geo channel cost", ((jan(day), *rest) for day, *rest in entries))
    expected = Counter()
    for day, geo, channel, cost in table.rows():
        back = {"day": 0, "week": day.weekday(), "month": day.day - 1}[period]
        expected[day - timedelta(days=back), geo, channel] += cost

    def part(first, last, **fields):
        span = {"start": jan(first), "end": jan(last), "period": "day", "group": "geo"}
        return combined((table, PIVOT | span), period=period, **fields)

    whole = part(1, 91)[0]
    cells = whole.unpivot(index=[period, "geo"]).rows()
    assert {tuple(key): cost for *key, cost in cells if cost} == +expected
    assert part(32 - overlap, 91, append_to=part(1, 60))[0].equals(whole)


def test_exports_are_combined_and_appended_to_over_http(api):
    def post(days, weeks, **fields):
        sources = [
            {"dataset_id": api.upload(days, name="ads.csv"), "time": "date", **PIVOT},
            {"dataset_id": api.upload(weeks), "time": "week"},
        ]
        return api.post("/v1/datasets/combine", json={"sources": sources, **fields})

    first = post(ads(1, 23), sales())
    assert first.status_code == 201, first.text
    assert "Left out of `ads.csv` (`sources.0`), 8 rows in part weeks" in first.json()["notes"][0]
    second = post(ads(22, 28, tv=1), sales(22), append_to=first.json()["id"]).json()
    rows = api.read(f"/v1/datasets/{second['id']}/data")
    assert rows[-1] == {"week": "2024-01-22", "search": 0, "tv": 14, "revenue": 122}
    refused = post(ads().drop("cost"), sales(time="day"))
    assert (refused.status_code, len(refused.json()["problems"])) == (422, 2)
    assert post(ads(), sales(), append_to="nobodys").status_code == 404
