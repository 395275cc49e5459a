"""Routes for datasets."""

import errno
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Annotated, BinaryIO, cast

import polars as pl
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.datastructures import UploadFile

from mixwell.api.context import Caller, Cursor, DatasetId, Limit
from mixwell.api.downloads import TABLE, TableFormat, table_response
from mixwell.api.errors import responses
from mixwell.data.events import build_panel
from mixwell.data.reading import read_table
from mixwell.schemas.datasets import Description, PanelRequest, UploadOptions
from mixwell.schemas.jobs import Dataset, Page
from mixwell.schemas.problems import invalid
from mixwell.store import datasets, removal
from mixwell.store.errors import UnavailableError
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


class Upload(UploadOptions):
    name: str | None = Field(None, min_length=1, max_length=200)
    """What to call the dataset. By default, the name of the file."""


def load_table(caller: Caller, dataset_id: str) -> pl.DataFrame:
    """The caller's dataset, or a 404."""
    return datasets.table(caller.store, datasets.get(caller.store, caller.owner, dataset_id))


def _present(dataset: DatasetRecord) -> Dataset:
    return Dataset(
        id=dataset.id,
        name=dataset.name,
        created_at=dataset.created_at,
        hash=dataset.hash,
        **dataset.description,
    )


async def _create(
    caller: Caller,
    response: Response,
    name: str | None,
    make: Callable[[], tuple[pl.DataFrame, Description]],
) -> Dataset:
    name = "".join(filter(str.isprintable, name or ""))[:200] or None
    dataset = await caller.compute(
        lambda: datasets.create(caller.store, caller.owner, name, *make())
    )
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return _present(dataset)


@uploads.post(
    "", status_code=201, responses=responses(400, 413), openapi_extra={"requestBody": _BODY}
)
async def upload_dataset(
    caller: Caller, request: Request, response: Response, options: Annotated[Upload, Query()]
) -> Dataset:
    """Store a table: CSV, TSV, Excel, Parquet or JSON rows, gzipped or not.

    The answer says how each column was understood. The options are needed only where the file
    is ambiguous, and the error then names the one to set.
    """
    limits = caller.store.settings.limits
    try:
        async with _received(request) as upload:
            return await _create(
                caller,
                response,
                options.name or upload.filename,
                lambda: read_table(upload.file.read(), options, limits),
            )
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UnavailableError(f"An upload could not be spooled: {error}") from error


@asynccontextmanager
async def _received(request: Request) -> AsyncIterator[UploadFile]:
    """The file, on disk if it is large, so that uploads that wait their turn hold no memory."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        with SpooledTemporaryFile(max_size=2**20) as spool:
            body = UploadFile(cast(BinaryIO, spool))
            async for chunk in request.stream():
                await body.write(chunk)
            await body.seek(0)
            yield body
        return
    async with request.form(max_files=1, max_fields=20) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            message = "Send the file as the multipart field `file`, as in `curl -F file=@data.csv`."
            raise invalid("missing", message, "file")
        if others := [name for name in form if name != "file"]:
            message = "The form takes only `file`. Give options in the URL, as in `?sheet=2`."
            raise invalid("extra_forbidden", message, others[0])
        yield file


@router.post(
    "/panel",
    status_code=201,
    responses=responses(400, 404, 413),
    openapi_extra={"requestBody": {"content": {"application/json": {"example": _PANEL}}}},
)
async def build_dataset_panel(caller: Caller, request: PanelRequest, response: Response) -> Dataset:
    """Turn event logs and a list of sites into a dataset with a row per site and open period.

    Periods without events get zeros. The `notes` name the events outside their site's dates.
    """
    load, limits = partial(load_table, caller), caller.store.settings.limits
    return await _create(caller, response, request.name, lambda: build_panel(request, load, limits))


@router.get("")
def list_datasets(caller: Caller, limit: Limit = 50, cursor: Cursor = None) -> Page[Dataset]:
    """Your datasets, newest first."""
    found, cursor = datasets.page(caller.store, caller.owner, limit, cursor)
    return Page[Dataset](items=[_present(dataset) for dataset in found], next_cursor=cursor)


@router.get("/{dataset_id}", responses=responses(404))
def get_dataset(caller: Caller, dataset_id: DatasetId) -> Dataset:
    """Each column's type, range and missing cells, and anything that was interpreted."""
    return _present(datasets.get(caller.store, caller.owner, dataset_id))


@router.get("/{dataset_id}/data", response_class=Response, responses=TABLE | responses(404))
async def get_dataset_data(
    caller: Caller, dataset_id: DatasetId, format: TableFormat = "json"
) -> Response:
    """The table as it was understood."""
    return await caller.compute(
        lambda: table_response(load_table(caller, dataset_id), dataset_id, format)
    )


@router.delete("/{dataset_id}", status_code=204, responses=responses(404, 409))
def delete_dataset(caller: Caller, dataset_id: DatasetId) -> None:
    """Remove the dataset, unless an unfinished job or a finished fit needs it."""
    removal.delete_dataset(caller.store, caller.owner, dataset_id)
