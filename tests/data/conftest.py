import io
from datetime import date

import pytest
import xlsxwriter

from mixwell.ingest.limits import Limits
from mixwell.ingest.reading import read_table
from mixwell.schemas.datasets import UploadOptions
from mixwell.schemas.problems import InvalidInputError


@pytest.fixture(scope="session")
def read():
    """The table and description of a file given as text or bytes."""

    def read(content, limits=None, **options):
        content = content.encode() if isinstance(content, str) else content
        return read_table(content, UploadOptions(**options), limits or Limits())

    return read


@pytest.fixture(scope="session")
def column(read):
    """The values that these cells give as the column `x` of a delimited file."""

    def column(cells, delimiter=",", name="x", **options):
        lines = [f'{row}{delimiter}"{cell}"\n' for row, cell in enumerate(cells)]
        return read(f"n{delimiter}{name}\n" + "".join(lines), **options)[0][name].to_list()

    return column


@pytest.fixture(scope="session")
def refusal():
    """The problems that a call raises, by code."""

    def refusal(function, *arguments, **options):
        with pytest.raises(InvalidInputError) as raised:
            function(*arguments, **options)
        return {problem.code: problem for problem in raised.value.problems}

    return refusal


@pytest.fixture(scope="session")
def workbook():
    """An Excel file with these rows on these sheets."""

    def workbook(**sheets):
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
            day = book.add_format({"num_format": "dd/mm/yyyy"})
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for row, cells in enumerate(rows):
                    for place, cell in enumerate(cells):
                        sheet.write(row, place, cell, day if isinstance(cell, date) else None)
        return file.getvalue()

    return workbook
