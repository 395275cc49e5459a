"""What is done to the XML of a workbook before the reader, which loads whole sheets, sees it."""

import io
import re
import zipfile
from collections.abc import Iterator

from mixwell.ingest.files.outline import HEAD
from mixwell.ingest.limits import WORKBOOK_CELL_BYTES, Limits

CELL = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)["'][^>/]*>""")
SHARED_TEXT = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
ERROR = re.compile(
    rb"""(t=["']e["'][^>/]*>\s*(?:<(?:\w+:)?f\b[^>]*>(?:[^<]*</(?:\w+:)?f>)?\s*)?<(?:\w+:)?v>)"""
    rb"(?!#N/A<)[^<]*"
)


def with_plain_errors(content: bytes) -> bytes:
    """Every error cell as `#N/A`. The reader refuses a sheet with a newer one, like `#SPILL!`."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    names = dict.fromkeys(archive.namelist())
    if not any(ERROR.search(xml) for name in names for xml in _pieces(archive, name)):
        return content
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in names:
            with copy.open(name, "w") as member:
                member.writelines(ERROR.sub(rb"\1#N/A", xml) for xml in _pieces(archive, name))
    return file.getvalue()


def check_unpacked_size(archive: zipfile.ZipFile, limits: Limits) -> None:
    """A small workbook can unpack to a vast one, so measure it before it is loaded.

    A sheet is loaded as a full rectangle, with a copy of a shared text in each cell that uses it.
    """
    size = sum(member.file_size for member in archive.infolist())
    limits.check_bytes(size)
    lengths = [
        len(text)
        for name in archive.namelist()
        if name.lower().endswith("sharedstrings.xml")
        for text in re.split(rb"<(?:\w+:)?si\b", archive.read(name))[1:]
    ]
    cells = 0
    for name in archive.namelist():
        rows = columns = 0
        for xml in _pieces(archive, name):
            places = CELL.findall(xml)
            rows = max(rows, max((int(row[:12]) for _, row in places), default=0))
            columns = max(columns, max(map(_column_number, {at for at, _ in places}), default=0))
            limits.check_shape(rows=rows - HEAD, columns=columns)
            uses = (int(index[:12]) for index in SHARED_TEXT.findall(xml))
            size += sum(lengths[index] for index in uses if index < len(lengths))
            limits.check_bytes(size)
        cells += rows * columns
        limits.check_cells(cells, WORKBOOK_CELL_BYTES)


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A member in pieces that each end with a cell, so that none is cut in two."""
    with archive.open(name) as member:
        unfinished: list[bytes] = []
        while piece := member.read(500_000):
            cells, end, rest = piece.rpartition(b"c>")
            if end:
                yield b"".join([*unfinished, cells, end])
                unfinished.clear()
            unfinished.append(rest)
        yield b"".join(unfinished)


def _column_number(letters: bytes) -> int:
    digits = reversed(letters.upper()[:6])
    return sum((letter - 64) * int(26**power) for power, letter in enumerate(digits))
