from concurrent.futures import ThreadPoolExecutor

import pytest

from mixwell.schemas.jobs import JobError
from mixwell.store import jobs, leases, outputs, removal, trash
from mixwell.store.errors import InUseError, QueueFullError


@pytest.fixture
def new_parent(store):
    def create(count, owner="trials", store=store):
        children = [jobs.NewJob(owner, "fit", "long", {}, {}, name=str(n)) for n in range(count)]
        return jobs.create(store, jobs.NewJob(owner, "batch", "quick", {}, {}, children=children))[
            0
        ]

    return create


def test_a_parent_holds_no_slot_and_runs_once_after_its_last_child(store, new_parent):
    parent = new_parent(12)
    assert leases.claim_next(store, "quick", "w") is None

    def work(_):
        child = leases.claim_next(store, "long", "w")
        if child.place % 2:
            return leases.succeed(store, child, [])
        return leases.fail(store, child, JobError(code="work_failed", message="No."))

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(11)))
    waiting = jobs.get(store, "trials", parent.id)
    assert (waiting.state, waiting.phase) == ("running", "fitting: 11 of 12 have ended")
    assert leases.expire(store) == []
    assert leases.claim_next(store, "quick", "w") is None
    work(None)
    assert leases.claim_next(store, "quick", "w").started_at == waiting.started_at
    assert leases.claim_next(store, "quick", "w") is None


def test_owners_take_turns_and_a_lone_job_goes_before_children(store, new_parent, new_job):
    new_parent(20)
    leases.claim_next(store, "long", "w")
    new_parent(2, owner="brand")
    new_job(name="mine")
    claimed = [leases.claim_next(store, "long", "w") for _ in range(5)]
    assert [f"{own.owner} {own.name}" for own in claimed] == [
        "brand 0", "trials mine", "brand 1", "trials 1", "trials 2",
    ]  # fmt: skip


def test_children_follow_a_cancel_and_a_delete(store, new_parent, new_job):
    parent = new_parent(3)
    done, running = (leases.claim_next(store, "long", "w") for _ in range(2))
    leases.succeed(store, done, outputs.write(store, done, {}, {}, {"model.npz": b"model"}))
    jobs.cancel(store, "trials", parent.id)
    states = [own.state for own in jobs.children(store, "trials", parent.id)]
    assert states == ["succeeded", "cancelled", "cancelled"]
    assert not leases.is_held(store, running)
    assert leases.claim_next(store, "quick", "w") is None

    scenario = new_job(kind="scenario", job_ids=[done.id])
    with pytest.raises(InUseError, match=scenario.id):
        removal.delete_job(store, "trials", parent.id)
    jobs.cancel(store, "trials", scenario.id)
    removal.delete_job(store, "trials", parent.id)
    trash.empty(store)
    assert (jobs.children(store, "trials", parent.id), store.blobs.paths()) == ([], [])


def test_a_parent_counts_as_one_queued_job_until_its_children_have_ended(store_with, new_parent):
    tight = store_with(max_queued_jobs=2)
    for _ in range(2):
        new_parent(5, store=tight)
        leases.claim_next(tight, "long", "w")
    with pytest.raises(QueueFullError):
        new_parent(5, store=tight)
