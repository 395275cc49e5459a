"""A million-row CSV through HTTP, beside Polars reading it and writing Parquet."""

import io
import tempfile
import threading
import time
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from mixwell.stack import local_stack
from tests.support.api import Api

SITES, WEEKS = 5_000, 200
REPEATS = 3


def panel():
    random, rows = np.random.default_rng(1), SITES * WEEKS
    first = np.datetime64(date(2020, 1, 6))
    spend = {name: random.gamma(2, 900, rows).round(2) for name in ("tv", "search", "social")}
    return pl.DataFrame(
        {
            "site": np.repeat([f"site {site:04}" for site in range(SITES)], WEEKS),
            "week": np.tile(first + 7 * np.arange(WEEKS), SITES),
            "region": random.choice(["NA", "EU", "APAC"], rows),
            "screens": random.poisson(3, rows),
            "visits": random.poisson(0.4, rows),
            **spend,
            "price": random.normal(10, 1, rows),
        }
    )


def best_time(action):
    seconds = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def slowest_answer(url, action):
    """The longest that a listing took while the action ran."""
    running = threading.Thread(target=action)
    waits = []
    with Api(url) as api:
        running.start()
        while running.is_alive():
            started = time.perf_counter()
            api.read("/v1/jobs")
            waits.append(time.perf_counter() - started)
            time.sleep(0.02)
    return max(waits)


def compare(api, url, name, content, **dialect):
    def polars_alone():
        pl.read_csv(content, **dialect).write_parquet(io.BytesIO())

    def upload():
        response = api.post("/v1/datasets", files={"file": content})
        assert response.json()["rows"] == SITES * WEEKS, response.text

    alone, ours = best_time(polars_alone), best_time(upload)
    print(
        f"{name}, {len(content) / 1e6:.0f} MB: upload {ours:.2f} s, Polars alone {alone:.2f} s, "
        f"target {3 * alone + 1:.2f} s; slowest other request {slowest_answer(url, upload):.2f} s"
    )


def main() -> None:
    table = panel()
    european = {"separator": ";", "decimal_comma": True}
    german = table.write_csv(**european, date_format="%d.%m.%Y", line_terminator="\r\n")
    with (
        tempfile.TemporaryDirectory() as folder,
        (Path(folder) / "log").open("w") as log,
        local_stack(Path(folder) / "data", log=log) as url,
        Api(url) as api,
    ):
        time.sleep(5)  # The worker finishes its imports once it is idle.
        compare(api, url, "plain", table.write_csv().encode())
        compare(api, url, "semicolons, decimal commas, 30.08.2020", german.encode(), **european)
