"""The service's routes, as methods."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from mixwell.client.catalogue import Catalogue
from mixwell.client.connection import Connection, path_of
from mixwell.client.datasets import Datasets, Fields, id_of, new_key
from mixwell.client.errors import JobFailedError, RefusedError
from mixwell.client.runs import File, Fit, Run
from mixwell.kinds import KINDS, load
from mixwell.schemas.allocations import AllocationSummary
from mixwell.schemas.audits import AuditSummary
from mixwell.schemas.base import Schema
from mixwell.schemas.batches import BatchRequest, BatchSummary
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.breakdowns import BreakdownSummary
from mixwell.schemas.columns import Columns
from mixwell.schemas.comparisons import ComparisonSummary
from mixwell.schemas.experiments import ExperimentSummary
from mixwell.schemas.fits import FitCheck
from mixwell.schemas.forest import ForestModel
from mixwell.schemas.jobs import Dataset, Job
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import FitSummary
from mixwell.schemas.scenarios import ScenarioSummary
from mixwell.schemas.simulations import SimulationSummary
lazy from mixwell.stack import local_stack

Model = BayesModel | ForestModel | Fields | str

DEFAULT_URL = "http://127.0.0.1:8000"
LOG_FILE = "mixwell.log"


class Client(Catalogue, Datasets):
    """A Mixwell service. `url` and `api_key` default to MIXWELL_URL and MIXWELL_API_KEY.

    A method that submits a job returns as soon as the service has accepted it. Its keywords are
    the fields of the request, and `key` is an idempotency key of your own.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        progress: bool | None = None,
        timeout: float = 300,
        retries: int = 6,
    ) -> None:
        url = url or os.environ.get("MIXWELL_URL") or DEFAULT_URL
        api_key = api_key or os.environ.get("MIXWELL_API_KEY")
        self._connection = Connection(url, api_key, timeout, retries)
        self._progress = progress
        self.url = self._connection.url

    @classmethod
    @contextmanager
    def local(cls, data_dir: File = "mixwell-data", **options: Any) -> Iterator[Self]:
        """A client of a private service that runs until the block ends. Results stay in
        `data_dir`, where `mixwell serve` finds them too."""
        folder, key = Path(data_dir).expanduser(), secrets.token_hex(24)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings = {
            "MIXWELL_LOG_LEVEL": "warning",
            "MIXWELL_GRACE_SECONDS": "0",
            **os.environ,
            # `local` also owns what a service without keys makes.
            "MIXWELL_API_KEYS": f"local:{key}",
        }
        with (
            (folder / LOG_FILE).open("a") as log,
            local_stack(folder, environment=settings, log=log) as url,
            cls(url, key, **options) as client,
        ):
            yield client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def simulate(
        self, simulator: str = "sites", *, key: str | None = None, **fields: Any
    ) -> Run[SimulationSummary]:
        return self.submit("simulation", {"simulator": simulator, **fields}, key)

    def check(
        self,
        dataset: Dataset | str,
        columns: Columns | Fields,
        model: Model = "bayes",
        **fields: Any,
    ) -> FitCheck:
        """The request that `fit` would run, with every default resolved, and its warnings."""
        request = _fit_request(dataset, columns, model, fields)
        response = self._connection.send("POST", path_of("fits", "check"), body=request)
        return self._connection.parse(FitCheck, response.content)

    def fit(
        self,
        dataset: Dataset | str,
        columns: Columns | Fields,
        model: Model = "bayes",
        *,
        key: str | None = None,
        **fields: Any,
    ) -> Fit:
        """`model` is a family's settings, or just its name."""
        return self._fit(self._submit(["fits"], _fit_request(dataset, columns, model, fields), key))

    def refit(self, fit: Fit | str, trial: int, *, key: str | None = None) -> Fit:
        """Fit one trial of a forest search, such as another point of its Pareto front."""
        return self._fit(
            self._submit(["jobs", id_of(fit), "trials", str(trial), "refit"], None, key)
        )

    def batch(
        self,
        dataset: Dataset | str,
        split_by: str,
        columns: Columns | Fields,
        model: Model = "bayes",
        *,
        key: str | None = None,
        **fields: Any,
    ) -> Run[BatchSummary]:
        """A fit for each value of `split_by`. Keywords that are not the batch's are the fit's."""
        own = {name: fields.pop(name) for name in BatchRequest.model_fields if name in fields}
        fit = _fit_request(dataset, columns, model, fields)
        return self.submit("batch", {"split_by": split_by, "fit": fit, **own}, key)

    def refresh(
        self,
        earlier: Run[Any] | str,
        dataset: Dataset | str,
        *,
        key: str | None = None,
        **fields: Any,
    ) -> Run[Any]:
        """A fit or a batch again, with its settings, on newer data."""
        job = (self.job(earlier) if isinstance(earlier, str) else earlier).wait().job
        request = {"refresh_of": job.id, "dataset_id": id_of(dataset), **fields}
        return self.submit("batch" if job.kind == "batch" else "fit", request, key)

    def rerun(
        self,
        batch: Run[Any] | str,
        dataset: Dataset | str | None = None,
        *,
        key: str | None = None,
        **fields: Any,
    ) -> Run[BatchSummary]:
        """A batch that keeps this one's fits, and runs the splits that have none."""
        if isinstance(batch, Run):
            with suppress(JobFailedError):
                batch.wait()
        request = {
            "rerun_of": getattr(batch, "id", batch),
            "dataset_id": dataset and id_of(dataset),
        }
        return self.submit("batch", request | fields, key)

    def scenario(
        self,
        fit: Fit | str,
        plan: Any = None,
        *,
        key: str | None = None,
        **fields: Any,
    ) -> Run[ScenarioSummary]:
        """`plan` is future rows: a dataset, or anything to upload.

        Without it, this is about the fit's own."""
        return self.submit("scenario", self._question(fit, plan, key) | fields, key)

    def allocate(
        self,
        fit: Fit | str,
        plan: Any = None,
        *,
        key: str | None = None,
        **fields: Any,
    ) -> Run[AllocationSummary]:
        return self.submit("allocation", self._question(fit, plan, key) | fields, key)

    def breakdown(
        self, fit: Fit | str, *, key: str | None = None, **fields: Any
    ) -> Run[BreakdownSummary]:
        return self.submit("breakdown", self._question(fit, None, key) | fields, key)

    def audit(self, fit: Fit | str, *, key: str | None = None, **fields: Any) -> Run[AuditSummary]:
        """Refits that grade each channel as `measured`, `fragile` or `assumed`."""
        return self.submit("audit", self._question(fit, None, key) | fields, key)

    def experiments(
        self, fit: Fit | str, *, key: str | None = None, **fields: Any
    ) -> Run[ExperimentSummary]:
        """Lift tests that could be run next, best first."""
        return self.submit("experiment", self._question(fit, None, key) | fields, key)

    def compare(
        self, fits: Iterable[Fit | str], *, key: str | None = None, **fields: Any
    ) -> Run[ComparisonSummary]:
        return self.submit("comparison", {"fit_ids": [id_of(fit) for fit in fits], **fields}, key)

    def submit(self, kind: str, request: Schema | Fields, key: str | None = None) -> Run[Any]:
        """A job of any kind, from its whole request."""
        if isinstance(request, Schema):
            request = request.model_dump(exclude_unset=True)
        return self._any_run(self._submit([KINDS[kind].route], request, key))

    def job(self, job_id: str) -> Run[Any]:
        return self._any_run(self._connection.read(Job, path_of("jobs", job_id)))

    def get_fit(self, job_id: str) -> Fit:
        if not isinstance(run := self.job(job_id), Fit):
            message = f"Job {job_id} is of the kind `{run.job.kind}`, not a fit."
            raise RefusedError([Problem(code="not_a_fit", message=message)])
        return run

    def _submit(self, route: list[str], request: Fields | None, key: str | None) -> Job:
        """With a key, a submission whose answer was lost can be repeated without a second job."""
        response = self._connection.send(
            "POST", path_of(*route), body=request, key=key or new_key()
        )
        return self._connection.parse(Job, response.content)

    def _question(self, fit: Fit | str, plan: Any, key: str | None) -> dict[str, Any]:
        """A plan that is not yet a dataset is uploaded, under the same key as its job."""
        if plan is None:
            return {"fit_id": id_of(fit)}
        fit_id = id_of(fit)
        dataset = plan if isinstance(plan, Dataset | str) else self.upload(plan, key=key)
        return {"fit_id": fit_id, "dataset_id": id_of(dataset)}

    def _fit(self, job: Job) -> Fit:
        return Fit(self._connection, job, FitSummary, self._progress)

    def _any_run(self, job: Job) -> Run[Any]:
        if job.kind == "fit":
            return self._fit(job)
        return Run(self._connection, job, load(KINDS[job.kind].summary), self._progress)


def _fit_request(
    dataset: Dataset | str, columns: Columns | Fields, model: Model, fields: Fields
) -> Fields:
    settings = {"family": model} if isinstance(model, str) else model
    return {"dataset_id": id_of(dataset), "columns": columns, "model": settings, **fields}
