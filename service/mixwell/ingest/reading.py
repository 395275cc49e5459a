"""An uploaded file becomes a typed table. Its format is told from its content."""

import codecs
import gzip
import re
import zlib
from io import BytesIO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import fastexcel
import polars as pl
from charset_normalizer import from_bytes

from mixwell.ingest.cells.columns import type_columns
from mixwell.ingest.description import describe
from mixwell.ingest.files.delimited import read_delimited
from mixwell.ingest.files.outline import Page
from mixwell.ingest.files.records import read_json, read_parquet
from mixwell.ingest.files.workbooks import read_workbook
from mixwell.ingest.files.xlsx import loadable
from mixwell.ingest.findings import listed, shortened
from mixwell.ingest.limits import DEFAULT_LIMITS, Limits
from mixwell.schemas.datasets import Description, UploadOptions
from mixwell.schemas.problems import invalid

FORMATS = "CSV, TSV, Excel (.xlsx or .xls), Parquet or JSON rows, plain or in gzip or zip"
# The first that fits. Judged by how they read, a table's few accents often point the wrong way.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
ZIP = b"PK\x03\x04"
NOT_TEXT = rb"[\x01-\x08]|\x00.\x00.\x00|^%PDF|^\s*<[?!h]"
DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    fastexcel.FastExcelError,
    BadZipFile,
    ExpatError,
    ParseError,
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
        limits.check_bytes(len(content := _unpacked(content, limits.upload_bytes + 1)))
        page = _read_page(content, options, limits)
    except DAMAGE as error:
        cause = shortened(str(error).partition("\n")[0])
        message = f"The file is damaged, or is not {FORMATS} ({cause})."
        raise invalid("unreadable_file", message) from error
    limits.check_shape(*page.table.shape)
    if page.table.is_empty():
        raise invalid("no_rows", "The file has no rows of data.")
    table, column_notes = type_columns(page.table, options, page.usual_mark)
    return table, describe(table, page.notes, column_notes)


def _unpacked(content: bytes, most: int) -> bytes:
    if content.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=BytesIO(content)).read(most)
    if not content.startswith(ZIP):
        return content
    archive = ZipFile(BytesIO(content))
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
    if "xl/workbook.xml" in names:
        return content
    if len(names) != 1:
        message = f"The zip holds {listed(names, 5)}. Send one file: {FORMATS}."
        raise invalid("unreadable_file", message)
    return archive.open(names[0]).read(most)


def _read_page(content: bytes, options: UploadOptions, limits: Limits) -> Page:
    if content.startswith(b"PAR1") and b"\x00" in content:
        return read_parquet(content, limits)
    if content.startswith(ZIP) and "xl/workbook.xml" in ZipFile(BytesIO(content)).namelist():
        return read_workbook(loadable(content, limits), options, limits)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        return read_workbook(content, options, limits)
    encoding = options.encoding or _encoding(content)
    if not encoding or re.search(NOT_TEXT, (text := _as_utf_8(content, encoding))[:2000]):
        message = f"The file is not {FORMATS}, or it needs the upload option `encoding`."
        raise invalid("unreadable_file", message)
    # JSON below a comment or a code fence is refused as JSON, not as a strange CSV.
    is_json = re.match(rb'(?:(?://|/\*|```).*\n)*\s*(\[\s*[\[{\]]|\{\s*")', text)
    page = read_json(text, limits) if is_json else read_delimited(text, options, limits)
    if encoding == "cp1252" and not options.encoding:
        page.notes.append("Read as Windows-1252. If letters look wrong, set `encoding`.")
    return page


def _encoding(content: bytes) -> str | None:
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=float("inf"))
    return min((match.encoding for match in matches), key=ENCODINGS.index, default=None)


def _as_utf_8(content: bytes, encoding: str) -> bytes:
    try:
        return content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except (LookupError, ValueError) as error:
        message = f"The file cannot be read with the encoding `{encoding}`."
        raise invalid("wrong_encoding", message, "encoding") from error
