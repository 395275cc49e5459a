"""A user's column names are kept apart from their columns while those are worked on.

Polars takes a name such as `^cost ($)$` for a pattern wherever it looks a column up, and most
methods of a series look the series up by its own name. So take columns out with these functions,
and put them together again with `pl.DataFrame({name: cells})`.
"""

import polars as pl


def cells_of(table: pl.DataFrame, name: str) -> pl.Series:
    return table.get_column(name).alias("cells")


def by_name(table: pl.DataFrame) -> dict[str, pl.Series]:
    return {column.name: column.alias("cells") for column in table}
