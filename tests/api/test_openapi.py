import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.openapi import examples, operations, real_ids
from tests.support.requests import SMALL, brief_fit

CLIENTS_RELY_ON = {
    "upload_dataset", "list_datasets", "get_dataset", "get_dataset_data", "delete_dataset",
    "check_fit", "submit_fit", "submit_simulation",
    "list_jobs", "get_job", "watch_job", "get_job_log", "cancel_job", "delete_job",
    "get_summary", "get_shares", "get_curves", "get_draws", "list_tables", "get_table",
    "healthz", "readyz", "metrics",
}  # fmt: skip


def test_operation_ids_are_unique_and_stable(api):
    ids = [operation["operationId"] for _, _, operation in operations(api)]
    assert len(ids) == len(set(ids))
    assert set(ids) >= CLIENTS_RELY_ON


def test_every_route_is_described_with_its_errors_and_every_body_has_an_example(api):
    for _, path, operation in operations(api):
        assert operation.get("description"), path
        assert [p["name"] for p in operation.get("parameters", []) if "description" not in p] == []
        if path.startswith("/v1/"):
            for status in ("401", "422", "503", *["404"] * ("{" in path)):
                assert "application/problem+json" in operation["responses"][status]["content"]
        if body := operation.get("requestBody"):
            assert any("example" in form or "examples" in form for form in body["content"].values())


def test_every_example_works_when_pasted(api):
    ids = real_ids(api)
    for method, path, operation in operations(api):
        for body in examples(operation, ids):
            url = path.replace("{job_id}", ids["FIT_ID"]).replace("{dataset_id}", ids["LOG_ID"])
            response = api.request(
                method,
                url,
                json=body,
                params={"wait": 600} if "202" in operation["responses"] else {},
            )
            assert response.is_success, (path, response.text)
            assert response.json().get("state", "succeeded") == "succeeded", (path, response.text)
        if csv := operation.get("requestBody", {}).get("content", {}).get("text/csv"):
            assert api.post(path, content=csv["example"]).status_code == 201


@pytest.mark.parametrize("most", [8, pytest.param(150, marks=pytest.mark.slow)])
def test_schemathesis_finds_no_server_error_and_no_schema_mismatch(shared, tmp_path, most):
    worker, api = shared.start_worker(), shared.trials
    simulation = api.simulate(**SMALL)
    fit_id = api.run("fits", brief_fit(simulation))
    worker.terminate()  # Generated fits could run for hours, so they stay queued.
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,"
        "response_headers_conformance,response_schema_conformance,ignored_auth"
    )
    command = [Path(sys.executable).with_name("schemathesis"), "--config-file", "config.toml"]
    command += ["run", f"{api.base_url}/openapi.json", "--checks", checks, "--seed", "1"]
    command += [
        "--max-examples",
        str(most),
        "--header",
        f"Authorization: {api.headers['Authorization']}",
    ]
    command += ["--exclude-path", "/readyz"]  # Its 503 is right while there is no worker.
    command += ["--exclude-path", "/v1/events"]  # It never ends.
    real = f'"path.job_id" = "{fit_id}"\n"path.dataset_id" = "{simulation["dataset_id"]}"\n'
    for ids, options in (
        (real, ["--include-method", "GET", "--phases", "coverage,fuzzing"]),
        # An event stream of a job that stays queued would never end.
        ("", ["--exclude-operation-id", "watch_job", "--phases", "examples,fuzzing,stateful"]),
    ):
        (tmp_path / "config.toml").write_text(f'[parameters]\n"query.wait" = 0\n{ids}')
        run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout[-6000:] + run.stderr


def test_generated_clients_need_no_defaults_and_know_a_jobs_request(api):
    schemas = api.read("/openapi.json")["components"]["schemas"]
    seed = schemas["FitRequest"]["properties"]["seed"]
    assert "default" not in seed
    assert seed["description"].endswith("By default `1`.")
    forms = [form.get("$ref", "") for form in schemas["Job"]["properties"]["request"]["anyOf"]]
    assert {"FitRequest", "ScenarioRequest"} <= {form.rpartition("/")[2] for form in forms}
