"""Two APIs and two workers on PostgreSQL and S3, with workers killed at random."""

import random
import time
from signal import SIGKILL

import pytest

from tests.support.deployment import HURRIED, deployed, family, send
from tests.support.products import batch_request, products
from tests.support.requests import SMALL, brief_fit
from tests.support.waiting import until


@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_every_job_finishes_once_while_workers_are_killed(
    tmp_path, postgres, s3, monkeypatch, count
):
    # Enough attempts that an unlucky job is not rightly given up as one that kills its workers.
    settings = HURRIED | {"MIXWELL_MAX_QUEUED_JOBS": "500", "MIXWELL_MAX_ATTEMPTS": "20"}
    settings |= postgres.new_database() | s3.new_prefix()
    for name in filter(lambda name: name.startswith("AWS_"), settings):
        monkeypatch.setenv(name, settings[name])
    chance = random.Random(7)
    with deployed(tmp_path, **settings) as service:
        workers = [service.start_worker() for _ in range(2)]
        apis = [service.start_api().api for _ in range(2)]
        simulation = apis[0].simulate(**SMALL)
        seeds = {}
        for seed in range(count):
            route, request = chance.choice(
                [("fits", brief_fit(simulation)), ("simulations", SMALL)]
            )
            seeds[chance.choice(apis).submit(route, request | {"seed": seed})["id"]] = seed

        def jobs():
            return chance.choice(apis).read("/v1/jobs", limit=500)["items"]

        def ended():
            return sum(job["finished_at"] is not None for job in jobs())

        kills = 0
        while (done := ended()) <= count:
            until(lambda: ended() >= min(done + 5, count + 1), every=0.1)
            time.sleep(chance.uniform(0, 0.3))
            victim = workers.pop(chance.randrange(2))
            send(SIGKILL, *(family(victim) if chance.random() < 0.5 else [victim]))
            workers.append(service.start_worker())
            kills += 1

        finished = {job["id"]: job for job in jobs()}
        assert {job["state"] for job in finished.values()} == {"succeeded"}
        for job_id, seed in seeds.items():
            api = chance.choice(apis)
            assert api.result(job_id)["request"]["seed"] == seed
            log = [entry["message"] for entry in api.result(job_id, "log")["entries"]]
            assert log.count("Succeeded.") == 1
        simulations = sum(job["kind"] == "simulation" for job in finished.values())
        assert len(apis[0].read("/v1/datasets", limit=500)["items"]) == simulations
        until(lambda: not service.job_processes())
        retried = sum(job["attempt"] > 1 for job in finished.values())
        print(f"{count} jobs, {kills} workers killed, {retried} jobs run again")


@pytest.mark.parametrize("count", [5, pytest.param(200, marks=pytest.mark.slow)])
def test_every_split_ends_with_one_result_while_workers_are_killed(tmp_path, postgres, count):
    settings = HURRIED | postgres.new_database() | {"MIXWELL_MAX_ATTEMPTS": "20"}
    chance = random.Random(7)
    with deployed(tmp_path, **settings) as service:
        workers, api = [service.start_worker() for _ in range(2)], service.start_api().api
        batch = api.submit("batches", batch_request(api.upload(products(count))))["id"]

        def children(**filters):
            return api.read("/v1/jobs", parent_id=batch, limit=500, **filters)["items"]

        kills = 0
        while (done := len(children(state="succeeded"))) < count:
            enough = min(done + 1 + count // 50, count)
            until(lambda: len(children(state="succeeded")) >= enough, every=0.1)  # noqa: B023
            time.sleep(chance.uniform(0, 0.3))
            victim = workers.pop(chance.randrange(2))
            send(SIGKILL, *(family(victim) if chance.random() < 0.5 else [victim]))
            workers.append(service.start_worker())
            kills += 1

        assert api.job(batch, wait=300)["state"] == "succeeded"
        fits = api.table(batch, "fits")
        assert fits["split"].n_unique() == len(children()) == count
        for job_id in [*fits["id"], batch]:
            log = [entry["message"] for entry in api.result(job_id, "log")["entries"]]
            assert log.count("Succeeded.") == 1
        for split, job_id in fits["split", "id"].iter_rows():
            assert api.result(job_id)["request"]["where"] == {"product": split}
        retried = sum(job["attempt"] > 1 for job in children())
        print(f"{count} splits, {kills} workers killed, {retried} splits run again")
