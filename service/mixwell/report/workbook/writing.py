"""Sheets of real numbers, dates and text, in Excel's format."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

import xlsxwriter

SHEET_ROWS = 1_048_576
_WIDEST = 100
_PERCENT = r"(^|_)(share|probability|evidence|coverage|mape)(_|$)"
_HEADER = {"bold": True, "bg_color": "#E8EDF2", "bottom": 1}


@dataclass(frozen=True)
class Sheet:
    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    sample: Sequence[Sequence[Any]]
    """Rows that settle the columns' widths and formats."""
    is_by_row: bool = False
    """Whether each row is a figure of its own, which its first cell names."""


class Book:
    """Text is never taken for a formula, a link or a number. Rows go to disk as they come."""

    def __init__(self, path: Path, title: str) -> None:
        self._book = xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True})
        self._book.set_properties({"title": title})
        self._style = cache(lambda **style: self._book.add_format({"valign": "top", **style}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._book.close()

    def add_page(self, name: str, blocks: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Paragraphs under headings, of which the first is the title."""
        page, row = self._worksheet(name), 0
        page.hide_gridlines(2)
        page.set_column(0, 0, _WIDEST)
        for heading, paragraphs in blocks:
            page.set_row(row, 24)
            page.write_string(row, 0, heading, self._style(bold=True, font_size=12 if row else 16))
            for offset, text in enumerate(paragraphs, start=1):
                page.set_row(row + offset, _height([text], _WIDEST) + 4)
                page.write_string(row + offset, 0, text, self._style(text_wrap=True))
            row += len(paragraphs) + 2

    def add_table(self, sheet: Sheet) -> None:
        page, styles, row = self._worksheet(sheet.name), [], 0
        columns = {
            name: [cells[place] for cells in sheet.sample if cells[place] is not None]
            for place, name in enumerate(sheet.header)
        }
        for place, (name, values) in enumerate(columns.items()):
            width = max(map(_width, [f"{name}  ", *values])) + 4
            page.set_column(place, place, min(width, _WIDEST))
            is_text = values and all(isinstance(value, str) for value in values)
            layout = {"align": "left", "indent": 1} if is_text else {"align": "right"}
            # The indent keeps a name clear of its filter's button.
            indent = {} if is_text or sheet.is_by_row else {"indent": 2}
            page.write_string(0, place, name, self._style(**layout, **indent, **_HEADER))
            # The ends of an interval look like their mean.
            mean = re.sub("(^|_)(lower|upper)$", "", name) or "mean"
            look = _format(name, columns.get(mean) or values)
            styles.append(self._style(num_format=look, text_wrap=width > _WIDEST, **layout))
        has_prose = any(style.text_wrap for style in styles)
        for row, cells in enumerate(sheet.rows, start=1):
            if has_prose:
                page.set_row(row, _height(cells, _WIDEST))
            if sheet.is_by_row:
                look = _format(cells[0], cells[1:])
                style = self._style(num_format=look, text_wrap=True, align="right")
                styles[1:] = [style] * len(cells)
            for place, value in enumerate(cells):
                _write(page, row, place, value, styles[place])
        page.freeze_panes(1, 0)
        page.repeat_rows(0)
        if not sheet.is_by_row:
            page.autofilter(0, 0, row, len(sheet.header) - 1)

    def _worksheet(self, name: str) -> Any:
        """Excel's names are unique whatever their case, and have at most 31 plain characters."""
        name = re.sub(r"[^\w -]", "_", name)
        taken = {page.name.lower() for page in self._book.worksheets()}
        choices = chain([name[:31]], (f"{name[:26]} ({number})" for number in count(2)))
        page = self._book.add_worksheet(next(one for one in choices if one.lower() not in taken))
        page.set_landscape()
        page.fit_to_pages(1, 0)
        return page


def _write(page: Any, row: int, place: int, value: Any, style: Any) -> None:
    if isinstance(value, bool):
        page.write_boolean(row, place, value, style)
    elif isinstance(value, float | int) and math.isfinite(value):
        page.write_number(row, place, value, style)
    elif isinstance(value, date) and value.year >= 1900:
        page.write_datetime(row, place, value, style)
    elif value is not None and value == value:
        # Also what Excel has no value for: an infinity, or a day before 1900.
        page.write_string(row, place, str(value), style)


def _format(name: str, values: Sequence[Any]) -> str:
    """Three digits of all but the smallest values. A cell keeps every digit."""
    if days := [value for value in values if isinstance(value, date)]:
        return "yyyy-mm-dd hh:mm" if isinstance(days[0], datetime) else "yyyy-mm-dd"
    floats = [abs(value) for value in values if isinstance(value, float) and math.isfinite(value)]
    if not (sizes := sorted(filter(None, floats))):
        return "General"
    if re.search(_PERCENT, name):
        return "0.0%"
    small = max(sizes[len(sizes) // 4], min(sizes[-1], 1) / 100)
    decimals = 2 - math.floor(math.log10(small))
    if decimals > 8 or sizes[-1] >= 1e15:
        return "0.00E+00"
    if decimals <= 0 or all(size.is_integer() for size in sizes):
        return "#,##0"
    plain = f"#,##0.{'0' * decimals}"
    return f"[>=1000]#,##0;[<=-1000]-#,##0;{plain}" if sizes[-1] >= 1e5 else plain


def _width(value: Any) -> int:
    """In characters, with room for a number's decimals."""
    return min(len(f"{value:,.0f}"), 20) + 5 if isinstance(value, float) else len(str(value))


def _height(cells: Sequence[Any], width: int) -> int:
    """In points. LibreOffice does not fit a row to its wrapped text."""
    return min(15 * max(math.ceil(1.1 * _width(cell) / width) for cell in cells), 400)
