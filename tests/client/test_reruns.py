"""A program that is run again, perhaps against a newer service."""

import json

import polars as pl
import pytest

import mixwell
from mixwell.schemas.results import FitSummary
from tests.support.requests import SMALL, brief_fit


@pytest.fixture(scope="module")
def client(stack):
    with mixwell.Client(stack) as client:
        yield client


@pytest.fixture(scope="module")
def fit(client, api):
    return client.submit("fit", brief_fit(api.simulate(**SMALL))).wait()


def test_a_rerun_that_uploads_its_file_again_finds_its_job(client, fit):
    request = fit.summary.request
    content = client.export(request.dataset_id)

    def program():
        dataset = client.upload(content, key="rerun")
        return client.fit(dataset, request.columns, request.model, key="rerun").wait().id

    assert program() == program()


def test_a_frame_is_uploaded_as_a_plan_once_for_its_key(client, fit):
    past = client.data(fit.summary.request.dataset_id)
    last = past.filter(pl.col("week") == pl.col("week").max().over("site"))
    plan = last.with_columns(pl.col("week") + 1)
    first, second = (client.scenario(fit, plan, key="plan") for _ in range(2))
    assert first.id == second.id
    assert first.table("rows").height == SMALL["sites"]


def test_fields_that_a_newer_service_adds_at_any_depth_are_ignored(client, fit):
    newer = json.loads(fit.fetch("summary"))
    model, channel = newer["request"]["model"], newer["request"]["columns"]["channels"][0]
    for part in (newer, newer["channels"][0]["contribution"], model, channel):
        part["added_later"] = 1
    assert client._connection.parse(FitSummary, json.dumps(newer)) == fit.summary
