"""Every test here runs on both kinds of database and both kinds of blob store."""

from dataclasses import replace

import polars as pl
import pytest

from mixwell.ingest.description import describe
from mixwell.parquet import to_parquet
from mixwell.settings import load_settings
from mixwell.store import datasets, jobs, open_store


@pytest.fixture(params=["sqlite and folder", "postgresql and s3"])
def variables(request, tmp_path, monkeypatch):
    variables = {"MIXWELL_DATA_DIR": str(tmp_path)}
    if request.param == "postgresql and s3":
        variables |= request.getfixturevalue("postgres").new_database()
        variables |= request.getfixturevalue("s3").new_prefix()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


@pytest.fixture
def store(variables):
    store = open_store(load_settings(variables))
    store.database.migrate()
    yield store
    store.database.engine.dispose()


@pytest.fixture
def store_with(store):
    """The same store under other settings."""
    return lambda **settings: replace(store, settings=store.settings.model_copy(update=settings))


@pytest.fixture
def new_dataset(store):
    table = pl.DataFrame({"week": [1, 2], "site": ["007", "é"]})
    new = datasets.NewDataset("visits", to_parquet(table), describe(table).model_dump(mode="json"))
    return lambda owner="trials": datasets.create(store, owner, new)


@pytest.fixture
def new_job(store):
    def create(owner="trials", kind="fit", request=None, store=store, **more):
        more.setdefault("kept_ids", more.get("dataset_ids", ()) if kind == "fit" else ())
        return jobs.create(store, jobs.NewJob(owner, kind, "long", request or {}, {}, **more))[0]

    return create
