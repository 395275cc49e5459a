import pytest


class Fit:
    def __init__(self, api, job_id):
        self.api, self.id, self.summary = api, job_id, api.result(job_id)
        self.channels = {channel["channel"]: channel for channel in self.summary["channels"]}
        self.checks = {check["name"]: check for check in self.summary["health"]["checks"]}
        self.parameters = {(row["name"], row["term"]): row for row in self.summary["parameters"]}

    def parameter(self, name, term=None):
        return self.parameters[name, term]

    def result(self, document):
        return self.api.result(self.id, document)

    def table(self, name):
        return self.api.table(self.id, name)

    def converged(self):
        return all(self.checks[name]["verdict"] == "pass" for name in ("r_hat", "ess"))


@pytest.fixture(scope="session")
def fit(api):
    """Fits a frame, a file or a dataset id over HTTP."""

    def run(data, columns, request=None, **model):
        body = {
            "dataset_id": data if isinstance(data, str) else api.upload(data),
            "columns": columns if isinstance(columns, dict) else columns.model_dump(),
            "model": {"family": "bayes", **model},
        }
        return Fit(api, api.run("fits", body | (request or {})))

    return run
