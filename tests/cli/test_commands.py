import json
import signal
import socket
import subprocess

import polars as pl
import psutil
import pytest
from typer.testing import CliRunner

from mixwell.cli import app
from mixwell.cli.arguments import names, pairs
from tests.support.commands import BIN, environment
from tests.support.requests import SMALL, endless_fit
from tests.support.waiting import until

BRIEF = ["--no-report", "--set", "model.chains=1", "model.draws=50", "model.warmup=50"]
ENDLESS = ["--set", "model.chains=16", "model.draws=20000", "model.warmup=5000"]
FIT = ["fit", "sites.csv", "--target", "screens", "--channels", "cra", "msl"]


@pytest.fixture(scope="module")
def simulation(api):
    return api.simulate(**SMALL)


@pytest.fixture
def mixwell(stack, api, simulation, tmp_path, monkeypatch):
    """Runs a command in this process, in a folder that holds `sites.csv`, newest row first."""
    rows = api.read(f"/v1/datasets/{simulation['dataset_id']}/data")
    pl.DataFrame(rows).reverse().write_csv(tmp_path / "sites.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda number, handler: handler)
    return lambda *words, url=stack: CliRunner().invoke(app, words, env={"MIXWELL_URL": url})


def test_a_fit_finds_its_time_and_group_and_exits_3_when_its_health_fails(mixwell, tmp_path):
    done = mixwell(*FIT, *BRIEF, "--json", "--max-lag", "3", "--start", "5")

    result = json.loads(done.stdout)
    request = result["summary"]["request"]
    assert (done.exit_code, result["summary"]["health"]["verdict"]) == (3, "fail")
    assert (request["columns"]["time"], request["columns"]["group"]) == ("week", "site")
    assert (request["model"]["max_lag"], request["window"]["start"]) == (3, 5)
    assert "Using `week` as the time column" in done.stderr

    assert result["id"] in mixwell("jobs", "--kind", "fit", "--limit", "1").stdout
    assert "Do not act on these figures" in mixwell("watch", result["id"]).stdout
    only = ["--only", "summary", "group_effects", "roi"]
    assert mixwell("download", "last", "--to", "out", "--charts", "json", *only).exit_code == 0
    saved = {str(path.relative_to(tmp_path / "out")) for path in tmp_path.glob("out/**/*.*")}
    assert saved == {"summary.json", "tables/group_effects.csv", "charts/roi.json"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "absent.csv", "--target", "y"], "absent.csv: No such file"),
        (["fit", "sites.csv"], "mixwell fit sites.csv --target screens --channels cra msl"),
        (["fit", "--target", "screens", "--channels", "crab", "sites.csv"], "`cra`"),
        ([*FIT, "--set", "model.lags=3"], "`model.lags`: There is no such field"),
        ([*FIT, "--set", "nonsense"], "NAME=VALUE"),
        ([*FIT, "--request", "sites.csv"], "not valid JSON"),
        ([*FIT, "--report", "sites.csv"], "would be overwritten"),
        ([*FIT, "--report", "sites.csv/report.html"], "Cannot write"),
        (["simulate", "revenue", "sites.csv"], "--force"),
        (["watch", "nothing"], "nothing"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_harms_no_file(mixwell, tmp_path, words, message):
    before = (tmp_path / "sites.csv").read_bytes()

    done = mixwell(*words, "--json")

    assert done.exit_code == 2
    assert message in done.stderr
    assert any(message in problem["message"] for problem in json.loads(done.stdout)["problems"])
    assert (tmp_path / "sites.csv").read_bytes() == before


def test_an_ambiguous_file_names_the_option_that_settles_it(mixwell, tmp_path):
    (tmp_path / "dates.csv").write_text("day,y\n01/02/2024,1\n01/03/2024,2\n01/04/2024,3\n")

    refused = mixwell("fit", "dates.csv", "--target", "y")
    settled = mixwell("describe", "dates.csv", "--date-order", "dmy")

    assert (refused.exit_code, "--date-order" in refused.stderr) == (2, True)
    assert "2024-02-01 to 2024-04-01" in settled.stdout


def test_names_are_neither_markup_nor_terminal_codes(mixwell, tmp_path):
    pl.DataFrame({"[/bold]x": ["\x1b[2Ja", "b"]}).write_parquet(tmp_path / "odd.parquet")

    printed = mixwell("describe", "odd.parquet").stdout

    assert "[/bold]x" in printed
    assert "\x1b" not in printed


def test_names_may_hold_the_commas_and_equals_signs_that_separate_them():
    assert names(["tv, radio", "print, local"], {"print, local"}) == ["tv", "radio", "print, local"]
    assert pairs(["a=b=2", 'c={"d": "e=f"}'], "", "") == {"a=b": 2, "c": {"d": "e=f"}}


def test_a_cancelled_job_exits_1(mixwell, api, simulation):
    job = api.submit("fits", endless_fit(simulation))

    assert mixwell("cancel", job["id"]).exit_code == 0
    assert mixwell("watch", job["id"]).exit_code == 1


def test_a_service_that_does_not_answer_exits_4(mixwell):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = mixwell("jobs", url=f"http://127.0.0.1:{closed.getsockname()[1]}")

    assert (done.exit_code, "Cannot use Mixwell at" in done.stderr) == (4, True)


def sampling(folder, *words):
    """The command as a process, once its fit has reached the sampler."""
    process = subprocess.Popen(
        [BIN / "mixwell", *FIT, *ENDLESS, *words],
        cwd=folder,
        env=environment(),
        stderr=subprocess.PIPE,
        text=True,
    )
    assert any("warming up" in line for line in process.stderr)
    return process


def test_ctrl_c_cancels_the_job_on_a_service_that_runs_on(mixwell, stack, api, tmp_path):
    with sampling(tmp_path, "--url", stack) as process:
        process.send_signal(signal.SIGINT)

        assert process.wait() == 130
    assert api.read("/v1/jobs", limit=1)["items"][0]["state"] == "cancelled"


def test_ctrl_c_leaves_nothing_running_and_nothing_to_resume(mixwell, tmp_path):
    with sampling(tmp_path) as process:
        started = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)

        assert process.wait() == 130
        assert "Traceback" not in process.stderr.read()

    def alive(child):
        try:
            return child.is_running() and child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert len(started) > 4
    until(lambda: not any(map(alive, started)))
    assert json.loads(mixwell("jobs", "--json", url=None).stdout)[0]["state"] == "cancelled"
