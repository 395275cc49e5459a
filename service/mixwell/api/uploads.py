"""An upload, from the body of its request to a table that is ready to store."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO

import anyio
import polars as pl
from fastapi import Request
from pydantic import Field
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from mixwell.ingest.reading import read_table
from mixwell.schemas.datasets import Description, UploadOptions
from mixwell.schemas.names import MOST_LABELS
from mixwell.schemas.problems import invalid
from mixwell.store import datasets
from mixwell.store.errors import MalformedError
from mixwell.store.holdings import Holdings
from mixwell.store.records import DatasetRecord

_PIECE_BYTES = 2**20


class Upload(UploadOptions):
    name: str | None = Field(None, min_length=1, max_length=200)
    """What to call the dataset. By default, the name of the file."""
    label: list[Annotated[str, Field(pattern=r"^[^=\x00]{1,64}=[^\x00]{0,200}$")]] = Field(
        [], max_length=MOST_LABELS
    )
    """`key=value`, by which lists can be filtered. It may repeat."""


@dataclass(frozen=True)
class Spooled:
    """A body on disk, so that an upload that waits its turn holds no memory."""

    path: Path
    content_type: str


async def spool(request: Request, path: Path) -> Spooled:
    pending = bytearray()
    async with await anyio.open_file(path, "wb") as file:
        async for chunk in request.stream():
            pending += chunk
            if len(pending) >= _PIECE_BYTES or not chunk:
                await file.write(pending)
                pending.clear()
    return Spooled(path, request.headers.get("content-type", ""))


def read_upload(
    holdings: Holdings, body: Spooled, options: Upload, key: str | None, target: Path
) -> datasets.NewDataset | DatasetRecord:
    """A table in `target`, or the dataset that this key and this file have already made."""
    with body.path.open("rb") as file:
        upload = UploadFile(file)
        if body.content_type.lower().startswith("multipart/form-data"):
            upload = asyncio.run(_file_in_form(file, body.content_type))
        with upload.file:
            claim = None
            if key:
                digest = hashlib.file_digest(upload.file, "sha256")  # type: ignore[call-overload]
                digest.update(options.model_dump_json(exclude_defaults=True).encode())
                claim = datasets.Claim(key, digest.hexdigest())
                upload.file.seek(0)
            if earlier := datasets.with_key(holdings.store, holdings.owner, claim):
                return earlier
            made = read_table(upload.file.read(), options, holdings.store.settings.limits)
    labels = dict(label.split("=", 1) for label in options.label)
    return new_dataset(options.name or upload.filename, labels, *made, claim, target)


def new_dataset(
    name: str | None,
    labels: dict[str, str],
    table: pl.DataFrame,
    description: Description,
    claim: datasets.Claim | None,
    target: Path,
) -> datasets.NewDataset:
    table.write_parquet(target)
    name = "".join(filter(str.isprintable, name or ""))[:200] or None
    return datasets.NewDataset(
        name, target, description.model_dump(mode="json"), claim=claim, labels=labels
    )


async def _file_in_form(body: BinaryIO, content_type: str) -> UploadFile:
    async def pieces() -> AsyncGenerator[bytes]:
        while piece := body.read(_PIECE_BYTES):
            yield piece

    headers = Headers({"content-type": content_type})
    try:
        form = await MultiPartParser(headers, pieces(), max_files=1, max_fields=20).parse()
    except MultiPartException as error:
        raise MalformedError(error.message) from None
    if not isinstance(file := form.get("file"), UploadFile):
        message = "Send the file as the multipart field `file`, as in `curl -F file=@data.csv`."
        raise invalid("missing", message, "file")
    if others := [name for name in form if name != "file"]:
        message = "The form takes only `file`. Give options in the URL, as in `?sheet=2`."
        raise invalid("extra_forbidden", message, others[0])
    return file
