import json
import signal

import polars as pl
import pytest
from typer.testing import CliRunner

from mixwell.cli import app
from tests.support.commands import ROOT

BRIEF = ["--no-report", "--json", "--set", "model.chains=1", "model.draws=50", "model.warmup=50"]


@pytest.fixture
def weekly():
    return pl.read_csv(ROOT / "examples/revenue.csv", try_parse_dates=True).head(60)


@pytest.fixture
def mixwell(stack, weekly, tmp_path, monkeypatch):
    """Runs a command in a folder with the example's media by day, and its sales by week."""
    days = pl.date_ranges("week", pl.col("week") + pl.duration(days=6))
    long = weekly.unpivot(["tv", "radio"], index="week", variable_name="Channel")
    ads = long.select("Channel", Day=days, Cost=pl.col("value") / 7, Clicks=1).explode("Day")
    ads.write_csv(tmp_path / "ads.csv", date_format="%d%m%Y")
    weekly.select("week", "revenue", "price").write_csv(tmp_path / "sales.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda number, handler: handler)
    files = ["ads.csv", "sales.csv", "--date-format", "%d%m%Y"]
    return lambda command, *words: CliRunner().invoke(
        app, [command, *files, *words], env={"MIXWELL_URL": stack}
    )


def test_several_files_are_combined_and_fitted_with_wildcards(mixwell, weekly):
    done = mixwell("fit", "--target", "revenue", "--channels", "*_Cost", *BRIEF)

    summary = json.loads(done.stdout)["summary"]
    spend = {channel["channel"]: channel["spend"] for channel in summary["channels"]}
    assert spend == pytest.approx(
        {"radio_Cost": weekly["radio"].sum(), "tv_Cost": weekly["tv"].sum()}
    )
    assert summary["request"]["columns"]["time"] == "week"
    assert "Making columns of each `Channel`" in done.stderr


def test_options_hold_for_the_files_that_have_their_columns(mixwell):
    options = ["--values", "Cost", "--blank-as-zero", "Clicks", "--period", "month", "--json"]
    dataset = json.loads(mixwell("describe", *options, "--combine", "sources.0.name=uk").stdout)
    names = [column["name"] for column in dataset["columns"]]
    assert (names, dataset["rows"]) == (["month", "uk_radio", "uk_tv", "revenue", "price"], 12)

    refused = mixwell("describe", "--values", "cost")
    assert (refused.exit_code, "Did you mean `Cost`?" in refused.stderr) == (2, True)
