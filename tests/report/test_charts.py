"""Single charts, and that what they draw is what the job found."""

import json
import re
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import jsonschema_rs
import polars as pl
import pytest

import mixwell
from mixwell.report.charts.intervals import Interval, interval_chart
from mixwell.report.charts.series import over_time
from mixwell.schemas.base import Estimate


def drawn(run, name):
    return pl.DataFrame(run.chart(name)["data"]["values"], infer_schema_length=None)


def _escaped(reference):
    return quote(json.loads(f'"{reference[0]}"'), safe="#/")


def test_every_chart_is_valid_vega_lite(sites, hostile, changed):
    schema = Path(find_spec("altair").origin).parent / "vegalite/v6/schema/vega-lite-schema.json"
    # Its references hold letters that a URI must escape.
    text = re.sub(r'(?<="\$ref": ")(?:[^"\\]|\\.)*', _escaped, schema.read_text())
    validator = jsonschema_rs.Draft7Validator(json.loads(text), validate_formats=False)

    runs = (sites, hostile, changed)
    specs = [(name, run.chart(name)) for run in runs for name in run.chart_names]

    assert [name for name, spec in specs if not validator.is_valid(spec)] == []
    assert not validator.is_valid(specs[0][1] | {"layer": [{"mark": "blob"}]})


def test_a_chart_comes_as_svg_and_png(hostile, tmp_path):
    svg = ElementTree.parse(hostile.save_chart("roi", tmp_path / "roi.svg"))
    png = hostile.save_chart("roi", tmp_path / "roi.png").read_bytes()

    assert "__proto__" in [text.text for text in svg.iterfind(".//{*}text")]
    assert svg.find(".//{*}script") is None
    assert png.startswith(b"\x89PNG")
    assert int.from_bytes(png[16:20]) == 2 * int(svg.getroot().get("width"))


def test_the_roi_chart_holds_the_summarys_numbers(sites):
    rows = {row["name"]: row for row in drawn(sites, "roi").to_dicts()}

    for channel in sites.summary.channels:
        expected = channel.roi.model_dump() | {"truth": channel.truth.roi}
        assert {key: rows[channel.channel][key] for key in expected} == pytest.approx(
            expected, 1e-5
        )


def test_merged_channels_and_groups_still_add_up_to_the_fitted_total(hostile):
    parts = drawn(hostile, "decomposition")

    assert parts["kind"].n_unique() == 8
    assert parts["part"].sum() == pytest.approx(hostile.table("fitted")["mean"].sum(), 1e-5)


def test_a_long_series_is_drawn_as_means_that_a_short_last_stretch_does_not_bend():
    periods = pl.DataFrame({"time": range(1_001), "period": range(1_001)})
    table = pl.concat([periods.select("time", value=value) for value in (1.0, 2.0)])

    rows, step = over_time(table, periods, ["value"])

    assert (step, rows.height) == (4, 251)
    assert set(rows["value"]) == {3.0}


def test_a_fit_with_no_channel_time_or_group_has_charts(client):
    dataset = client.upload(pl.DataFrame({"y": [50.5 + row % 7 for row in range(40)]}))
    model = {"family": "bayes", "chains": 1, "draws": 50, "warmup": 50}

    fit = client.fit(dataset, {"target": "y"}, model)

    assert fit.chart_names == ["fitted", "residuals", "convergence"]
    assert b"This fit has no channels" in fit.fetch("report")


def test_an_unknown_chart_is_refused_with_the_names_that_there_are(sites):
    with pytest.raises(mixwell.RefusedError, match="`swimlane`") as refusal:
        sites.chart("pareto")

    assert refusal.value.status == 404


def test_a_simulation_says_that_it_has_no_report(client):
    with pytest.raises(mixwell.RefusedError, match="A simulation has no report"):
        client.simulate(sites=2, max_periods=15).fetch("report")


def test_one_wild_interval_is_cut_and_a_large_precise_one_is_not():
    def reach(*last):
        ends = [(2, 1, 3), (3, 1, 5), (1, 0, 2), last]
        rows = [Interval("a", Estimate(mean=m, lower=low, upper=high)) for m, low, high in ends]
        drawn = interval_chart(rows, "ROI")["data"]["values"][-1]
        return drawn["left"], drawn["right"]

    assert reach(40, -500, 900) == (-9, 9)
    assert reach(400, 350, 450) == (350, 450)


@pytest.mark.parametrize("name", ["waterfall", "due_to"])
def test_a_waterfall_arrives_at_the_actual_figure(changed, name):
    *_, last_step, whole = drawn(changed, name)["end"]
    actual = changed.summary.actual - (name == "due_to") * changed.summary.against.actual

    assert last_step == whole == pytest.approx(actual, 1e-5)


def test_a_lift_test_is_drawn_beside_the_models_lift_for_the_same_rows(client):
    data = client.simulate("revenue", weeks=60).summary
    test = {"channel": "radio", "start": "2022-03-07", "end": "2022-08-29"}
    model = {"family": "bayes", "chains": 1, "draws": 100}
    model["lift_tests"] = [test | {"lift": 50_000, "standard_error": 10_000}]
    fit = client.fit(data.dataset_id, data.columns, model)
    window = {end: test[end] for end in ("start", "end")}
    dark = client.scenario(fit, changes=[test | {"scale": 0}], window=window).summary

    measured, modelled = drawn(fit, "lift_tests").to_dicts()

    assert measured["upper"] == pytest.approx(50_000 + 16_449, 1e-4)
    assert modelled["mean"] == pytest.approx(-dark.difference.mean, 1e-5)
