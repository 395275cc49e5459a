from datetime import date
from math import log

import pytest

from mixwell.ingest.limits import Limits
from mixwell.panel.events import build_panel
from mixwell.schemas.datasets import PanelRequest

# The first of January 2024 is a Monday.
SITES = "site,opened,closed,country\n007,2024-01-03,2024-01-16,NA\n101,2024-01-15,,EU\n102,,,EU\n"
LOG = """site,date,what,cost
007,2024-01-03 09:30,screen,1
007,2024-01-07 23:59,screen,2
007,2024-01-16 10:00,visit,4
007,2024-01-17 10:00,screen,8
101,2024-01-14 10:00,screen,16
101,2024-01-23 10:00,screen,32
"""


@pytest.fixture
def build(read):
    def build(sites=SITES, events=LOG, log=None, limits=None, **options):
        request = PanelRequest(
            sites={"dataset_id": "sites", "closed": "closed"},
            events=[{"dataset_id": "events", **(log or {})}],
            **options,
        )
        files = {"sites": sites, "events": events}
        return build_panel(request, lambda name: read(files[name])[0], limits or Limits())

    return build


def test_events_are_counted_in_zero_filled_open_weeks(build):
    table, _ = build(log={"kind": "what"})
    assert table.drop("log_age").to_dict(as_series=False) == {
        "site": ["007", "007", "007", "101", "101"],
        "week": [date(2024, 1, day) for day in (1, 8, 15, 15, 22)],
        "days_open": [5, 7, 2, 7, 2],
        "age": [0, 1, 2, 0, 1],
        "screen": [2, 0, 0, 0, 1],
        "visit": [0, 0, 1, 0, 0],
        "country": ["NA", "NA", "NA", "EU", "EU"],
    }
    assert table["log_age"][2] == pytest.approx(log(3))


def test_events_outside_a_sites_dates_are_reported(build):
    notes = " ".join(build()[1].notes)
    assert "1 event after the site's last day: row 4 (007, 2024-01-17)" in notes
    assert "1 event before the site opened: row 5 (101, 2024-01-14)" in notes
    assert "left out: `102`" in notes


def test_periods_may_be_months_days_or_weeks_from_any_day(build):
    months, _ = build(period="month", end="2024-02-29", log={"amount": "cost"})
    assert months.select("days_open", "cost").rows() == [(14, 7), (17, 32), (29, 0)]
    days, _ = build(period="day")
    assert (days.height, days["events"].sum(), days["days_open"].max()) == (14 + 9, 4, 1)
    sundays, _ = build(week_starts="sunday")
    assert sundays.select("week", "days_open", "events").row(0) == (date(2023, 12, 31), 4, 1)


def test_a_planned_closing_adds_no_false_zeros(build):
    table, _ = build(sites=SITES.replace("2024-01-15,,", "2024-01-15,2099-01-01,"))
    assert table["week"].max() == date(2024, 1, 22)


def test_a_site_that_is_not_listed_is_refused_unless_skipped(build, refusal):
    events = LOG + "07,2024-01-10,screen,1\n"
    problem = refusal(build, events=events)["unknown_site"]
    assert (problem.row, problem.field) == (7, "events.0.site")
    assert "Did you mean `007`?" in problem.message
    assert build(events=events, unlisted_sites="skip")[0]["events"].sum() == 4


def test_faults_in_the_list_and_the_logs_come_at_once(build, refusal):
    sites = SITES + "101,2024-03-01,2024-02-01,EU\n"
    problems = refusal(build, sites=sites, log={"date": "Date"})
    assert set(problems) == {"duplicate_site", "closed_before_opened", "unknown_column"}
    assert "duplicate_column" in refusal(build, log={"name": "country"})
    assert "too_many_rows" in refusal(build, end="2999-01-01", limits=Limits(rows=1000))


def test_a_panel_is_built_and_checked_over_http(api):
    request = {
        "sites": {"dataset_id": api.upload(SITES), "closed": "closed"},
        "events": [{"dataset_id": api.upload(LOG), "name": "screens"}],
    }
    response = api.post("/v1/datasets/panel", json=request)
    assert response.status_code == 201, response.text
    rows = api.read(f"/v1/datasets/{response.json()['id']}/data")
    assert [row["screens"] for row in rows] == [2, 0, 1, 0, 1]
    assert any("row 4" in note for note in response.json()["notes"])
