"""What a table holds, column by column, with a guess at each column's role."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from mixwell.ingest.findings import shortened
from mixwell.ingest.names import by_name
from mixwell.schemas.datasets import ColumnDescription, ColumnType, Description, Role

TIME_WORDS = "date|dt|day|week|wk|month|quarter|period|time"
GROUP_WORDS = "site|geo|region|market|dma|country|state|store|cent(er|re)|subject|patient|id"
SIZE_WORDS = "population|days open"
TARGET_WORDS = (
    "y|target|kpi|revenue|sales|conversions|orders|leads|signups|screens|screened|enrolled|scripts"
)
CHANNEL_WORDS = (
    "spen[dt]|cost|impressions?|clicks|grps?|visits?|calls?|detailing|tv|radio|print|ooh|"
    "search|social|display|video|facebook|youtube|email|newsletter|mdsp|cra|msl"
)


def describe(
    table: pl.DataFrame,
    notes: Sequence[str] = (),
    column_notes: Mapping[str, Sequence[str]] | None = None,
    pivots: Mapping[str, str | None] | None = None,
) -> Description:
    roles = _suggest_roles(table)
    columns = [
        ColumnDescription(
            name=name,
            type=_type(column),
            missing=column.null_count(),
            notes=list((column_notes or {}).get(name, ())),
            suggested_role=roles.get(name),
            pivot=(pivots or {}).get(name),
            **_extent(column),
        )
        for name, column in by_name(table).items()
    ]
    return Description(rows=table.height, columns=columns, notes=list(notes))


def words_in(name: str) -> str:
    """Such as `tv spend` for `tvSpend_2`."""
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])([A-Z])", r" \1", name).lower()))


def _type(column: pl.Series) -> ColumnType:
    if column.dtype.is_numeric():
        return "integer" if column.dtype.is_integer() else "number"
    if column.dtype == pl.Date:
        return "date"
    return "boolean" if column.dtype == pl.Boolean else "text"


def _extent(column: pl.Series) -> dict[str, Any]:
    if _type(column) == "boolean":
        return {}
    if _type(column) != "text":
        column = column.filter(column.is_finite()) if column.dtype.is_float() else column
        return {"min": column.min(), "max": column.max()}
    values = column.drop_nulls().cast(pl.String)
    examples = values.head(10_000).unique(maintain_order=True).head(5)
    return {"distinct": values.n_unique(), "examples": [shortened(value) for value in examples]}


def _suggest_roles(table: pl.DataFrame) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    columns = by_name(table)

    def free(*types: ColumnType, named: str = ".*") -> list[str]:
        """Columns without a role yet, those with the fewest words in their name first."""
        words = {
            column.name: words_in(column.name)
            for column in table
            if column.name not in roles and _type(column) in types and column.count()
        }
        fitting = [name for name in words if re.search(rf"\b({named})\b", words[name])]
        return sorted(fitting, key=lambda name: len(words[name].split()))

    def give(role: Role, names: list[str]) -> None:
        roles.update(dict.fromkeys(names, role))

    times = free("date", named=TIME_WORDS) or free("date")
    times = (times or free("integer", named=TIME_WORDS))[:1]
    give("time", times)
    if not times or columns[times[0]].n_unique() < table.height:
        groups = free("text", "integer", named=GROUP_WORDS) or (free("text") if times else [])
        give("group", groups[:1])
    give("size", free("integer", "number", named=SIZE_WORDS)[:1])
    give("target", free("integer", "number", named=TARGET_WORDS)[:1])
    channels = free("integer", "number", named=CHANNEL_WORDS)
    give("channel", [name for name in channels if (columns[name] >= 0).all()])
    unnamed = set(free("integer", "number", "text", named="column|index|rownames|unnamed"))
    give(
        "control",
        [name for name in free("integer", "number", "boolean", "text") if name not in unnamed],
    )
    return roles
