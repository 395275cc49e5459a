"""The API's memory under six large uploads, and one owner's requests while another does the worst.

The API is told that it has 1,800 MB, as it would work out in a container of 2 GB. Its memory is
the proportional set size of all its processes, sampled twenty times a second.
"""

import gzip
import io
import json
import os
import statistics
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil
import xlsxwriter

from benchmarks.upload import panel
from tests.support.api import Api
from tests.support.deployment import deployed, family

KEYS = {"heavy": "heavy-key-0123456789", "light": "light-key-0123456789"}
UPLOAD_BYTES = 80_000_000
CLIENTS, SECONDS = 12, 8
JSON = {"Content-Type": "application/json"}


@contextmanager
def service():
    keys = ",".join(f"{owner}:{key}" for owner, key in KEYS.items())
    settings = {"MIXWELL_API_KEYS": keys, "MIXWELL_API_MEMORY_MB": "1800"}
    with (
        tempfile.TemporaryDirectory() as folder,
        deployed(Path(folder), **settings, MIXWELL_MAX_QUEUED_JOBS="100000") as deployment,
    ):
        process = deployment.start_api()
        yield process, str(process.api.base_url)


@contextmanager
def peak_megabytes(process):
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.05):
            total = 0
            for member in family(process):
                with suppress(psutil.Error):
                    total += member.memory_full_info().pss
            peak[0] = max(peak[0], total / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def parquet(table):
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def workbook(table):
    """XlsxWriter would take minutes, so it writes the frame and Polars the sheet."""
    frame, file = io.BytesIO(), io.BytesIO()
    xlsxwriter.Workbook(frame, {"in_memory": True}).close()
    row = pl.int_range(pl.len()) + 2
    text = '<c r="{}{}" t="inlineStr"><is><t>{}</t></is></c>'
    head, cells = "", []
    for letter, (name, kind) in zip("ABCDEFGHI", table.schema.items(), strict=True):
        head += text.format(letter, 1, name)
        shape = '<c r="{}{}"><v>{}</v></c>' if kind.is_numeric() else text
        cells.append(pl.format(shape, pl.lit(letter), row, pl.col(name)))
    rows = table.select(pl.format('<row r="{}">{}</row>', row, pl.concat_str(cells)).str.join())
    data = f'<sheetData><row r="1">{head}</row>{rows.item()}</sheetData>'.encode()
    with zipfile.ZipFile(frame) as empty, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
        for name in empty.namelist():
            book.writestr(name, empty.read(name).replace(b"<sheetData/>", data), compresslevel=1)
    return file.getvalue()


FORMATS = {
    "CSV": lambda table: table.write_csv().encode(),
    "JSON": lambda table: table.write_json().encode(),
    "JSON lines": lambda table: table.write_ndjson().encode(),
    "Parquet": parquet,
    "CSV in gzip": lambda table: gzip.compress(table.write_csv().encode(), 1),
    "Excel": workbook,
}


def file_of(write):
    """A file of about 80 MB, and its rows."""
    random, sample = np.random.default_rng(1), panel()
    rows = int(100_000 * UPLOAD_BYTES / len(write(sample.head(100_000))))
    table = pl.concat([sample] * (rows // sample.height + 1)).head(rows)
    return write(table.with_columns(price=random.normal(10, 1, rows))), rows


def large_uploads(names=FORMATS):
    for name in names:
        content, rows = file_of(FORMATS[name])
        with service() as (process, url), peak_megabytes(process) as peak:
            started = time.perf_counter()

            def upload(key, url=url, content=content):
                with Api(url, key) as api:
                    return api.post("/v1/datasets", content=content).json()

            with ThreadPoolExecutor(6) as threads:
                answers = list(threads.map(upload, [*KEYS.values()] * 3))
        faults = {answer.get("detail") for answer in answers} - {None}
        print(
            f"Six of {name}, {len(content) / 1e6:.0f} MB and {rows:,} rows each: "
            f"{sum(answer.get('rows') == rows for answer in answers)} stored in "
            f"{time.perf_counter() - started:.0f} s, peak {peak[0]:,.0f} MB",
            *faults,
            flush=True,
        )


def fit_of(api, table, **columns):
    columns = {"target": "y", **columns}
    return {"dataset_id": api.upload(table), "columns": columns, "model": {"family": "bayes"}}


def worst_requests(api):
    """By name: the method, the path, the body and the seconds after which its client leaves."""
    random = np.random.default_rng(1)
    texts = {f"c{n}": [f"v{v}" for v in random.integers(200, size=5000)] for n in range(20)}
    check = fit_of(api, pl.DataFrame({"y": random.normal(size=5000), **texts}))
    checks = {
        count: json.dumps(check | {"columns": {"target": "y", "controls": list(texts)[:count]}})
        for count in (5, 20)
    }
    for count, body in checks.items():
        started = time.perf_counter()
        status = api.post("/v1/fits/check", content=body, headers=JSON).status_code
        print(
            f"A check of {count} text controls: {status} in {time.perf_counter() - started:.2f} s"
        )
    zeros = pl.DataFrame({f"c{n}": pl.zeros(9_000_000, eager=True) for n in range(11)})
    large_id = api.upload(parquet(zeros.head(3_000_000)))
    wide = ",".join(f"{index:x>199}" for index in range(2000)) + "\n" + "1," * 1999 + "1\n"
    for _ in range(10):
        api.upload(wide)
    sparse = json.dumps([{f"k{row % 2000}": 1} for row in range(49_000)])
    unknown = json.dumps({f"k{index}": 1 for index in range(49_000)})
    return {
        "checks of 995 control terms": ("POST", "/v1/fits/check", checks[5], 600),
        "the same, abandoned": ("POST", "/v1/fits/check", checks[5], 0.2),
        "sparse JSON of 98 million cells": ("POST", "/v1/datasets", sparse, 600),
        "Parquet of 99 million zeros": ("POST", "/v1/datasets", parquet(zeros), 600),
        "uploads of 2,000 long names": ("POST", "/v1/datasets", wide, 600),
        "uploads of 100 MB, abandoned": ("POST", "/v1/datasets", b"1,2\n" * 25_000_000, 0.5),
        "downloads of 33 million cells": ("GET", f"/v1/datasets/{large_id}/data", None, 600),
        "bodies of 49,000 unknown fields": ("POST", "/v1/fits", unknown, 600),
        "lists of the widest datasets": ("GET", "/v1/datasets?limit=500", None, 600),
        "small lists without a pause": ("GET", "/v1/jobs", None, 600),
    }


def flood(url, requests, running):
    def repeat(api, method, path, body, patience):
        with api:
            while True:
                options = {"content": body, "headers": JSON, "timeout": patience}
                with suppress(httpx.TransportError), api.stream(method, path, **options) as answer:
                    all(answer.iter_raw())

    for index, api in enumerate([Api(url, KEYS["heavy"]) for _ in range(CLIENTS)]):
        threading.Thread(target=repeat, args=(api, *requests[index % len(requests)])).start()
    running.set()


def light_seconds(api, seconds):
    """Of each small upload and submit together."""
    table = "y,tv\n" + "".join(f"{week % 7 + week % 3},{week % 3}\n" for week in range(100))
    times, end = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < end:
        api.submit("fits", fit_of(api, table, channels=["tv"]))
        times.append(time.perf_counter() - started)
        time.sleep(0.1)
    return times


def beside_the_worst():
    spawn = get_context("spawn")
    with service() as (process, url), Api(url, KEYS["heavy"]) as heavy:
        requests, light = worst_requests(heavy), Api(url, KEYS["light"])
        idle = statistics.median(light_seconds(light, 3))
        print(f"A small upload and submit, idle: {idle:.3f} s; target {max(5 * idle, 1):.2f} s")
        floods = {name: [request] for name, request in requests.items()}
        for name, chosen in (floods | {"all of these": list(requests.values())}).items():
            running = spawn.Event()
            flooding = spawn.Process(target=flood, args=(url, chosen, running))
            flooding.start()
            running.wait()
            with peak_megabytes(process) as peak:
                times = light_seconds(light, SECONDS)
            flooding.kill()
            flooding.join()
            print(
                f"  beside {name}: median {statistics.median(times):.2f} s, slowest "
                f"{max(times):.2f} s, peak {peak[0]:,.0f} MB",
                flush=True,
            )


def main() -> None:
    print(f"Load before: {os.getloadavg()[0]:.1f}")
    beside_the_worst()
    large_uploads()
