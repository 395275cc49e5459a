"""How a file is to be read, and what was found in it."""

from datetime import date
from typing import Annotated, Literal, get_args

from pydantic import Field

from mixwell.schemas.base import Id, Name, Schema
from mixwell.schemas.names import Named

ColumnType = Literal["integer", "number", "boolean", "date", "text"]
Role = Literal["target", "time", "group", "channel", "control", "size"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
Period = Literal["day", "week", "month"]


class UploadOptions(Schema):
    """Each settles something that is otherwise worked out from the file."""

    sheet: Name | None = None
    """The sheet of a workbook: its name, or its number counting from 1."""
    encoding: Name | None = None
    """Such as `utf-8`, `cp1252` or `shift_jis`."""
    delimiter: Literal[",", ";", "|", "tab", "\t"] | None = None
    """What separates the cells of a text file."""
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
    examples: list[str] = Field([])
    """The first few different values, for text."""
    notes: list[str] = Field([])
    """What was interpreted in reading this column."""
    suggested_role: Role | None = None
    """A guess from the name and the values. A fit uses only the roles in its request."""
    pivot: str | None = None
    """Such as `cost by channel`, for a column that `names_from` made. When rows of the same pivot
    are appended without this column's name among them, it is zero there."""


class Description(Schema):
    rows: int
    columns: list[ColumnDescription]
    notes: list[str] = Field([])
    """What was interpreted in reading the file."""


class SiteList(Schema):
    """A dataset with one row per site. Its other columns are copied to the site's periods."""

    dataset_id: Id
    site: Name = "site"
    """The column that names the site."""
    opened: Name = "opened"
    """The column of first open days. A site with none is not open yet."""
    closed: Name | None = None
    """The column of last open days. A site with none is still open."""


class EventLog(Schema):
    """A dataset with one row per visit, screen or other event."""

    dataset_id: Id
    site: Name = "site"
    """The column that names the site."""
    date: Name = "date"
    """The column that holds the event's day."""
    name: Name | None = None
    """What to call the column of counts: `events` by default. With `kind`, a prefix."""
    kind: Name | None = None
    """A column that says what happened. Each of its values is counted in a column of its own."""
    amount: Name | None = None
    """A column to add up, such as cost, instead of counting rows."""


class PanelRequest(Named):
    sites: SiteList
    events: list[EventLog] = Field(min_length=1, max_length=20)
    period: Period = "week"
    """Also the name of the time column, which holds each period's first day."""
    week_starts: Weekday = "monday"
    end: date | None = None
    """The last day that the logs cover. By default, the latest event or closing up to today."""
    unlisted_sites: Literal["refuse", "skip"] = "refuse"
    """What to do with events at a site that is not in the list."""


class Source(Schema):
    """An uploaded export with a date in each row. It may have any number of rows for a date."""

    dataset_id: Id
    time: Name | None = None
    """The column of dates. By default, the one that the dataset's description suggests."""
    group: Name | None = None
    """The column of geos, products or other groups. Without one, sums are split evenly among the
    other sources' groups."""
    names_from: Name | None = None
    """A column, such as the channel, each of whose values gets columns of its own: `tv` with one
    value column, and `tv_cost` and `tv_clicks` with several."""
    values: Name | Annotated[list[Name], Field(min_length=1, max_length=2_000)] | None = None
    """The columns to take. By default, all numbers but ids, and text too if no rows are merged."""
    averages: list[Name] | None = Field(None, max_length=2_000)
    """Values to average instead of summing. By default, those named like prices and rates."""
    name: Name | None = None
    """What to call this source's only column. With several, a prefix."""
    period: Period | None = None
    """What one row covers. By default it is told from the spacing of the dates."""
    dated_by: Literal["first_day", "last_day"] | None = None
    """Which of its days a week's date is. By default the last, if `time` has a name like
    `week_ending`, and else the first."""
    start: date | None = None
    """The first day that the export covers, if its first row is not."""
    end: date | None = None
    """The last day that the export covers, if its last row is not."""
    gaps: Literal["zero", "blank"] | None = None
    """What a sum of no rows is. By default zero with `names_from`, and else blank."""


class CombineRequest(Named):
    sources: list[Source] = Field(min_length=1, max_length=20)
    period: Period = "week"
    """Also the name of the time column, which holds each period's first day."""
    week_starts: Weekday | None = None
    """By default the day on which the weekly sources' weeks begin, or else Monday."""
    append_to: Id | None = None
    """An earlier dataset, whose rows and columns the new one keeps. Newer values win."""
