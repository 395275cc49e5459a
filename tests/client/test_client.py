import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mixwell
from mixwell.client.frames import to_polars
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.columns import Columns
from tests.support.requests import SMALL

ENDLESS = {"family": "bayes", "chains": 16, "draws": 20_000, "warmup": 5_000}


@pytest.fixture(scope="module")
def client(stack):
    with mixwell.Client(stack) as client:
        yield client


@pytest.fixture(scope="module")
def simulation(client):
    return client.simulate(**SMALL).summary


def test_importing_the_package_or_its_commands_loads_no_heavy_library():
    code = (
        "import sys, mixwell, mixwell.cli; print(*sys.modules); mixwell.Client; print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    at_first, with_client = (set(line.split()) for line in printed.splitlines())

    assert not at_first & {"httpx", "pydantic", "numpy", "polars"}
    assert not with_client & {"numpy", "polars", "pandas", "altair", "vl_convert", "fastapi"}


def test_a_path_and_both_kinds_of_frame_give_the_same_table(client, tmp_path):
    expected = pl.DataFrame(
        {
            "week": [date(2024, 1, 1), date(2024, 1, 8)],
            "site": ["north", None],
            "spend": [1.5, None],
            "visits": [None, 3],
        }
    )
    expected.write_csv(path := tmp_path / "données.csv")
    frame = pd.DataFrame(
        {
            "site": pd.Categorical(["north", None]),
            "spend": [1.5, np.nan],
            "visits": pd.array([None, 3], "Int64"),
        },
        index=pd.DatetimeIndex(["2024-01-01", "2024-01-08"], tz="Asia/Tokyo", name="week"),
    )

    for data in (path, str(path), expected, expected.lazy(), frame):
        assert client.data(client.upload(data)).to_dicts() == expected.to_dicts()
    assert client.upload(path).name == "données.csv"


@pytest.mark.parametrize("kind", ["object", "datetime64[s]", "datetime64[ns]"])
def test_an_unnamed_pandas_index_of_dates_becomes_a_column(client, kind):
    days = [date(2024, 1, 1), date(2024, 1, 8)]
    frame = pd.DataFrame({"sales": [1, 2]}, index=pd.Index(days).astype(kind))

    assert client.data(client.upload(frame)).rows() == [(days[0], 1), (days[1], 2)]


def test_a_stray_number_does_not_turn_a_frames_dates_into_numbers():
    frame = pd.DataFrame({"week": [date(2024, 1, 1), 0, None]})

    assert to_polars(frame).to_dict(as_series=False) == {"week": ["2024-01-01", "0", None]}


def test_upload_options_reach_the_service(client):
    dataset = client.upload(
        b"day;a;b\n01/02/2024;;\n02/02/2024;1;2\n", date_order="dmy", blank_as_zero=["a", "b"]
    )

    assert client.data(dataset).row(0) == (date(2024, 2, 1), 0, 0)


def test_a_fit_takes_schemas_and_gives_typed_results_and_frames(client, simulation, tmp_path):
    model = BayesModel(family="bayes", chains=1, draws=50, warmup=50, max_lag=3)
    columns = Columns(target="screens", time="week", group="site", channels=["cra"])

    fit = client.fit(simulation.dataset_id, columns, model, seed=np.int64(7))

    assert fit.summary.request.seed == 7
    assert fit.shares.channels[0].spend_share == 1
    assert fit.curves.carryover[0].lag == [0, 1, 2]
    assert (
        fit.table("fitted")["actual"].sum() == client.data(simulation.dataset_id)["screens"].sum()
    )
    assert fit.save_draws(tmp_path / "draws.nc").read_bytes().startswith(b"\x89HDF")
    assert client.get_fit(fit.id).summary == fit.summary
    lost = client.scenario(fit, scale={"cra": 0}).summary.difference.mean
    assert -lost == pytest.approx(fit.summary.channels[0].contribution.mean)


def test_a_refusal_carries_every_problem_and_survives_pickling(client, simulation):
    with pytest.raises(mixwell.RefusedError) as refusal:
        client.fit(simulation.dataset_id, {"target": "screen", "channels": ["crab"]})

    error = pickle.loads(pickle.dumps(refusal.value))
    assert error.status == 422
    assert {problem.column for problem in error.problems} == {"screen", "crab"}
    assert "`screens`" in str(error)


def test_nan_is_refused_rather_than_sent_as_the_default(client, simulation):
    model = {"family": "forest", "time_budget": float("nan")}

    with pytest.raises(mixwell.RefusedError, match="time_budget"):
        client.check(simulation.dataset_id, simulation.columns, model)


def test_a_timeout_leaves_the_job_to_be_cancelled(client, simulation):
    fit = client.fit(simulation.dataset_id, simulation.columns, ENDLESS)
    try:
        with pytest.raises(TimeoutError):
            fit.wait(timeout=0.05)
    finally:
        assert fit.cancel().state == "cancelled"

    with pytest.raises(mixwell.JobFailedError, match="cancelled"):
        fit.table("fitted")


def test_lists_run_on_over_pages(client):
    made = [client.upload(f"a\n{number}\n".encode()).id for number in range(51)]

    assert set(made) <= {dataset.id for dataset in client.datasets()}


@pytest.mark.parametrize("id", ["", "..", "../jobs", "a?b"])
def test_an_id_cannot_name_another_route(client, id):
    with pytest.raises(mixwell.RefusedError) as refusal:
        client.dataset(id)

    assert refusal.value.status == 404


def test_a_terminal_gets_a_progress_bar(stack, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")

    with mixwell.Client(stack) as client:
        client.simulate(**SMALL).wait()

    assert "100%" in capsys.readouterr().err
