"""Audits, through the real stack."""

import io
import json
import signal
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import mixwell
from mixwell.cli import app
from tests.support.requests import SMALL, brief_fit

COLUMNS = {
    "target": "revenue",
    "time": "week",
    "channels": [{"name": "radio", "label": "<b>Radio"}, "twin", "steady"],
    "organic": ["mail"],
    "controls": ["promotion"],
}


def weekly(weeks=104):
    """`radio` and `mail` come in bursts, `twin` follows the promotions, `steady` barely moves."""
    random = np.random.default_rng(0)
    radio, mail, promotion = (random.random((3, weeks)) < 0.4) * random.gamma(6, 150, (3, weeks))
    twin = promotion + random.gamma(1, 300, weeks) * (random.random(weeks) < 0.5)
    steady = random.normal(400, 1, weeks)
    media = 3 * radio + 2 * mail + twin + 2 * steady
    return pl.DataFrame(
        {
            "week": [date(2023, 1, 2) + timedelta(weeks=week) for week in range(weeks)],
            "revenue": 20_000 + media + 8 * promotion + random.normal(0, 150, weeks),
            "radio": radio,
            "mail": mail,
            "promotion": promotion,
            "twin": twin,
            "steady": steady,
        }
    )


@pytest.fixture(scope="module")
def client(stack):
    with mixwell.Client(stack) as client:
        yield client


@pytest.fixture(scope="module")
def audit(client):
    model = {"family": "bayes", "chains": 2, "draws": 500, "max_lag": 4, "saturation": "none"}
    return client.audit(client.fit(client.upload(weekly()), COLUMNS, model).wait()).wait()


def test_each_channel_gets_the_grade_that_its_data_deserve_and_is_told_why(audit):
    radio, twin, steady, mail = audit.summary.channels

    assert [row.grade for row in (radio, twin, steady, mail)] == [
        *("measured", "fragile", "assumed", "measured")
    ]
    assert (radio.lowest, radio.highest) == pytest.approx((3, 3), abs=0.9)
    assert radio.recovered == pytest.approx(1, abs=0.35) and abs(radio.decoy) < 0.3
    assert "control" in twin.failed and twin.highest > 4
    assert "Leaving out `promotion` moves its ROI from" in " ".join(twin.reasons)
    assert "the data's, not the prior's" in steady.reasons[0]
    assert mail.roi is None and "its contribution stays" in mail.reasons[0]


def test_an_audit_keeps_the_fits_means_and_widens_its_intervals_to_the_variants(audit, client):
    fitted = client.get_fit(audit.summary.request.fit_id).summary.channels[1]
    twin = audit.summary.channels[1]

    assert twin.roi.mean == fitted.roi.mean and twin.roi.lower <= fitted.roi.lower
    assert fitted.roi.upper < twin.highest < twin.roi.upper
    assert twin.contribution.upper == pytest.approx(twin.roi.upper * twin.spend)


def test_every_variant_is_a_child_job_and_a_line_of_the_table(audit, client):
    summary, table = audit.summary, audit.table("variants")
    children = list(client.jobs(parent_id=audit.id))

    assert {job.name for job in children} == {own.name for own in summary.variants}
    assert {own.probe for own in summary.variants} == set(table["probe"]) and len(children) == 13
    assert table.filter(probe="planted")["channel"].to_list() == ["radio", "twin", "steady", "mail"]
    assert table.filter(channel="mail")["roi"].is_null().all()
    assert audit.table("forecasts")["time"].to_list() == weekly()["week"].tail(26).to_list()
    assert summary.forecasts.rmse < summary.forecasts.seasonal_naive_rmse / 3


def test_the_report_charts_roi_over_the_variants_and_keeps_labels_as_text(audit):
    page, chart = audit.fetch("report").decode(), audit.chart("variants")

    assert "ROI over the variants" in page and "vouches for 2 of 4 channels" in page
    assert "&lt;b&gt;Radio" in page and "<b>" not in page
    assert sum(row["name"] == "<b>Radio" for row in chart["data"]["values"]) == 9
    sheet = pl.read_excel(io.BytesIO(audit.fetch("workbook")), sheet_name="channels")
    assert sheet["grade"].to_list() == [row.grade for row in audit.summary.channels]


def test_one_command_fits_a_forest_of_counts_and_audits_it(stack, api, tmp_path, monkeypatch):
    rows = api.read(f"/v1/datasets/{api.simulate(**SMALL)['dataset_id']}/data")
    pl.DataFrame(rows).write_csv(tmp_path / "sites.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda number, handler: handler)
    words = "fit sites.csv --target screens --channels cra --family forest --trials 2 --max-lag 1"
    done = CliRunner().invoke(app, [*words.split(), "--audit", "--json", "--url", stack])

    result = json.loads(done.stdout)
    summary = result["audit"]["summary"]
    assert summary["request"]["fit_id"] == result["id"]
    skipped = {own["probe"]: own["skipped"] for own in summary["variants"] if own["skipped"]}
    assert skipped["prior"] == "A forest's prior cannot be set." and not summary["warnings"]
    assert skipped["kernel"] == "It would be the same model." and "family" not in skipped
    assert summary["channels"][0]["decoy"] is not None
    assert "Audit report" in (tmp_path / "report-audit.html").read_text()


def test_a_cancelled_variant_is_named_and_a_fit_that_failed_has_nothing_measured(api):
    fit_id = api.run("fits", brief_fit(api.simulate(**SMALL)))
    audit_id = api.submit("audits", {"fit_id": fit_id})["id"]
    children = api.read("/v1/jobs", parent_id=audit_id)["items"]
    for child in [own for own in children if own["request"]["probe"] in ("planted", "history")]:
        api.post(f"/v1/jobs/{child['id']}/cancel")
    assert api.job(audit_id, wait=600)["state"] == "succeeded"

    summary = api.result(audit_id)
    assert [own["code"] for own in summary["warnings"]] == ["variant_failed"] * 4
    assert "It was cancelled." in summary["warnings"][0]["message"]
    assert summary["forecasts"] is None
    assert all("The fit failed a health check." in own["reasons"] for own in summary["channels"])
    assert api.get(f"/v1/jobs/{audit_id}/report").status_code == 200


def test_what_is_no_fit_cannot_be_audited(api, audit):
    refused = api.post("/v1/audits", json={"fit_id": audit.id})

    assert (refused.status_code, refused.json()["problems"][0]["code"]) == (422, "wrong_kind")
