import json

import pytest
from typer.testing import CliRunner

from mixwell import Client
from mixwell.cli import app


def test_a_dataset_is_labelled_found_renamed_and_deleted(stack):
    client = Client(stack)
    dataset = client.upload(b"a\n1\n", "Week 7", labels={"catalogue": "x=1"})
    assert list(client.datasets(labels={"catalogue": "x=1"})) == [dataset]
    renamed = client.rename(dataset, labels={"more": ""})
    assert (renamed.name, renamed.labels) == ("Week 7", {"catalogue": "x=1", "more": ""})
    for dry_run in (True, False):
        done = client.delete_datasets(labels={"catalogue": None}, dry_run=dry_run)
        assert done.deleted == [dataset.id]
    assert list(client.datasets(labels={"catalogue": None})) == []


def test_a_name_belongs_to_the_job_and_not_to_its_result(api, stack, fit_id):
    run = Client(stack).scenario(fit_id, name="No visits", labels={"draft": "1"}, scale={"cra": 0})
    assert (run.summary.request.name, run.job.name) == (None, "No visits")

    def command(*words):
        return CliRunner().invoke(app, [*words, "--url", stack], catch_exceptions=False).stdout

    command("rename", "No visits", "--name", "<b>Dark", "--label", "draft=", "final=007")
    assert "final=007" in command("jobs", "--label", "final")
    assert "&lt;b&gt;Dark" in api.get(f"/v1/jobs/{run.id}/report").text
    assert json.loads(command("jobs", "--name", "<b>dark", "--delete", "--json"))["deleted"] == [
        run.id
    ]


@pytest.mark.parametrize("query", ["", "dry_run=false", "name=", "label=", "lable=a", "limit=1"])
def test_a_bulk_delete_needs_a_real_filter(api, query):
    for route in ("jobs", "datasets"):
        assert api.delete(f"/v1/{route}?{query}").status_code == 422
