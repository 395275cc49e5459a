"""Which of an export's columns are taken, and which of those are averaged instead of summed."""

import re

import polars as pl

from mixwell.ingest.cells.numbers import read_numbers
from mixwell.ingest.description import words_in
from mixwell.ingest.findings import listed
from mixwell.ingest.names import by_name
from mixwell.ingest.wildcards import expanded
from mixwell.panel.panel import Floats
from mixwell.panel.roles import Roles
from mixwell.schemas.datasets import Source

# Words in a column's name.
MEAN = r"\b(avg|average|mean)\b"
LEVEL = (
    r"\b(price|rate|ratio|share|percent|pct|discount|per|index|temp|temperature|population"
    r"|distribution|unemployment|frequency|ctr|cvr|cp[acm]|roas|roi|aov)\b"
)
MONEY = r"\b(spen[dt]|cost|sales|revenue)$"
IDENTIFIER = r"\b(id|sku|code|zip)$|^(column|unnamed|year|quarter|month|week|day)$"


def read_values(
    roles: Roles, source: Source, field: str, keeps_text: bool
) -> tuple[dict[str, Floats], dict[str, pl.Series]]:
    """Text can be kept only where no rows are put together."""
    keys = (roles.time, source.group, source.names_from)
    others = {name: cells for name, cells in by_name(roles.table).items() if name not in keys}
    if source.values is None:
        chosen = [name for name in others if not re.search(IDENTIFIER, words_in(name))]
        chosen = [name for name in chosen if keeps_text or _is_numeric(others[name])]
        if skipped := [name for name in others if name not in chosen]:
            roles.findings.warn("left_out", f"Left out, as they are no amounts: {listed(skipped)}.")
    else:
        names = [source.values] if isinstance(source.values, str) else source.values
        chosen = expanded(names, others)
    if not chosen and source.values is None:
        message = "No column holds amounts. Name some in `values`."
        roles.findings.error("missing", message, f"{field}.values")
    for name in expanded(source.averages or (), chosen):
        if name not in chosen:
            message = f"`{name}` is in `averages`, but not among the values: {listed(chosen)}."
            roles.findings.error("unknown_column", message, f"{field}.averages", name)
    numbers, texts = {}, {}
    for name in chosen:
        if name in keys:
            message = f"`{name}` cannot be a value, as it is the time, the group or `names_from`."
            roles.findings.error("column_used_twice", message, f"{field}.values", name)
        elif keeps_text and name in others and not _is_numeric(others[name]):
            texts[name] = others[name]
        else:
            numbers[name] = roles.or_unknown(roles.numbers(name, f"{field}.values"))
    return numbers, texts


def _is_numeric(cells: pl.Series) -> bool:
    """Numbers with a typo among them are text, and are to be refused rather than left out."""
    if cells.dtype != pl.String:
        return cells.dtype != pl.Date
    unreadable = read_numbers(cells.drop_nulls().head(100)).unreadable
    return 2 * unreadable.sum() <= len(unreadable)


def averaged(table: pl.DataFrame, source: Source, values: list[str]) -> list[str]:
    if source.averages is not None:
        return expanded(source.averages, values)
    types = table.schema
    return [name for name in values if types[name] == pl.Boolean or _is_a_rate(name)]


def _is_a_rate(name: str) -> bool:
    words = words_in(name)
    if re.search("%| / ", name) or re.search(MEAN, words):
        return True
    return bool(re.search(LEVEL, words) and not re.search(MONEY, words))
