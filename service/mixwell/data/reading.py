"""An uploaded file becomes a typed table."""

import polars as pl

from mixwell.data.description import describe
from mixwell.data.limits import DEFAULT_LIMITS, Limits
from mixwell.schemas.datasets import Description, UploadOptions
from mixwell.schemas.problems import invalid


def read_table(
    content: bytes, options: UploadOptions, limits: Limits = DEFAULT_LIMITS
) -> tuple[pl.DataFrame, Description]:
    try:
        table = pl.read_csv(content, try_parse_dates=True, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        raise invalid("unreadable_file", "The file could not be read as CSV.") from error
    limits.check_shape(*table.shape)
    return table, describe(table)
