"""What is done to the XML of a workbook before the reader, which loads whole sheets, sees it."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import iterparse
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

from mixwell.ingest.files.outline import HEAD
from mixwell.ingest.limits import WORKBOOK_CELL_BYTES, Limits


def loadable(content: bytes, limits: Limits) -> bytes:
    """The workbook with every error cell as `#N/A`: the reader refuses newer ones, like `#SPILL!`.

    A small workbook can unpack to a vast one, so this measures it too. A sheet is loaded as a full
    rectangle, with a copy of a shared text in each cell that uses it.
    """
    archive, cells, errors = ZipFile(io.BytesIO(content)), 0, set[str]()
    limits.check_bytes(size := sum(member.file_size for member in archive.infolist()))
    names = dict.fromkeys(archive.namelist())
    texts = [name for name in names if name.lower().endswith("sharedstrings.xml")]
    lengths = dict(pair for name in texts for pair in _lengths(archive.open(name)))
    for name in names:
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            rows, columns, uses = _survey(archive.open(name))
            size += sum(lengths.get(index, 0) * count for index, count in uses["s"].items())
            limits.check_shape(rows - HEAD, columns)
            limits.check_bytes(size)
            limits.check_cells(cells := cells + rows * columns, WORKBOOK_CELL_BYTES)
            errors |= set(filter(str.strip, uses["e"])) - {"#N/A"}
    if not errors:
        return content
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in names:
            part = archive.read(name)
            for error in errors:
                part = part.replace(f"v>{error}<".encode(), b"v>#N/A<")
            copy.writestr(name, part)
    return file.getvalue()


def _lengths(texts: IO[bytes]) -> Iterator[tuple[str, int]]:
    items = (item for _, item in iterparse(texts) if item.tag.endswith("}si"))
    for index, item in enumerate(items):
        yield str(index), sum(map(len, item.itertext()))
        item.clear()


def _survey(sheet: IO[bytes]) -> tuple[int, int, dict[str, Counter[str]]]:
    """The rows and columns that values reach, and the uses of shared texts (s) and errors (e)."""
    columns, cell, last = {"A"}, dict[str, str](), "A1"
    uses = defaultdict[str, Counter[str]](Counter)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell, last
        if tag == "c" or tag.endswith(":c"):
            cell, parser.CharacterDataHandler = attributes, None
        elif tag in ("v", "is") or tag.endswith((":v", ":is")):
            columns.add((last := cell.get("r", last)).rstrip("0123456789"))
            if cell.get("t") in ("s", "e"):
                parser.CharacterDataHandler = count

    def count(value: str) -> None:
        uses[cell["t"]][value] += 1

    parser = expat.ParserCreate()
    parser.buffer_text, parser.StartElementHandler = True, start
    parser.ParseFile(sheet)
    width = 1 + max(xl_cell_to_rowcol(f"{letters}1")[1] for letters in columns)
    return 1 + xl_cell_to_rowcol(last)[0], width, uses
