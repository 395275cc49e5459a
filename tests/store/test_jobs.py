from concurrent.futures import ThreadPoolExecutor

import pytest

from mixwell.store import census, jobs, leases
from mixwell.store.errors import KeyReusedError, NotFoundError, QueueFullError, WrongStateError


def test_concurrent_submits_with_one_key_make_one_job(store, new_job):
    with ThreadPoolExecutor(10) as pool:
        made = list(pool.map(lambda _: new_job(idempotency_key="k"), range(20)))
    assert len({job.id for job in made}) == 1
    assert census.jobs_by_state(store) == {"queued": 1}


def test_a_key_belongs_to_one_request_of_one_owner(new_job):
    first = new_job(idempotency_key="k", request={"seed": 1})
    with pytest.raises(KeyReusedError):
        new_job(idempotency_key="k", request={"seed": 2})
    with pytest.raises(KeyReusedError):
        new_job(idempotency_key="k", request={"seed": 1}, kind="simulation")
    assert new_job(owner="brand", idempotency_key="k", request={"seed": 2}).id != first.id


def test_the_cap_on_queued_jobs_holds_under_concurrent_submits(store_with, new_job):
    capped = store_with(max_queued_jobs=3)
    with ThreadPoolExecutor(8) as pool:
        errors = [f.exception() for f in [pool.submit(new_job, store=capped) for _ in range(12)]]
    assert errors.count(None) == 3
    assert sum(isinstance(error, QueueFullError) for error in errors) == 9
    assert new_job(owner="brand", store=capped).state == "queued"


def test_a_job_cannot_need_what_another_owner_has(new_job, new_dataset):
    with pytest.raises(NotFoundError):
        new_job(dataset_ids=[new_dataset(owner="brand").id])
    with pytest.raises(NotFoundError):
        new_job(job_ids=[new_job(owner="brand").id])


def test_pages_give_each_of_the_owners_jobs_once_and_newest_first(store, new_job):
    ids = [new_job().id for _ in range(6)]
    new_job(owner="brand")
    first, cursor = jobs.page(store, "trials", 3, None)
    new_job()
    second, end = jobs.page(store, "trials", 3, cursor)
    assert [job.id for job in first + second] == ids[::-1]
    assert end is None


@pytest.mark.parametrize("id", ["", "\0", "' OR 1=1 --", "0" * 28, "0" * 28 + "\n"])
def test_a_strange_id_is_simply_not_found(store, id):
    with pytest.raises(NotFoundError):
        jobs.get(store, "trials", id)


def test_a_job_that_has_succeeded_cannot_be_cancelled(store, new_job):
    job = leases.claim(store, new_job().id, "w")
    leases.succeed(store, job, [])
    with pytest.raises(WrongStateError, match="already succeeded"):
        jobs.cancel(store, "trials", job.id)
