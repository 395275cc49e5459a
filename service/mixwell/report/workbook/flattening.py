"""A nested document as single figures and flat tables, whatever the kind of job."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

Record = Mapping[str, Any]
Row = dict[str, Any]


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its path, such as `columns.channels[0].name`."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else str(key))
    elif _is_records(value):
        for index, inner in enumerate(value):
            yield from leaves(inner, f"{path}[{index}]")
    elif value is not None and value != []:
        yield path, _cell(value)


def parts(document: Record, prefix: str = "") -> Iterator[tuple[str, Row | list[Row]]]:
    """Each figure, as its `value` and any `lower` and `upper`, and each list's rows."""
    for key, value in document.items():
        if isinstance(value, Mapping) and set(value) == {"mean", "lower", "upper"}:
            yield f"{prefix}{key}", {"value": value["mean"], **value}
        elif isinstance(value, Mapping):
            yield from parts(value, f"{prefix}{key}_")
        elif _is_records(value):
            yield f"{prefix}{key}", rows_of(value)
        elif value is not None and value != []:
            yield f"{prefix}{key}", {"value": _cell(value)}


def rows_of(records: Sequence[Record]) -> list[Row]:
    """All with the same keys. An estimate `roi` becomes `roi`, `roi_lower` and `roi_upper`."""
    rows = [row for record in records for row in _rows(record, "")]
    keys = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    if next(iter(keys), None) == "mean":  # An estimate with labels, which belong before it.
        keys = {key: None for key in keys if key not in ("mean", "lower", "upper")} | keys
    return [{key: row.get(key) for key in keys} for row in rows]


def _rows(value: Any, name: str) -> list[Row]:
    """Lists within a record, such as the points of a curve, run down its rows side by side."""
    if isinstance(value, Mapping):
        names = {key: f"{name}_{key}" if name else key for key in value}
        fields = [
            _rows(value[key], name if name and key == "mean" else names[key]) for key in value
        ]
        repeated = (rows * max(map(len, fields)) if len(rows) == 1 else rows for rows in fields)
        lines = zip_longest(*repeated, fillvalue=Row())
        return [{key: cell for part in line for key, cell in part.items()} for line in lines] or [
            {}
        ]
    if isinstance(value, list | tuple) and not all(isinstance(item, str) for item in value):
        return [row for item in value for row in _rows(item, name)]
    return [{} if value is None or value == [] else {name: _cell(value)}]


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, Mapping) for item in value)


def _cell(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
