"""No column's name is taken for a pattern, in any format or route."""

import io
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

ROWS = 60
COLUMNS = {
    "target": "^y$",
    "time": "^week$",
    "group": "^.*$",
    "channels": [{"name": "^cost ($)$", "spend": "^[$"}, "*"],
    "controls": ["^kind$", "^price$"],
    "size": "^size$",
    "value": "^value$",
}


def table(start=date(2022, 1, 3)):
    random = np.random.default_rng(1)
    cost, star = random.gamma(2, 50, (2, 2 * ROWS)).round(2)
    return pl.DataFrame(
        {
            "^week$": [start + timedelta(weeks=week) for week in range(ROWS)] * 2,
            "^.*$": ["^a$"] * ROWS + ["=b"] * ROWS,
            "^y$": (500 + cost + star + random.normal(0, 20, 2 * ROWS)).round(2),
            "^cost ($)$": cost,
            "^[$": (cost * 2).round(2),
            "*": star,
            "^kind$": random.choice(["^x$", "z"], 2 * ROWS),
            "^price$": random.normal(10, 1, 2 * ROWS).round(2),
            "^size$": [1] * ROWS + [2] * ROWS,
            "^value$": [3] * (2 * ROWS),
        }
    )


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_a_table_comes_back_and_goes_up_again_in_each_format(api, format):
    content = api.get(f"/v1/datasets/{api.upload(table())}/data", params={"format": format}).content
    again = api.get(f"/v1/datasets/{api.upload(content)}/data?format=parquet").content
    found = pl.read_parquet(io.BytesIO(again))
    assert (found.columns, found.rows()) == (table().columns, table().rows())


@pytest.mark.parametrize(
    "model",
    [
        {"family": "bayes", "chains": 1, "draws": 100, "warmup": 100, "max_lag": 2},
        {"family": "forest", "trials": 2, "max_lag": 2},
    ],
    ids=lambda model: model["family"],
)
def test_a_fit_and_its_forecast_have_their_reports_and_tables(api, model):
    fit_id = api.run(
        "fits", {"dataset_id": api.upload(table()), "columns": COLUMNS, "model": model}
    )
    plan_id = api.upload(table(date(2022, 1, 3) + timedelta(weeks=ROWS)))
    forecast = {"fit_id": fit_id, "dataset_id": plan_id, "scale": {"^cost ($)$": 2}}
    assert [one["channel"] for one in api.result(fit_id)["channels"]] == ["^cost ($)$", "*"]
    for job_id in (fit_id, api.run("scenarios", forecast)):
        assert "^y$" in api.get(f"/v1/jobs/{job_id}/report").text
        for link in api.result(job_id, "tables")["tables"]:
            assert api.get(link["url"], params={"format": "csv"}).status_code == 200


def test_a_fault_in_such_a_column_is_named(api):
    columns = {"target": "^y$", "time": "^t$", "controls": ["^c$"]}
    request = {"dataset_id": api.upload("^y$,^t$,^c$\n1,x,a\nmany,2,\n3,3,b\n4,4,b\n")}
    response = api.post(
        "/v1/fits", json=request | {"columns": columns, "model": {"family": "bayes"}}
    )
    assert {problem["column"] for problem in response.json()["problems"]} == {"^y$", "^t$", "^c$"}


def test_event_logs_make_a_panel(api):
    sites = api.upload("^s$,^o$,^c$,^.*$\nA,2024-01-01,2024-01-07,5\nB,2024-01-01,,6\n")
    log = api.upload("^s$,^d$,^k$,^n$\nA,2024-01-03,^x$,2\n")
    request = {
        "sites": {"dataset_id": sites, "site": "^s$", "opened": "^o$", "closed": "^c$"},
        "events": [
            {"dataset_id": log, "site": "^s$", "date": "^d$", "kind": "^k$", "amount": "^n$"}
        ],
    }
    panel = api.post("/v1/datasets/panel", json=request).json()
    rows = api.read(f"/v1/datasets/{panel['id']}/data")
    assert [(row["^s$"], row["^x$"], row["^.*$"]) for row in rows] == [("A", 2, 5), ("B", 0, 6)]
