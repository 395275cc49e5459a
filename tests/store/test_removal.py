import pytest

from mixwell.store import datasets, jobs, leases, outputs, removal, trash
from mixwell.store.errors import InUseError, NotFoundError


def finish(store, job):
    job = leases.claim(store, job.id, "w")
    leases.succeed(store, job, outputs.write(store, job, {}, {}, {"model.npz": b"model"}))
    return job


def test_a_dataset_comes_back_as_it_was_stored(store, new_dataset):
    table = datasets.table(store, datasets.get(store, "trials", new_dataset().id))
    assert table.to_dict(as_series=False) == {"week": [1, 2], "site": ["007", "é"]}


def test_deleting_removes_the_blobs(store, new_dataset, new_job):
    dataset, job = new_dataset(), finish(store, new_job())
    assert len(store.blobs.paths()) == 2
    removal.delete_job(store, "trials", job.id)
    removal.delete_dataset(store, "trials", dataset.id)
    assert store.blobs.paths() == []
    with pytest.raises(NotFoundError):
        jobs.get(store, "trials", job.id)


def test_a_fit_needs_its_dataset_until_the_fit_is_deleted(store, new_dataset, new_job):
    dataset = new_dataset()
    fit = new_job(dataset_ids=[dataset.id])
    with pytest.raises(InUseError, match=fit.id):
        removal.delete_dataset(store, "trials", dataset.id)
    finish(store, fit)
    with pytest.raises(InUseError, match=fit.id):
        removal.delete_dataset(store, "trials", dataset.id)
    removal.delete_job(store, "trials", fit.id)
    removal.delete_dataset(store, "trials", dataset.id)


def test_a_scenario_needs_its_fit_and_plan_only_until_it_ends(store, new_dataset, new_job):
    plan, fit = new_dataset(), finish(store, new_job())
    scenario = new_job(kind="scenario", dataset_ids=[plan.id], job_ids=[fit.id])
    with pytest.raises(InUseError):
        removal.delete_job(store, "trials", fit.id)
    finish(store, scenario)
    removal.delete_job(store, "trials", fit.id)
    removal.delete_dataset(store, "trials", plan.id)


def test_blobs_that_a_crash_left_are_removed_once_no_writer_can_be_left(store, store_with, new_job):
    recent = leases.claim(store, new_job().id, "w")
    old = leases.claim(store_with(job_timeout_seconds=-3601), new_job().id, "w")
    for job in (recent, old):
        outputs.write(store, job, {}, {}, {"half": b"a result"})
    trash.empty(store)
    assert store.blobs.paths() == [f"{recent.folder}/half"]


def test_nothing_expires_unless_retention_is_set(store, store_with, new_dataset, new_job):
    needed, unneeded = new_dataset(), new_dataset()
    waiting = new_job(dataset_ids=[needed.id])
    finish(store, new_job(dataset_ids=[unneeded.id]))
    removal.apply_retention(store)
    removal.apply_retention(store_with(retention_days=1))
    assert len(store.blobs.paths()) == 3

    removal.apply_retention(store_with(retention_days=-1))
    assert [job.id for job in jobs.page(store, "trials", 9, None)[0]] == [waiting.id]
    assert store.blobs.paths() == [f"datasets/{needed.id}/table.parquet"]
