"""A plain HTTP client, with the few steps that most tests take."""

import io
from pathlib import Path

import httpx
import polars as pl


class Api(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=660, trust_env=False)

    def upload(self, data, **options):
        """The id of a new dataset made from a frame, a path, text or bytes."""
        if isinstance(data, pl.DataFrame):
            data = data.write_csv()
        elif isinstance(data, Path):
            data = data.read_bytes()
        response = self.post("/v1/datasets", content=data, params=options)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def submit(self, route, request, **params):
        """The job that `POST /v1/{route}` answers with."""
        response = self.post(f"/v1/{route}", json=request, params=params)
        assert response.status_code == 202, response.text
        return response.json()

    def job(self, job_id, wait=0):
        return self.read(f"/v1/jobs/{job_id}", wait=wait)

    def run(self, route, request):
        """The id of a job that has succeeded."""
        job = self.submit(route, request, wait=600)
        assert job["state"] == "succeeded", job["error"] or job["state"]
        return job["id"]

    def simulate(self, **request):
        """A simulation's summary, with its `dataset_id`, `columns` and `truth`."""
        return self.result(self.run("simulations", request))

    def result(self, job_id, document="summary"):
        return self.read(f"/v1/jobs/{job_id}/{document}")

    def table(self, job_id, name):
        response = self.get(f"/v1/jobs/{job_id}/tables/{name}", params={"format": "parquet"})
        assert response.status_code == 200, response.text
        return pl.read_parquet(io.BytesIO(response.content))

    def read(self, path, **params):
        response = self.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()
