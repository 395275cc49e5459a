"""How much a service takes on."""

from dataclasses import dataclass
from typing import Any

from mixwell.schemas.problems import InvalidInputError, Problem

WORKBOOK_CELL_BYTES = 16
"""What a cell of a workbook counts as: its reader holds several copies of each."""


class TooLargeError(InvalidInputError):
    """A request is past one of the limits."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__([Problem(code=code, message=message)])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems[0].code, str(self))


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 500_000_000
    """Also after decompression."""
    rows: int = 10_000_000
    columns: int = 2_000
    channels: int = 100
    """Paid and organic together."""
    control_terms: int = 1_000
    """One for a number, and one for each category of a text but the first."""
    model_bytes: int = 8_000_000_000
    """The estimated memory of one fit."""

    def check_bytes(self, size: int) -> None:
        if size > self.upload_bytes:
            message = f"Unpacked, the file is over the limit of {self.upload_bytes / 1e6:,g} MB."
            raise TooLargeError("too_large", message)

    def check_shape(self, rows: int = 0, columns: int = 0) -> None:
        if rows > self.rows:
            message = f"The table has more than the limit of {self.rows:,} rows."
            raise TooLargeError("too_many_rows", message)
        if columns > self.columns:
            message = f"The table has {columns:,} columns, and the limit is {self.columns:,}."
            raise TooLargeError("too_many_columns", message)
        self.check_cells(rows * columns)

    def check_cells(self, cells: int, bytes_each: int = 5) -> None:
        """A table is as large as its cells, even if its file found a way to leave them out."""
        if cells > (most := self.upload_bytes // bytes_each):
            message = f"The table has {cells:,} cells, empty ones too, and the limit is {most:,}."
            raise TooLargeError("too_many_cells", message)


DEFAULT_LIMITS = Limits()
