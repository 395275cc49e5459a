"""Routes for a job's report and its charts."""

import json
import pathlib
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import HTMLResponse

from mixwell.api.context import Caller, JobId
from mixwell.api.downloads import download
from mixwell.api.errors import responses
from mixwell.ingest.findings import listed
from mixwell.report import vega
from mixwell.report.drawing import draw
from mixwell.report.kinds import report_of
from mixwell.report.page import POLICY, page
from mixwell.schemas.charts import ChartFormat, ChartLink, Charts
from mixwell.store.errors import NotFoundError
from mixwell.store.holdings import Holdings

router = APIRouter(prefix="/jobs/{job_id}", tags=["reports"], responses=responses(404, 409))

_HEADERS = {"Content-Security-Policy": POLICY}
_MEDIA_TYPES = {"json": "application/json", "svg": "image/svg+xml", "png": "image/png"}
_CHART: dict[int | str, dict[str, Any]] = {
    200: {"description": "The chart.", "content": {kind: {} for kind in _MEDIA_TYPES.values()}}
}


@router.get("/report", response_class=HTMLResponse, response_description="The report.")
async def get_report(caller: Caller, job_id: JobId) -> Response:
    """One HTML file that works offline and prints, for any job but a simulation.

    It opens with the health verdict and the findings in plain words.
    """
    return await download(caller, "text/html", _HEADERS, _write_report, job_id)


@router.get("/charts")
async def list_charts(caller: Caller, job_id: JobId) -> Charts:
    """The charts of this job's report, each of which can be fetched alone."""
    return await caller.compute(_charts, job_id)


@router.get("/charts/{name}", response_class=Response, responses=_CHART)
async def get_chart(
    caller: Caller,
    job_id: JobId,
    name: Annotated[str, Path(description="One of the job's charts.", examples=["fitted"])],
    format: Annotated[
        ChartFormat, Query(description="`json` is a Vega-Lite specification, with its data.")
    ] = "json",
) -> Response:
    """One chart, as a Vega-Lite specification, SVG or PNG."""
    return await download(
        caller, _MEDIA_TYPES[format], _HEADERS, _write_chart, job_id, name, format
    )


def _write_report(holdings: Holdings, path: pathlib.Path, job_id: str) -> None:
    path.write_bytes(page(report_of(holdings.result(job_id))).encode())


def _charts(holdings: Holdings, job_id: str) -> Charts:
    path = f"/v1/jobs/{job_id}/charts"
    return Charts(
        charts=[
            ChartLink(name=one.name, title=vega.plain(one.title), url=f"{path}/{one.name}")
            for one in report_of(holdings.result(job_id)).figures
        ]
    )


def _write_chart(
    holdings: Holdings, path: pathlib.Path, job_id: str, name: str, format: ChartFormat
) -> None:
    result = holdings.result(job_id)
    figures = {figure.name: figure for figure in report_of(result).figures}
    if name not in figures:
        others = listed(figures, len(figures))
        raise NotFoundError(f"This {result.job.kind} has no such chart. It has {others}.")
    spec = vega.themed(figures[name], titled=True)
    path.write_bytes(
        json.dumps(spec).encode() if format == "json" else draw([spec], vega.VERSION, format)[0]
    )
