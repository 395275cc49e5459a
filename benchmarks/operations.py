"""Status polls while fits use every core, job lists at 100,000 jobs, and a job's overhead."""

import asyncio
import os
import re
import statistics
import tempfile
import time
from pathlib import Path

from mixwell.settings import Settings
from mixwell.stack import local_stack
from mixwell.store import open_store, rows, tables
from tests.support.api import Api
from tests.support.deployment import chains
from tests.support.requests import SMALL, endless_fit
from tests.support.waiting import until

CLIENTS = 32
POLL_SECONDS = 8
STORED_JOBS = 100_000


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(os.devnull).open("w") as log,
        local_stack(Path(folder), log=log) as url,
        Api(url) as api,
    ):
        simulation = api.simulate(**SMALL)
        report("A small simulation, submit to result", timed(lambda: api.run("simulations", SMALL)))

        fit = api.submit("fits", endless_fit(simulation))
        until(lambda: len(chains(Path(folder))) >= min(16, os.cpu_count() or 1))
        for label, pause in (("ten times a second each", 0.1), ("without a pause", 0)):
            seconds = asyncio.run(poll(api.base_url.port, fit["links"]["self"], pause))
            rate = f"{len(seconds) / POLL_SECONDS:,.0f} a second"
            report(f"{CLIENTS} clients polling {label} ({rate}), all cores busy", seconds)
        assert api.job(fit["id"])["state"] == "running"
        api.post(fit["links"]["cancel"])

        middle = add_jobs(Path(folder), fit["request"])
        for label, path in (
            ("first page", "/v1/jobs"),
            ("middle page", f"/v1/jobs?cursor={middle}"),
            ("a rare state", "/v1/jobs?state=cancelled"),
            ("a rare kind", "/v1/jobs?kind=simulation"),
            ("a common state and a rare kind", "/v1/jobs?state=succeeded&kind=simulation"),
            ("metrics", "/metrics"),
        ):
            seconds = timed(lambda path=path: api.get(path).raise_for_status())
            report(f"{STORED_JOBS:,} jobs, {label}", seconds)


def timed(action, times: int = 30) -> list[float]:
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return seconds


async def poll(port: int, path: str, pause: float) -> list[float]:
    """Over bare sockets, because an HTTP library would use more of the machine than the server."""
    seconds: list[float] = []
    end = time.perf_counter() + POLL_SECONDS

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (started := time.perf_counter()) < end:
            writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            seconds.append(time.perf_counter() - started)
            await asyncio.sleep(pause)
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return seconds


def add_jobs(folder: Path, request: dict) -> str:
    """Finished fits, written straight to the database. Gives the id of the middle one."""
    now = time.time()
    job = {"owner": "local", "kind": "fit", "queue": "long", "state": "succeeded", "attempt": 1}
    job |= {"request": request, "resolved": request, "phase": "succeeded", "fraction": 1}
    job |= dict.fromkeys(("created_at", "published_at", "started_at", "finished_at"), now)
    jobs = [job | {"id": rows.new_id(), "outputs": ["summary.json"]} for _ in range(STORED_JOBS)]
    with open_store(Settings(data_dir=folder)).database.write() as connection:
        connection.execute(tables.jobs.insert(), jobs)
    return jobs[STORED_JOBS // 2]["id"]


def report(label: str, seconds: list[float]) -> None:
    median, p99 = (
        statistics.median(seconds),
        statistics.quantiles(seconds, n=100, method="inclusive")[98],
    )
    print(f"{label}: median {median * 1000:.1f} ms, p99 {p99 * 1000:.1f} ms")
