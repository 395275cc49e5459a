"""A job as the client holds it: something to wait for, and then to read."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

lazy import polars as pl

from mixwell.client.connection import Connection, path_of
from mixwell.client.errors import JobFailedError
from mixwell.client.progress import progress_bar
from mixwell.parquet import from_parquet
from mixwell.schemas.charts import Charts
from mixwell.schemas.jobs import Job, JobLog, LogEntry, Tables
from mixwell.schemas.results import Curves, FitSummary, Shares, Summary

File = str | PathLike[str]


class Run[Result: Summary]:
    """Reading any result first waits for the job, and raises `JobFailedError` if it has none."""

    def __init__(
        self, connection: Connection, job: Job, schema: type[Result], progress: bool | None
    ) -> None:
        self._connection, self._schema, self._progress = connection, schema, progress
        self.id = job.id
        self.job = job
        """As it was last seen."""

    def __repr__(self) -> str:
        return f"<{self.job.kind} {self.id}: {self.job.state}>"

    def refresh(self) -> Job:
        self.job = self._connection.read(Job, self._path())
        return self.job

    def watch(self) -> Iterator[Job]:
        """The job at each change until it has ended, across restarts of the service."""
        silent = 0
        while True:
            silent += 1
            with closing(self._connection.events(self._path("events"))) as events:
                for event in events:
                    self.job, silent = self._connection.parse(Job, event), 0
                    yield self.job
            if self.job.has_ended:
                return
            if silent > self._connection.retries:
                raise self._connection.unreachable("it sends no events")
            time.sleep(0.25)

    def wait(self, timeout: float | None = None) -> Self:
        """After `timeout` seconds this raises `TimeoutError`, and the job runs on."""
        if not self.job.has_ended:
            with progress_bar(self._progress) as show:
                for job in self.watch() if timeout is None else self._polled(timeout):
                    show(job)
        if self.job.state != "succeeded":
            raise JobFailedError(self.job)
        return self

    def cancel(self) -> Job:
        response = self._connection.send("POST", self._path("cancel"))
        self.job = self._connection.parse(Job, response.content)
        return self.job

    def delete(self) -> None:
        """Remove the job and its results from the service."""
        self._connection.send("DELETE", self._path())

    def log(self) -> list[LogEntry]:
        return self._connection.read(JobLog, self._path("log")).entries

    @cached_property
    def summary(self) -> Result:
        return self._connection.parse(self._schema, self.fetch("summary"))

    @property
    def table_names(self) -> list[str]:
        return [table.name for table in self._connection.parse(Tables, self.fetch("tables")).tables]

    def table(self, name: str) -> pl.DataFrame:
        return from_parquet(self.fetch("tables", name, format="parquet"))

    @property
    def chart_names(self) -> list[str]:
        return [chart.name for chart in self._connection.parse(Charts, self.fetch("charts")).charts]

    def chart(self, name: str) -> dict[str, Any]:
        """Its Vega-Lite specification, data included."""
        return self._connection.parse(dict[str, Any], self.fetch("charts", name))

    def save_chart(self, name: str, path: File) -> Path:
        """As the file's ending says: `.svg`, `.png` or `.json`."""
        return _saved(path, self.fetch("charts", name, format=Path(path).suffix[1:].lower()))

    def save_report(self, path: File = "report.html") -> Path:
        return _saved(path, self.fetch("report"))

    def save_workbook(self, path: File = "workbook.xlsx") -> Path:
        return _saved(path, self.fetch("workbook"))

    def fetch(self, *route: str, **query: Any) -> bytes:
        """The body of `GET /v1/jobs/{id}/{route}`."""
        return self.wait()._connection.send("GET", self._path(*route), query=query).content

    def _path(self, *route: str) -> str:
        return path_of("jobs", self.id, *route)

    def _polled(self, timeout: float) -> Iterator[Job]:
        deadline = time.monotonic() + timeout
        while not self.job.has_ended:
            left = max(deadline - time.monotonic(), 0)
            self.job = self._connection.read(Job, self._path(), wait=round(min(left, 1), 3))
            yield self.job
            if not (left or self.job.has_ended):
                raise TimeoutError(f"Job {self.id} is still {self.job.state}.")


class Fit(Run[FitSummary]):
    @cached_property
    def shares(self) -> Shares:
        return self._connection.parse(Shares, self.fetch("shares"))

    @cached_property
    def curves(self) -> Curves:
        return self._connection.parse(Curves, self.fetch("curves"))

    def save_draws(self, path: File = "draws.nc") -> Path:
        """A Bayesian fit's posterior, as NetCDF for ArviZ or xarray."""
        return _saved(path, self.fetch("draws"))


def _saved(path: File, content: bytes) -> Path:
    file = Path(path).expanduser()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file
