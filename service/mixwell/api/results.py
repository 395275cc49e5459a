"""Routes for what a job that has succeeded leaves behind."""

import pathlib
from functools import partial, reduce
from operator import or_
from typing import Annotated

import polars as pl
from fastapi import APIRouter, Depends, Path, Response

from mixwell.api.context import Caller, JobId
from mixwell.api.downloads import TABLE, TableFormat, attachment, download, table_response
from mixwell.api.errors import responses
from mixwell.kinds import KINDS, load
from mixwell.report.workbook.sheets import write_workbook
from mixwell.schemas.jobs import TableLink, Tables
from mixwell.schemas.results import Curves, Shares
from mixwell.store import outputs
from mixwell.store.errors import NotFoundError
from mixwell.store.holdings import Holdings

AnySummary = reduce(or_, (load(kind.summary) for kind in KINDS.values()))
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=responses(404, 409))


def _finished(caller: Caller, job_id: JobId) -> outputs.Outputs:
    return outputs.of(caller.store, caller.owner, job_id)


Finished = Annotated[outputs.Outputs, Depends(_finished)]
"""The outputs of the caller's job `job_id`, or a 404 or 409."""


def _document(result: Finished, name: str) -> Response:
    return Response(result.document(name), media_type="application/json")


@router.get("/summary", response_model=AnySummary)
def get_summary(result: Finished) -> Response:
    """The result of any kind of job. For a fit: its health, parameters and channels."""
    return _document(result, "summary")


@router.get("/shares", response_model=Shares)
def get_shares(result: Finished) -> Response:
    """Each channel's share of spend beside its share of effect, for a fit."""
    return _document(result, "shares")


@router.get("/curves", response_model=Curves)
def get_curves(result: Finished) -> Response:
    """Each channel's carryover and response curves, for a fit."""
    return _document(result, "curves")


@router.get(
    "/draws", response_class=Response, responses={200: {"content": {"application/x-netcdf": {}}}}
)
async def get_draws(caller: Caller, job_id: JobId) -> Response:
    """A Bayesian fit's posterior draws, as NetCDF for ArviZ or xarray.

    A fit that set `model.log_likelihood` also has each row's log likelihood, for LOO.
    """
    headers = attachment(f"draws-{job_id}.nc")
    return await download(caller, "application/x-netcdf", headers, _write_draws, job_id)


def _write_draws(holdings: Holdings, path: pathlib.Path, job_id: str) -> None:
    if not (result := holdings.result(job_id)).has("draws.nc"):
        raise NotFoundError("This job has no draws. Only a fit of the `bayes` family has them.")
    path.write_bytes(result.file("draws.nc"))


@router.get("/workbook", response_class=Response, responses={200: {"content": {_XLSX: {}}}})
async def get_workbook(caller: Caller, job_id: JobId) -> Response:
    """The findings, summary and tables of any kind of job, as an Excel workbook."""
    headers = attachment(f"workbook-{job_id}.xlsx")
    return await download(caller, _XLSX, headers, _write_workbook, job_id)


def _write_workbook(holdings: Holdings, path: pathlib.Path, job_id: str) -> None:
    write_workbook(holdings.result(job_id), path)


@router.get("/tables")
def list_tables(result: Finished) -> Tables:
    """The tables that this job has."""
    path = f"/v1/jobs/{result.job.id}/tables"
    return Tables(
        tables=[TableLink(name=name, url=f"{path}/{name}") for name in result.table_names]
    )


@router.get("/tables/{name}", response_class=Response, responses=TABLE)
async def get_table(
    caller: Caller,
    job_id: JobId,
    name: Annotated[str, Path(description="One of the job's tables.", examples=["fitted"])],
    format: TableFormat = "json",
) -> Response:
    """A tidy table, such as the fitted values or the contributions by period and group."""
    return await table_response(caller, partial(_table, job_id, name), name, format)


def _table(job_id: str, name: str, holdings: Holdings) -> pl.DataFrame:
    return holdings.result(job_id).table(name)
