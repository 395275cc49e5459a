"""Numbers with currencies, thousands marks, decimal commas, brackets and percentages."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from mixwell.ingest.cells.text import DASH

Mark = Literal["point", "comma"]

CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|kr\.?|zł"
)
# What is left of a cell once its currency and its percent sign are gone.
SIGNED = r"^(?:(?<before>[-+])?|(?<open>\())\s*(?<digits>[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?)"
SIGNED += r"\s*(?:(?<after>-)?|(?<close>\)))$"


def _spelling(decimal: str, thousands: str) -> str:
    whole = (
        rf"\d+|[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+"
        rf"|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"  # 12,34,567 as in India
    )
    return rf"^(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"


SPELLINGS: dict[Mark, str] = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}


@dataclass(frozen=True)
class Numbers:
    """Cells read with each decimal mark. A cell that is no number with a mark is null there."""

    readings: dict[Mark, pl.Series]
    currency: pl.Series
    is_percentage: pl.Series
    is_dash: pl.Series

    @property
    def unreadable(self) -> pl.Series:
        return self.readings["point"].is_null() & self.readings["comma"].is_null()


def read_numbers(cells: pl.Series) -> Numbers:
    cell, digits = pl.col("cell"), pl.col("digits")
    plain = cell.str.normalize("NFKC").str.replace_all(DASH, "-").str.replace_all("\u2019", "'")
    bare = cell.str.replace(CURRENCY, "").str.replace(r"%(\)?)$", "${1}").str.strip_chars()
    is_dash = pl.col("bare").str.contains("^-+$")
    is_negative = pl.any_horizontal(pl.col("before") == "-", pl.col("open", "after").is_not_null())
    is_sound = (pl.col("open").is_null() == pl.col("close").is_null()) & (
        pl.col("before").is_null() | pl.col("after").is_null()
    )

    def reading(mark: Mark) -> pl.Expr:
        thousands, decimal = ",." if mark == "point" else ".,"
        text = digits.str.replace_many([thousands, "'", " ", decimal], ["", "", "", "."])
        size = text.cast(pl.Float64, strict=False)
        size = pl.when("is_percentage").then((size / 100).round_sig_figs(15)).otherwise(size)
        number = pl.when(is_negative).then(-size).otherwise(size)
        is_number = is_sound & digits.str.contains(SPELLINGS[mark]) & size.is_finite()
        return pl.when(is_dash).then(0.0).when(is_number).then(number).alias(mark)

    read = (
        pl.LazyFrame({"cell": cells})
        .select(plain)
        .select(
            bare=bare,
            # A currency stands beside the digits, not among them.
            currency=cell.str.extract(
                rf"^[-+( ]*({CURRENCY})|\d ?({CURRENCY})[-) ]*$", 0
            ).str.extract(f"({CURRENCY})"),
            has_currency=cell.str.contains(CURRENCY),
            is_percentage=cell.str.contains(r"%\)?$"),
        )
        .with_columns(
            bare=pl.when(pl.col("has_currency") == pl.col("currency").is_not_null()).then("bare")
        )
        .with_columns(pl.col("bare").str.extract_groups(SIGNED).struct.unnest())
        .select(reading("point"), reading("comma"), "currency", "is_percentage", is_dash=is_dash)
        .collect()
    )
    readings: dict[Mark, pl.Series] = {"point": read["point"], "comma": read["comma"]}
    return Numbers(readings, read["currency"], read["is_percentage"], read["is_dash"])


def narrowed(numbers: pl.Series) -> pl.Series:
    """Integers, if every number is whole."""
    if numbers.dtype.is_float() and ((numbers == numbers.floor()) & (numbers.abs() < 2**53)).all():
        return numbers.cast(pl.Int64)
    return numbers
