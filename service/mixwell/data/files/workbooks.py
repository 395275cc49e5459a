"""Excel workbooks."""

import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress

import fastexcel
import polars as pl

from mixwell.data.cells.numbers import narrowed
from mixwell.data.files.outline import HEAD, Page, find_header, named, trimmed
from mixwell.data.findings import did_you_mean, listed
from mixwell.data.limits import Limits
from mixwell.schemas.datasets import UploadOptions
from mixwell.schemas.problems import invalid

THOUSAND = r"^-?[1-9]\d{0,2}\.\d{3}$"
CELL = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)["'][^>/]*>""")
SHARED_TEXT = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")


def read_workbook(content: bytes, options: UploadOptions, limits: Limits) -> Page:
    workbook = fastexcel.read_excel(content)
    sheet = _chosen_sheet(workbook, options.sheet)
    limits.check_shape(rows=sheet.total_height - HEAD, columns=sheet.width)
    text = sheet.to_polars()
    head = text.head(HEAD + (options.header_row or 0)).rows()
    header = find_header([list(row) for row in head], options.header_row)
    body = text[header + 1 :]
    if body.height:
        body = _with_real_numbers(
            body, partial(workbook.load_sheet, sheet.name, header_row=None, skip_rows=header + 1)
        )
    notes = [f"Read the sheet `{sheet.name}`."] if len(workbook.sheet_names) > 1 else []
    return Page(trimmed(named(body, list(head[header]), notes), header, notes), "point", notes)


def _with_real_numbers(
    text: pl.DataFrame, load: Callable[..., fastexcel.ExcelSheet]
) -> pl.DataFrame:
    """As text, a number is rounded, and 1.234 no longer says that it is not a thousand."""
    columns = [
        narrowed(typed) if typed.dtype.is_numeric() else column
        for column, typed in zip(text, load(schema_sample_rows=None).to_polars(), strict=True)
    ]
    doubtful = [
        column.dtype == pl.String and column.str.contains(THOUSAND).any() for column in columns
    ]
    if any(doubtful):
        # Only a real number can be read as true or false. A fourth decimal makes it plain.
        flags = load(dtypes="boolean").to_polars()
        for place in compress(range(len(columns)), doubtful):
            padded = columns[place].str.replace(THOUSAND, "${0}0")
            columns[place] = padded.zip_with(flags.to_series(place).is_not_null(), columns[place])
    return pl.DataFrame(columns)


def _chosen_sheet(workbook: fastexcel.ExcelReader, choice: str | None) -> fastexcel.ExcelSheet:
    def load(name: str) -> fastexcel.ExcelSheet:
        return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    names = workbook.sheet_names
    if choice is not None:
        by_choice = {str(place): name for place, name in enumerate(names, start=1)}
        if name := (by_choice | {name: name for name in names}).get(choice):
            return load(name)
        message = f"The workbook has no sheet `{choice}`. {did_you_mean(choice, names)}"
        raise invalid("unknown_sheet", message, "sheet")
    if not names:
        raise invalid("empty_file", "The workbook has no sheets.")
    sheets = [sheet for sheet in map(load, names) if sheet.visible == "visible" and sheet.width]
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.total_height > 1] or sheets
    if len(tables) > 1:
        message = (
            f"The workbook has tables on the sheets {listed(sheet.name for sheet in tables)}. "
            "Choose one with the upload option `sheet`."
        )
        raise invalid("ambiguous_sheet", message, "sheet")
    return tables[0] if tables else load(names[0])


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
        limits.check_cells(cells, bytes_each=16)


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A member in pieces that overlap by a cell, so that none is cut in two."""
    with archive.open(name) as member:
        overlap = b""
        while piece := member.read(500_000):
            yield overlap + piece
            overlap = piece[-200:]


def _column_number(letters: bytes) -> int:
    digits = reversed(letters.upper()[:6])
    return sum((letter - 64) * int(26**power) for power, letter in enumerate(digits))
