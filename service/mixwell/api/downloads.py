"""Tables as files."""

import re
from typing import Annotated, Any

import polars as pl
from fastapi import Query, Response

from mixwell.data.export import export
from mixwell.schemas.jobs import Format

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


def table_response(table: pl.DataFrame, name: str, format: Format) -> Response:
    headers = {} if format == "json" else attachment(f"{name}.{format}")
    return Response(export(table, format), headers=headers, media_type=_MEDIA_TYPES[format])


def attachment(file_name: str) -> dict[str, str]:
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", file_name)
    return {"Content-Disposition": f'attachment; filename="{safe}"'}
