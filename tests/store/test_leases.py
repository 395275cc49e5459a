from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from mixwell.ingest.description import describe
from mixwell.schemas.jobs import JobError
from mixwell.store import datasets, jobs, leases, outputs, trash
from mixwell.store.errors import NotFoundError, UnavailableError


def test_only_one_of_many_workers_claims_a_job(store, new_job):
    job = new_job()
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: leases.claim(store, job.id, "w"), range(8)))
    assert [claim.attempt for claim in claims if claim] == [1]


def test_a_live_lease_is_left_alone(store, new_job):
    leases.claim(store, new_job().id, "w")
    assert leases.expire(store) == []


def test_an_attempt_that_lost_its_lease_can_change_nothing(store, store_with, new_job):
    stale = leases.claim(store_with(lease_seconds=-1), new_job().id, "w")
    leases.expire(store)
    fresh = leases.claim(store, stale.id, "w")
    for job, content in ((stale, b"stale"), (fresh, b"fresh")):
        outputs.write(store, job, {}, {}, {"model.npz": content})

    assert not leases.renew(store, stale, "sampling", 0.5)
    assert not leases.succeed(store, stale, ["model.npz"])
    assert not leases.fail(store, stale, JobError(code="internal", message="No."))
    assert not leases.release(store, stale)
    assert leases.succeed(store, fresh, ["model.npz"])
    assert outputs.of(store, "trials", fresh.id).file("model.npz") == b"fresh"


def test_a_job_fails_after_its_third_lost_attempt(store, store_with, new_job):
    job = new_job()
    for state in ("queued", "queued", "failed"):
        leases.claim(store_with(lease_seconds=-1), job.id, "w")
        leases.expire(store)
        assert jobs.get(store, "trials", job.id).state == state
    assert jobs.get(store, "trials", job.id).error["code"] == "interrupted"


def test_a_release_spends_no_attempt_and_still_fences_off_the_old_one(store, new_job):
    first = leases.claim(store, new_job().id, "w")
    leases.release(store, first)
    assert leases.claim(store, first.id, "w").attempt == 1
    assert not leases.succeed(store, first, [])


def test_a_cancelled_job_publishes_neither_result_nor_dataset(store, new_job):
    job, table = leases.claim(store, new_job().id, "w"), pl.DataFrame({"a": [1]})
    made = datasets.stage(store, "trials", None, table, describe(table))
    jobs.cancel(store, "trials", job.id)
    assert not leases.succeed(store, job, [], [made])
    with pytest.raises(NotFoundError):
        datasets.get(store, "trials", made.id)


def test_discarding_spares_a_result_that_was_published(store, new_job):
    job = leases.claim(store, new_job().id, "w")
    leases.succeed(store, job, outputs.write(store, job, {}, {}, {"model.npz": b"kept"}))
    trash.discard(store, job.folder)
    trash.empty(store)
    assert outputs.of(store, "trials", job.id).file("model.npz") == b"kept"


def test_a_result_that_was_discarded_cannot_be_published(store, new_job):
    job = leases.claim(store, new_job().id, "w")
    paths = outputs.write(store, job, {}, {}, {"model.npz": b"gone"})
    trash.discard(store, job.folder)
    with pytest.raises(UnavailableError):
        leases.succeed(store, job, paths)
    assert jobs.get(store, "trials", job.id).state == "running"
