"""How a file is to be read, and what was found in it."""

from datetime import date
from typing import Literal

from pydantic import Field

from mixwell.schemas.base import Name, Schema

ColumnType = Literal["integer", "number", "boolean", "date", "text"]
Role = Literal["target", "time", "group", "channel", "control", "size"]


class UploadOptions(Schema):
    """Each settles something that is otherwise worked out from the file."""

    sheet: Name | None = None
    """The sheet of a workbook: its name, or its number counting from 1."""
    encoding: Name | None = None
    """Such as `utf-8`, `cp1252` or `shift_jis`."""
    delimiter: Literal[",", ";", "|", "tab", "\t"] | None = None
    header_row: int | None = Field(None, ge=1, le=1_000)
    """The line that holds the column names, counting from 1."""
    decimal: Literal["point", "comma"] | None = None
    """Whether `1,234` is over a thousand (`point`) or a little over one (`comma`)."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Whether `01/02/2024` is in February (`dmy`) or January (`mdy`)."""
    date_format: Name | None = None
    """A strftime pattern, such as `%d%m%Y`, for dates in a spelling that is not recognised."""
    text: list[Name] = Field([], max_length=2_000)
    """Columns to keep exactly as they were typed."""
    missing: list[Name] = Field([], max_length=100)
    """More spellings of a missing value, such as `-999`."""
    blank_as_zero: list[Name] = Field([], max_length=2_000)
    """Columns in which a missing value means zero."""


class ColumnDescription(Schema):
    name: str
    type: ColumnType
    missing: int
    """The number of cells with no value."""
    min: int | float | date | None = None
    max: int | float | date | None = None
    distinct: int | None = None
    """The number of different values, for text."""
    examples: list[str] = []
    """The first few different values, for text."""
    notes: list[str] = []
    """What was interpreted in reading this column."""
    suggested_role: Role | None = None
    """A guess from the name and the values. A fit uses only the roles in its request."""


class Description(Schema):
    rows: int
    columns: list[ColumnDescription]
    notes: list[str] = []
    """What was interpreted in reading the file."""
