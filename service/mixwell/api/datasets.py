"""Routes for datasets."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from mixwell.api.context import Caller, DatasetId, Key
from mixwell.api.downloads import TABLE, TableFormat, table_response
from mixwell.api.errors import responses
from mixwell.api.uploads import Upload, new_dataset, read_upload, spool
from mixwell.panel.combining.exports import Stored
from mixwell.panel.combining.joining import combine
from mixwell.panel.events import build_panel
from mixwell.schemas.datasets import CombineRequest, PanelRequest
from mixwell.schemas.jobs import Dataset
from mixwell.store import datasets, removal
from mixwell.store.holdings import Holdings
from mixwell.store.records import DatasetRecord

uploads = APIRouter(prefix="/datasets", tags=["datasets"])
"""Apart, because its bodies may be far larger than any other's."""
router = APIRouter(prefix="/datasets", tags=["datasets"])

_EXAMPLE = "week,visits,screens\n" + "".join(
    f"{week},{week % 3},{(week * 7) % 5 + week % 3}\n" for week in range(1, 41)
)
_PANEL = {
    "sites": {"dataset_id": "SITES_ID", "site": "site", "opened": "opened", "closed": "closed"},
    "events": [{"dataset_id": "LOG_ID", "site": "site", "date": "date", "name": "screens"}],
    "period": "week",
}
_COMBINE = {
    "period": "week",
    "sources": [
        {"dataset_id": "ADS_ID", "time": "date", "names_from": "channel", "values": ["cost"]},
        {"dataset_id": "SALES_ID", "time": "week"},
    ],
}
_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "description": "The file, as the multipart field `file` or as the whole body.",
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        "text/csv": {"schema": {"type": "string"}, "example": _EXAMPLE},
        "application/octet-stream": {"schema": _FILE},
    },
}


async def _created(
    caller: Caller, response: Response, dataset: datasets.NewDataset | DatasetRecord
) -> Dataset:
    if isinstance(dataset, datasets.NewDataset):
        dataset = await run_in_threadpool(datasets.create, caller.store, caller.owner, dataset)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset.shown()


@uploads.post(
    "", status_code=201, responses=responses(400, 413), openapi_extra={"requestBody": _BODY}
)
async def upload_dataset(
    caller: Caller,
    request: Request,
    response: Response,
    options: Annotated[Upload, Query()],
    idempotency_key: Key = None,
) -> Dataset:
    """Store a table: CSV, TSV, Excel, Parquet or JSON rows, gzipped or not.

    The answer says how each column was understood. The options are needed only where the file
    is ambiguous, and the error then names the one to set.
    """
    caller.step_aside()
    async with caller.service.uploads.taken(caller.owner):
        with caller.scratch_file() as received, caller.scratch_file() as target:
            body = await spool(request, received)
            made = await caller.compute(read_upload, body, options, idempotency_key, target)
            return await _created(caller, response, made)


@router.post(
    "/panel",
    status_code=201,
    responses=responses(400, 404, 413),
    openapi_extra={"requestBody": {"content": {"application/json": {"example": _PANEL}}}},
)
async def build_dataset_panel(
    caller: Caller, request: PanelRequest, response: Response, idempotency_key: Key = None
) -> Dataset:
    """Turn event logs and a list of sites into a dataset with a row per site and open period.

    Periods without events get zeros. The `notes` name the events outside their site's dates.
    """
    return await _derive(caller, request, response, idempotency_key)


@router.post(
    "/combine",
    status_code=201,
    responses=responses(400, 404, 413),
    openapi_extra={"requestBody": {"content": {"application/json": {"example": _COMBINE}}}},
)
async def combine_datasets(
    caller: Caller, request: CombineRequest, response: Response, idempotency_key: Key = None
) -> Dataset:
    """Pivot exports, roll them up to one period, and join them into a dataset to fit.

    It has the whole periods that every source covers. The `notes` say what was left out.
    """
    return await _derive(caller, request, response, idempotency_key)


async def _derive(
    caller: Caller, request: PanelRequest | CombineRequest, response: Response, key: str | None
) -> Dataset:
    with caller.scratch_file() as target:
        made = await caller.compute(_derived, request, key, target)
        return await _created(caller, response, made)


def _derived(
    holdings: Holdings, request: PanelRequest | CombineRequest, key: str | None, target: Path
) -> datasets.NewDataset | DatasetRecord:
    digest = hashlib.sha256(request.model_dump_json(exclude_defaults=True).encode())
    claim = datasets.Claim(key, digest.hexdigest()) if key else None
    if earlier := datasets.with_key(holdings.store, holdings.owner, claim):
        return earlier
    limits = holdings.store.settings.limits
    if isinstance(request, PanelRequest):
        made = build_panel(request, holdings.table, limits)
    else:
        made = combine(request, partial(_stored, holdings), limits)
    return new_dataset(request.name, request.labels, *made, claim, target)


def _stored(holdings: Holdings, dataset_id: str) -> Stored:
    dataset = datasets.get(holdings.store, holdings.owner, dataset_id)
    return Stored(dataset.name, datasets.table(holdings.store, dataset), dataset.shown())


@router.get("/{dataset_id}", responses=responses(404))
def get_dataset(caller: Caller, dataset_id: DatasetId) -> Dataset:
    """Each column's type, range and missing cells, and anything that was interpreted."""
    return datasets.get(caller.store, caller.owner, dataset_id).shown()


@router.get("/{dataset_id}/data", response_class=Response, responses=TABLE | responses(404))
async def get_dataset_data(
    caller: Caller, dataset_id: DatasetId, format: TableFormat = "json"
) -> Response:
    """The table as it was understood."""
    load = partial(Holdings.table, dataset_id=dataset_id)
    return await table_response(caller, load, dataset_id, format)


@router.delete("/{dataset_id}", status_code=204, responses=responses(404, 409))
def delete_dataset(caller: Caller, dataset_id: DatasetId) -> None:
    """Remove the dataset, unless an unfinished job or a finished fit needs it."""
    removal.delete_dataset(caller.store, caller.owner, dataset_id)
