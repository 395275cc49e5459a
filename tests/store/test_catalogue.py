import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from mixwell.schemas.lists import Filter, JobFilter
from mixwell.schemas.names import Renaming
from mixwell.settings import Settings
from mixwell.store import catalogue, jobs, leases, open_store, outputs, removal, sweep, tables
from mixwell.store.errors import InUseError

ODD = "a\"b.c'%\\é"


def test_filters_take_users_text_as_text_and_all_must_hold(store, new_job, new_dataset):
    dataset = new_dataset()
    first = new_job(name="100% Wool", labels={ODD: "x=y", "team": "a"}, dataset_ids=[dataset.id])
    leases.succeed(store, leases.claim(store, first.id, "w"), [], verdict="review")
    second = new_job(name="1000 wool", labels={"team": "A"})
    new_job("brand", name="wool", labels={"team": "a"})
    soon = datetime.now(UTC) + timedelta(hours=1)
    for wanted, expected in (
        ({"name": "WOOL"}, [second, first]),
        ({"name": "0%"}, [first]),
        ({"label": ["team"]}, [second, first]),
        ({"label": ["team=a"]}, [first]),
        ({"label": ["team="]}, []),
        ({"label": [f"{ODD}=x=y", "team"]}, [first]),
        ({"label": [ODD, "team=A"]}, []),
        ({"verdict": "review"}, [first]),
        ({"dataset_id": dataset.id}, [first]),
        ({"created_after": soon}, []),
        ({"created_after": "2020-01-01", "created_before": soon}, [second, first]),
    ):
        found = jobs.page(store, "trials", 9, None, JobFilter(**wanted))[0]
        assert [own.id for own in found] == [own.id for own in expected], wanted


def test_renaming_changes_only_what_it_names(store, new_job):
    job = new_job(name="one", labels={"a": "1", "b": "2"})
    for change, expected in (
        ({"labels": {"a": None, "c": "3"}}, ("one", {"b": "2", "c": "3"})),
        ({"name": None}, (None, {"b": "2", "c": "3"})),
        ({"name": "two", "labels": None}, ("two", {})),
    ):
        row = catalogue.rename(store, tables.jobs, "trials", job.id, Renaming(**change))
        assert (row.name, row.labels) == expected


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_dry_run_says_what_a_bulk_delete_does(store, new_job, new_dataset, dry_run):
    old, dataset = {"labels": {"old": ""}}, new_dataset()
    needed, free = new_job(**old, dataset_ids=[dataset.id]), new_job(**old)
    user, outsider = new_job(**old, job_ids=[free.id]), new_job(job_ids=[needed.id])
    done = removal.delete_all(store, tables.jobs, "trials", JobFilter(label=["old"]), dry_run)
    assert (done.deleted, list(done.kept)) == ([user.id, free.id], [needed.id])
    assert outsider.id in done.kept[needed.id]
    assert len(jobs.page(store, "trials", 9, None)[0]) == (4 if dry_run else 2)
    done = removal.delete_all(store, tables.datasets, "trials", Filter(name="vis"), dry_run)
    assert (done.deleted, list(done.kept)) == ([], [dataset.id])


def test_released_fits_gain_their_verdicts_and_go_on_needing_their_data(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored/v1", tmp_path / "data")
    store = open_store(Settings(data_dir=folder))
    store.database.migrate()
    sweep._tidy(store)
    fits = jobs.page(store, "local", 9, None, JobFilter(kind="fit"))[0]
    stored = [json.loads(outputs.Outputs(store, fit).document("summary")) for fit in fits]
    assert [fit.verdict for fit in fits] == [own["health"]["verdict"] for own in stored] != []
    with pytest.raises(InUseError):
        removal.delete_dataset(store, "local", stored[0]["request"]["dataset_id"])
