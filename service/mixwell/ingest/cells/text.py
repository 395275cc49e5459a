"""Text as it was meant: without the differences that nobody can see."""

import polars as pl

from mixwell.ingest.export import FORMULA_START
from mixwell.ingest.findings import listed

# Only among numbers or dates. Among words, `NA` may well be North America.
MISSING = (
    r"(?i)^(n\.?/?a\.?|<na>|nan|nat|null|none|missing|[.?]|\\N"
    r"|#(n/a|nv|div/0!|value!|wert!|ref!|num!|name\?|null!|spill!|calc!))$"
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


def missing_note(blanks: list[str]) -> list[str]:
    return [f"Read as missing: {listed(blanks)}."] if blanks else []


def looks_like_ids(text: pl.Series) -> bool:
    """All digits, and some are padded with zeros or too long to hold exactly."""
    is_padded = text.str.starts_with("0") & (text.str.len_bytes() > 1)
    return (is_padded | (text.str.len_bytes() > 18)).any() and text.str.contains(r"^\d+$").all()


def bare(labels: pl.Series) -> pl.Series:
    """Without case, spacing or a final stop."""
    return labels.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|[.,]$", "")


def commonest_first(labels: pl.Series) -> pl.Series:
    counts = labels.alias("label").value_counts()
    return counts.sort("count", "label", descending=[True, False])["label"]


def spellings(labels: pl.Series) -> dict[str, str]:
    """Each label that is like an earlier one but for case, spacing or a final stop, with that."""
    labels = labels.unique(maintain_order=True)
    table = pl.DataFrame({"typed": labels, "bare": bare(labels)})
    pairs = table.select("typed", meant=pl.first("typed").over("bare"))
    return dict(pairs.filter(pl.col("typed") != pl.col("meant")).iter_rows())


def look_alikes(labels: pl.Series) -> str | None:
    """A remark on two labels that differ only in case, spacing or punctuation, if any do."""
    labels = labels.drop_nulls().unique().sort()
    plain = bare(labels)
    if not (repeated := plain.is_duplicated()).any():
        return None
    one, other = labels.filter(plain == plain.filter(repeated)[0]).head(2)
    return f"`{one}` and `{other}` look alike. If they are one value, spell them alike."
