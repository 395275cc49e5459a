"""A batch against single fits in a row, on one worker and on two, and beside another owner.

`python -m benchmarks.batches 12` runs it on so many products, and not 200.
"""

import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import psutil

from benchmarks.harness import service, timed_fit
from tests.support import servers
from tests.support.api import Api
from tests.support.deployment import deployed
from tests.support.products import COLUMNS, batch_request, products

MODEL = {"family": "bayes"}
KEYS = {"many": "many-key-0123456789", "one": "one-key-0123456789"}


def main(count=200):
    table = products(count, weeks=156)
    against_single_fits(table)
    with servers.running(servers.Postgres) as postgres:
        one, two = (on_workers(table, postgres, workers) for workers in (1, 2))
    print(f"Two one-core workers are {one / two:.2f} times as fast as one (target 1.7).")


def against_single_fits(table):
    """Uploads are not timed, and the batch runs between the two halves of the single fits."""
    with service() as api:
        parts = [single(api, part) for part in table.partition_by("product")]
        singles = sum(timed_fit(api, part)[0] for part in parts[::2])
        batch = timed_batch(api, api.upload(table))
        singles += sum(timed_fit(api, part)[0] for part in parts[1::2])
    print(f"{len(parts)} single fits in a row: {singles:.1f} s. As a batch: {batch:.1f} s.")
    print(f"The ratio is {batch / singles:.2f} (target 0.7).")


def on_workers(table, postgres, count):
    """Each worker is held to a core of its own. The API, Redis and PostgreSQL share those."""
    keys = ",".join(f"{owner}:{key}" for owner, key in KEYS.items())
    settings = postgres.new_database() | {"MIXWELL_API_KEYS": keys, "MIXWELL_CORES": "1"}
    with tempfile.TemporaryDirectory() as folder, deployed(Path(folder), **settings) as deployment:
        url, cores = deployment.start_api().api.base_url, psutil.Process().cpu_affinity()
        for core in cores[:count]:
            deployment.start_worker().cpu_affinity([core])
        many, one = (Api(url, key) for key in KEYS.values())
        first = table.partition_by("product")[:8]
        many.run("batches", batch_request(many.upload(table.head(4 * first[0].height)), MODEL))
        time.sleep(10)  # Workers finish their imports once they are idle.
        dataset_id = many.upload(table)
        seconds = timed_batch(many, dataset_id)
        print(f"On PostgreSQL with {count} one-core worker(s): {seconds:.1f} s.")
        waits_beside(many, dataset_id, one, [single(one, part) for part in first])
        return seconds


def waits_beside(many, dataset_id, one, parts):
    alone = min(timed_fit(one, part)[0] for part in parts[:2])
    batch, waits = many.submit("batches", batch_request(dataset_id, MODEL)), []
    for place, part in enumerate(parts):
        time.sleep(alone * (1 + place / len(parts)))
        if many.job(batch["id"])["progress"]["fraction"] > 0.8:
            break
        submitted = time.time()
        job = one.job(timed_fit(one, part)[1]["id"])
        waits.append(datetime.fromisoformat(job["started_at"]).timestamp() - submitted)
    many.post(f"/v1/jobs/{batch['id']}/cancel")
    print(
        f"  Beside it, {len(waits)} fits of another owner started within {max(waits):.2f} s, "
        f"which is {max(waits) / alone:.2f} times a lone fit's {alone:.2f} s (target 2)."
    )


def single(api, table):
    return {"dataset_id": api.upload(table), "columns": COLUMNS}


def timed_batch(api, dataset_id):
    started = time.perf_counter()
    job = api.submit("batches", batch_request(dataset_id, MODEL), wait=600)
    while not job["finished_at"]:
        job = api.job(job["id"], wait=600)
    assert set(api.table(job["id"], "fits")["state"]) == {"succeeded"}
    return time.perf_counter() - started


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
