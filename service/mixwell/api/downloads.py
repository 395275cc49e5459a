"""Files to download, which never pass through the server's memory whole."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Concatenate

import polars as pl
from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from mixwell.api.context import Caller
from mixwell.ingest.export import write_table
from mixwell.schemas.jobs import Format
from mixwell.store.holdings import Holdings

_MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}

TableFormat = Annotated[Format, Query(description="`json` is a list of row objects.")]
TABLE: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The table.",
        "content": {
            "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
            "text/csv": {},
            "application/vnd.apache.parquet": {},
        },
    }
}
"""For the `responses` of a route that gives a table."""


async def download[**Arguments](
    caller: Caller,
    media_type: str,
    headers: Mapping[str, str],
    write: Callable[Concatenate[Holdings, Path, Arguments], object],
    *arguments: Arguments.args,
    **named: Arguments.kwargs,
) -> Response:
    """What `write` puts in a file, which it does as `Caller.compute` has it."""
    with caller.scratch_file() as path:
        await caller.compute(write, path, *arguments, **named)
        # With its name gone, it takes up the disk only for as long as it is open.
        size, file = path.stat().st_size, path.open("rb")

    def pieces() -> Iterator[bytes]:
        with file:
            yield from iter(lambda: file.read(2**18), b"")

    return StreamingResponse(pieces(), 200, {**headers, "Content-Length": str(size)}, media_type)


async def table_response(
    caller: Caller, load: Callable[[Holdings], pl.DataFrame], name: str, format: Format
) -> Response:
    headers = {} if format == "json" else attachment(f"{name}.{format}")
    return await download(caller, _MEDIA_TYPES[format], headers, _write_table, load, format)


def _write_table(
    holdings: Holdings, path: Path, load: Callable[[Holdings], pl.DataFrame], format: Format
) -> None:
    with path.open("wb") as file:
        write_table(load(holdings), format, file)


def attachment(file_name: str) -> dict[str, str]:
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", file_name)
    return {"Content-Disposition": f'attachment; filename="{safe}"'}
