"""Experiments at trial sites, through the client and the command, on a real stack."""

import json

from typer.testing import CliRunner

from mixwell.cli import app
from mixwell.client import Client
from tests.support.requests import SMALL


def test_the_first_test_of_visits_is_reported_and_its_entry_is_accepted(stack, tmp_path):
    with Client(stack) as client:
        made = client.simulate(**SMALL, intercept=1).summary
        model = {"family": "bayes", "chains": 2, "draws": 200, "max_lag": 4}
        fit = client.fit(made.dataset_id, made.columns, model)
        run = client.experiments(fit, max_periods=8)
        first = run.summary.tests[0]
        model["lift_tests"] = [first.lift_test.model_dump() | {"lift": first.expected_lift.mean}]
        refit = client.fit(made.dataset_id, made.columns, model)

        assert refit.table("lift_tests")["channel"].to_list() == [first.channel]
        assert sorted(run.table_names) == ["arms", "designs", "tests"]
        assert run.chart_names == ["worth", "lifts"]
        assert run.save_workbook(tmp_path / "tests.xlsx").read_bytes().startswith(b"PK")

    report = tmp_path / "tests.html"
    words = ["experiments", fit.id, "--max-periods", "8", "--report", report, "--url", stack]
    done = CliRunner().invoke(app, [*map(str, words), "--json"])

    assert done.exit_code == 0, done.output
    assert json.loads(done.stdout)["summary"]["tests"][0]["treated"] == first.treated
    assert f"less {first.control_weight:.4g} times" in report.read_text()
