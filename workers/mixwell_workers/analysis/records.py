"""Records of a summary as a tidy table, whose columns follow from their type alone."""

from collections.abc import Sequence
from typing import Any, get_args

import polars as pl
from pydantic import BaseModel

_TYPES = {float: pl.Float64, int: pl.Int64, bool: pl.Boolean}
_ENDS = {"": "mean", "_lower": "lower", "_upper": "upper"}


def flat_table(schema: type[BaseModel], records: Sequence[BaseModel]) -> pl.DataFrame:
    """An estimate `x` becomes `x`, `x_lower` and `x_upper`, and a list becomes text.

    Other nested records are left out.
    """
    columns = []
    for name, field in schema.model_fields.items():
        kind: Any = (get_args(field.annotation) or [field.annotation])[0]
        cells = [getattr(record, name) for record in records]
        if not hasattr(kind, "model_fields"):
            cells = [", ".join(cell) or None if isinstance(cell, list) else cell for cell in cells]
            columns.append(pl.Series(name, cells, _TYPES.get(kind, pl.String)))
        elif "lower" in kind.model_fields:
            for suffix, end in _ENDS.items():
                ends = [cell and getattr(cell, end) for cell in cells]
                columns.append(pl.Series(name + suffix, ends, pl.Float64))
    return pl.DataFrame(columns)
