"""Text as it was meant: without the differences that nobody can see."""

import polars as pl

from mixwell.data.export import FORMULA_START

# Only among numbers or dates. Among words, `NA` may well be North America.
MISSING = (
    r"(?i)^(n\.?/?a\.?|<na>|nan|nat|null|none|missing|[.?]|\\N"
    r"|#(n/a|nv|div/0!|value!|wert!|ref!|num!|name\?|null!))$"
)
DASH = r"[-\u2010-\u2015\u2212]"


def tidied(text: pl.Series) -> pl.Series:
    """Trimmed, with accents composed, and null where nothing is left."""
    return (
        text.str.replace_all(r"[\x00\u200b\u200e\u200f\ufeff]", "")
        .str.strip_chars()
        .str.normalize("NFC")
        .str.replace(f"^'({FORMULA_START})", "${1}")
        .replace("", None)
    )


def look_alikes(labels: pl.Series) -> str | None:
    """A remark on two labels that differ only in case, spacing or punctuation, if any do."""
    labels = labels.drop_nulls().unique().sort()
    bare = labels.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|[.,]$", "")
    if not (repeated := bare.is_duplicated()).any():
        return None
    one, other = labels.filter(bare == bare.filter(repeated)[0]).head(2)
    return f"`{one}` and `{other}` count as different values. If they are one, spell them alike."
