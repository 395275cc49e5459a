from datetime import date, timedelta

import polars as pl
import pytest

from mixwell.models.preparation import prepare
from mixwell.panel.conventions import with_conventions
from mixwell.schemas.fits import FitRequest

WEEKS = [date(2024, 1, 7) + timedelta(weeks=week) for week in range(30)]


def table(*typos, time="week"):
    sites = [*typos, *["Berlin"] * (30 - len(typos)), *["Paris"] * 30]
    return pl.DataFrame({time: WEEKS * 2, "site": sites, "y": [row % 7 for row in range(60)]})


def request(time="week", model=None, **fields):
    columns = {"target": "y", "time": time, "group": "site"}
    model = {"family": "bayes", **(model or {})}
    return FitRequest(dataset_id="x", columns=columns, model=model, **fields)


def test_labels_that_differ_by_a_slip_and_share_no_period_are_one_group():
    typed = table("berlin", "Berlin.")
    prepared = prepare(typed, with_conventions(typed, request()))
    assert prepared.panel.group_names == ("Berlin", "Paris")
    assert prepared.panel.target.tolist() == prepare(table(), request()).panel.target.tolist()
    assert "`berlin` was read as `Berlin`" in " ".join(one.message for one in prepared.warnings)
    assert prepare(typed, prepared.request).panel.group_names == ("Berlin", "Paris")


def test_those_that_share_a_period_are_refused_by_name_unless_kept_apart(refusal):
    typed = table().with_columns(pl.col("site").replace("Paris", "berlin"))
    message = refusal(with_conventions, typed, request())["similar_labels"].message
    assert "`Berlin` and `berlin`" in message
    assert "2024-01-07" in message
    assert "similar_labels" in refusal(with_conventions, table("berlin"), request(time=None))
    apart = with_conventions(typed, request(group_spellings={}))
    assert prepare(typed, apart).panel.group_names == ("Berlin", "berlin")


def test_a_fit_that_was_stored_with_two_such_groups_keeps_them():
    assert prepare(table("berlin"), request()).panel.group_names == ("Berlin", "Paris", "berlin")


def test_the_worker_fits_the_groups_that_the_check_showed(api):
    sent = request(model={"chains": 1, "draws": 50, "warmup": 50}).model_dump(exclude_unset=True)
    fit_id = api.run("fits", sent | {"dataset_id": api.upload(table("berlin"))})
    assert api.job(fit_id)["request"]["group_spellings"] == {"berlin": "Berlin"}
    for job_id, name in ((fit_id, "fitted"), (api.run("scenarios", {"fit_id": fit_id}), "rows")):
        assert set(api.table(job_id, name)["group"]) == {"Berlin", "Paris"}


@pytest.mark.parametrize(
    ("name", "dated_by"),
    [
        *((name, "last_day") for name in ("week_ending", "WeekEnd", "W/E", "End date")),
        *((name, "first_day") for name in ("week", "calendar_week", "spend date")),
    ],
)
def test_the_time_columns_name_says_which_day_dates_a_week(name, dated_by):
    settled = with_conventions(table(time=name), request(name, {"holidays": "US"}))
    assert settled.model.dated_by == dated_by


WIDE = pl.DataFrame(
    schema=["week", "y", "mdip_tv", "mdip_web", "mdsp_tv", "mdsp_web", "mdsp_dm", "a*"]
)


def expanded(table=WIDE, **columns):
    request = FitRequest(
        dataset_id="any",
        columns={"target": "y", "time": "week", **columns},
        model={"family": "bayes"},
    )
    resolved = with_conventions(table, request)
    assert with_conventions(table, resolved) == resolved
    return resolved.columns.model_dump(exclude_defaults=True)


def test_a_wildcard_takes_the_columns_that_have_no_other_role():
    columns = expanded(channels=["mdsp_*"], organic=["mdsp_dm"], controls=["*"])
    assert columns["channels"] == ["mdsp_tv", "mdsp_web"]
    assert columns["controls"] == ["mdip_tv", "mdip_web", "a*"]


def test_a_channel_of_patterns_pairs_each_exposure_with_its_spend():
    pattern = {"name": "mdip_*", "spend": "mdsp_*", "label": "Paid *", "kernel": "delayed"}
    assert expanded(channels=[pattern, "mdsp_*"])["channels"] == [
        {"name": "mdip_tv", "spend": "mdsp_tv", "label": "Paid tv", "kernel": "delayed"},
        {"name": "mdip_web", "spend": "mdsp_web", "label": "Paid web", "kernel": "delayed"},
        "mdsp_dm",
    ]
    table = pl.DataFrame(schema=["tv", "tv_cost"])
    paired = expanded(table, channels=[{"name": "*", "spend": "*_cost"}])["channels"]
    assert paired == [{"name": "tv", "spend": "tv_cost"}]


def test_an_exact_name_is_no_pattern_and_one_that_fits_nothing_is_left_to_be_refused():
    table = WIDE.with_columns(ab=1)
    assert expanded(table, channels=["a*", "MDSP_*", "[m]*"])["channels"] == [
        "a*",
        "MDSP_*",
        "[m]*",
    ]


def test_wildcards_cannot_pass_a_limit_or_empty_a_list(refusal):
    table = pl.DataFrame(schema=[f"{'a' * 150}{index}" for index in range(101)])
    assert "at most 100" in refusal(expanded, table, channels=["a*"])["too_long"].message
    assert "column_used_twice" in refusal(expanded, channels=["mdsp_*"], controls=["mdsp_*"])
    assert expanded(table, channels=["*a" * 60 + "b"])["channels"] == ["*a" * 60 + "b"]


def test_upload_options_take_wildcards(read):
    table, _ = read("id_a,tv_1,tv_2\n1,,2\n2,3,\n", text=["id_*"], blank_as_zero=["tv_*"])
    assert table.rows() == [("1", 0, 2), ("2", 3, 0)]
