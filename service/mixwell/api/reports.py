"""Routes for a job's report and its charts."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import HTMLResponse

from mixwell.api.context import Caller
from mixwell.api.errors import responses
from mixwell.api.results import Finished
from mixwell.data.findings import listed
from mixwell.report import vega
from mixwell.report.drawing import draw
from mixwell.report.kinds import report_of
from mixwell.report.page import POLICY, page
from mixwell.schemas.charts import ChartFormat, ChartLink, Charts
from mixwell.store.errors import NotFoundError

router = APIRouter(prefix="/jobs/{job_id}", tags=["reports"], responses=responses(404, 409))

_HEADERS = {"Content-Security-Policy": POLICY}
_MEDIA_TYPES = {"json": "application/json", "svg": "image/svg+xml", "png": "image/png"}
_CHART: dict[int | str, dict[str, Any]] = {
    200: {"description": "The chart.", "content": {kind: {} for kind in _MEDIA_TYPES.values()}}
}


@router.get("/report", response_class=HTMLResponse, response_description="The report.")
async def get_report(caller: Caller, result: Finished) -> Response:
    """One HTML file that works offline and prints, for any job but a simulation.

    It opens with the health verdict and the findings in plain words.
    """
    return HTMLResponse(await caller.compute(lambda: page(report_of(result))), headers=_HEADERS)


@router.get("/charts")
async def list_charts(caller: Caller, result: Finished) -> Charts:
    """The charts of this job's report, each of which can be fetched alone."""
    report, path = await caller.compute(lambda: report_of(result)), f"/v1/jobs/{result.job.id}"
    return Charts(
        charts=[
            ChartLink(name=one.name, title=vega.plain(one.title), url=f"{path}/charts/{one.name}")
            for one in report.figures
        ]
    )


@router.get("/charts/{name}", response_class=Response, responses=_CHART)
async def get_chart(
    caller: Caller,
    result: Finished,
    name: Annotated[str, Path(description="One of the job's charts.", examples=["fitted"])],
    format: Annotated[
        ChartFormat, Query(description="`json` is a Vega-Lite specification, with its data.")
    ] = "json",
) -> Response:
    """One chart, as a Vega-Lite specification, SVG or PNG."""

    def content() -> bytes:
        figures = {figure.name: figure for figure in report_of(result).figures}
        if name not in figures:
            others = listed(figures, len(figures))
            raise NotFoundError(f"This {result.job.kind} has no such chart. It has {others}.")
        spec = vega.themed(figures[name], titled=True)
        if format == "json":
            return json.dumps(spec).encode()
        return draw([spec], vega.VERSION, format)[0]

    body = await caller.compute(content)
    return Response(body, headers=_HEADERS, media_type=_MEDIA_TYPES[format])
