"""Excel workbooks."""

from collections.abc import Callable
from functools import partial

import fastexcel
import polars as pl

from mixwell.ingest.cells.numbers import narrowed
from mixwell.ingest.files.outline import HEAD, Page, find_header, named, trimmed
from mixwell.ingest.findings import did_you_mean, listed
from mixwell.ingest.limits import WORKBOOK_CELL_BYTES, Limits
from mixwell.schemas.datasets import UploadOptions
from mixwell.schemas.problems import invalid

THOUSAND = r"^-?[1-9]\d{0,2}\.\d{3}$"


def read_workbook(content: bytes, options: UploadOptions, limits: Limits) -> Page:
    workbook = fastexcel.read_excel(content)
    sheet = _chosen_sheet(workbook, options.sheet)
    limits.check_shape(rows=sheet.total_height - HEAD, columns=sheet.width)
    limits.check_cells(sheet.total_height * sheet.width, WORKBOOK_CELL_BYTES)
    name, text = sheet.name, sheet.to_polars()
    del sheet  # It holds a copy of every cell.
    limits.check_bytes(int(text.estimated_size()))
    head = text.head(HEAD + (options.header_row or 0)).rows()
    header = find_header([list(row) for row in head], options.header_row)
    body = text[header + 1 :]
    if body.height:
        body = _with_real_numbers(
            body, partial(workbook.load_sheet, name, header_row=None, skip_rows=header + 1)
        )
    notes = [f"Read the sheet `{name}`."] if len(workbook.sheet_names) > 1 else []
    return Page(trimmed(named(body, list(head[header]), notes), header, notes), "point", notes)


def _with_real_numbers(
    text: pl.DataFrame, load: Callable[..., fastexcel.ExcelSheet]
) -> pl.DataFrame:
    """As text, a number is rounded, and 1.234 no longer says that it is not a thousand.

    The reader is told each type, because its own guess fails on some error cells.
    """
    # Only a real number, or a real true or false, can be read as true or false.
    flags, numbers = (load(dtypes=kind).to_polars() for kind in ("boolean", "float"))
    columns = []
    for cells, flag, number in zip(text, flags, numbers, strict=True):
        is_number = flag.is_not_null() & cells.cast(pl.Float64, strict=False).is_not_null()
        if 0 < is_number.sum() == cells.count():
            columns.append(narrowed(number))
        else:
            # A fourth decimal makes it plain.
            columns.append(cells.str.replace(THOUSAND, "${0}0").zip_with(is_number, cells))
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
