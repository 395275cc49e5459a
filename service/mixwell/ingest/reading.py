"""An uploaded file becomes a typed table. Its format is told from its content."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from typing import IO

import fastexcel
import polars as pl
from charset_normalizer import from_bytes

from mixwell.ingest.cells.columns import type_columns
from mixwell.ingest.description import describe
from mixwell.ingest.files.delimited import read_delimited
from mixwell.ingest.files.outline import Page
from mixwell.ingest.files.records import read_json, read_parquet
from mixwell.ingest.files.workbooks import read_workbook
from mixwell.ingest.files.xlsx import check_unpacked_size, with_plain_errors
from mixwell.ingest.findings import listed, shortened
from mixwell.ingest.limits import DEFAULT_LIMITS, Limits
from mixwell.schemas.datasets import Description, UploadOptions
from mixwell.schemas.problems import invalid

FORMATS = "CSV, TSV, Excel (.xlsx or .xls), Parquet or JSON rows, plain or in gzip or zip"
# The first that fits. Judged by how they read, a table's few accents often point the wrong way.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    RuntimeError,  # An encrypted zip, or an unknown way of packing one.
)


def read_table(
    content: bytes, options: UploadOptions, limits: Limits = DEFAULT_LIMITS
) -> tuple[pl.DataFrame, Description]:
    """Raises `InvalidInputError` rather than guess, and `TooLargeError` past a limit."""
    limits.check_bytes(len(content))
    try:
        page = _read_page(_unpacked(content, limits), options, limits)
    except DAMAGE as error:
        cause = shortened(str(error).partition("\n")[0])
        message = f"The file is damaged, or is not {FORMATS} ({cause})."
        raise invalid("unreadable_file", message) from error
    limits.check_shape(*page.table.shape)
    if page.table.is_empty():
        raise invalid("no_rows", "The file has no rows of data.")
    table, column_notes = type_columns(page.table, options, page.usual_mark)
    return table, describe(table, page.notes, column_notes)


def _unpacked(content: bytes, limits: Limits) -> bytes:
    if content.startswith(b"\x1f\x8b"):
        return _read_within(gzip.GzipFile(fileobj=io.BytesIO(content)), limits)
    if not content.startswith(b"PK\x03\x04"):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
    if "xl/workbook.xml" in names:
        return content
    if len(names) != 1:
        message = f"The zip holds {listed(names, 5)}. Send one file: {FORMATS}."
        raise invalid("unreadable_file", message)
    return _read_within(archive.open(names[0]), limits)


def _read_within(file: io.BufferedIOBase | IO[bytes], limits: Limits) -> bytes:
    content = io.BytesIO()
    with file:
        while piece := file.read(1_000_000):
            limits.check_bytes(content.tell() + len(piece))
            content.write(piece)
    return content.getvalue()


def _read_page(content: bytes, options: UploadOptions, limits: Limits) -> Page:
    if content.startswith(b"PAR1") and b"\x00" in content:
        return read_parquet(content, limits)
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        if "xl/workbook.xml" not in archive.namelist():
            raise invalid("unreadable_file", f"The file is not {FORMATS}.")
        check_unpacked_size(archive, limits)
        return read_workbook(with_plain_errors(content), options, limits)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        return read_workbook(content, options, limits)
    text, encoding = _decoded(content, options.encoding)
    # JSON below a comment or a code fence is refused as JSON, not as a strange CSV.
    is_json = re.match(rb'(?:(?://|/\*|```).*\n)*\s*(\[\s*[\[{\]]|\{\s*")', text)
    page = read_json(text, limits) if is_json else read_delimited(text, options, limits)
    if encoding == "cp1252" and not options.encoding:
        page.notes.append("Read as Windows-1252. If letters look wrong, set `encoding`.")
    return page


def _decoded(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding that it came in."""
    if encoding:
        try:
            text = content.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            message = f"The file cannot be read with the encoding `{encoding}`."
            raise invalid("wrong_encoding", message, "encoding") from error
    elif matches := from_bytes(content, cp_isolation=ENCODINGS, threshold=float("inf")):
        match = min(matches, key=lambda match: ENCODINGS.index(match.encoding))
        encoding = match.encoding
        text = content if encoding == "utf_8" else match.output()
    else:
        message = f"The file is not {FORMATS}, or it needs the upload option `encoding`."
        raise invalid("unreadable_file", message)
    if re.search(rb"[\x01-\x08]|\x00.\x00.\x00|^%PDF|^\s*<[?!h]", text[:2000]):
        message = f"The file is not {FORMATS}, or it needs the upload option `encoding`."
        raise invalid("unreadable_file", message)
    return text.removeprefix(codecs.BOM_UTF8), encoding
