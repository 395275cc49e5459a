"""Dates in their many spellings, and which of day and month comes first."""

import re

import numpy as np
import polars as pl

from mixwell.ingest.periods import settle_grid

# `dmy`, `mdy` or `ymd`
Order = str

MONTHS = (
    "jan(?:uary?)?|jän(?:ner)?", "feb(?:ruary?)?", "mar(?:ch)?|märz?|mrz", "apr(?:il)?", "may|mai",
    "jun[ei]?", "jul[yi]?", "aug(?:ust)?", "sep(?:t|tember)?", "o[ck]t(?:ober)?", "nov(?:ember)?",
    "de[cz](?:ember)?",
)  # fmt: skip
SHORT_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
CLOCK = (
    r"(?:t|,? +)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?) ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?$"
)
MIDNIGHT = r"^(?:0?0:00[0:.,]*|12:00[0:.]* ?am)$"
YEAR, NUMBER, MONTH = r"((?:19|20)\d\d)", r"(\d\d?)", "([a-z]{3})"

# Once its parts are split by single spaces: a cell's shape, how to rewrite it, and its format.
Spelling = tuple[str, str, str]
CERTAIN: list[Spelling] = [
    (rf"{YEAR} {NUMBER} {NUMBER}", "$1 $2 $3", "%Y %m %d"),
    (rf"{YEAR} {MONTH} {NUMBER}", "$1 $2 $3", "%Y %b %d"),
    (rf"{NUMBER} {MONTH} {YEAR}", "$3 $2 $1", "%Y %b %d"),
    (rf"{MONTH} {NUMBER} {YEAR}", "$3 $1 $2", "%Y %b %d"),
    (rf"{NUMBER} {MONTH} (\d\d)", "$3 $2 $1", "%y %b %d"),
    (rf"{MONTH} {NUMBER} (\d\d)", "$3 $1 $2", "%y %b %d"),
    (rf"{MONTH} {YEAR}", "$2 $1 1", "%Y %b %d"),
    (rf"{YEAR} {MONTH}", "$1 $2 1", "%Y %b %d"),
    (rf"{YEAR} ?w{NUMBER}", "$1 $2 1", "%G %V %u"),
    (rf"{YEAR} ?w(\d\d) ?(\d)", "$1 $2 $3", "%G %V %u"),
    (rf"[ck]?w ?{NUMBER} {YEAR}", "$2 $1 1", "%G %V %u"),
]
MONTH_NUMBERS: list[Spelling] = [
    (rf"{YEAR}(?: | ?m){NUMBER}", "$1 $2 1", "%Y %m %d"),
    (rf"{NUMBER} {YEAR}", "$2 $1 1", "%Y %m %d"),
]
WEEK_NUMBERS: list[Spelling] = [(shape, parts, "%G %V %u") for shape, parts, _ in MONTH_NUMBERS]
SHORT_YEARS: list[Spelling] = [(rf"{MONTH} (\d\d)", "$2 $1 1", "%y %b %d")]
ORDERED: dict[Order, list[Spelling]] = {
    "dmy": [
        (rf"{NUMBER} {NUMBER} {YEAR}", "$3 $2 $1", "%Y %m %d"),
        (rf"{NUMBER} {NUMBER} (\d\d)", "$3 $2 $1", "%y %m %d"),
    ],
    "mdy": [
        (rf"{NUMBER} {NUMBER} {YEAR}", "$3 $1 $2", "%Y %m %d"),
        (rf"{NUMBER} {NUMBER} (\d\d)", "$3 $1 $2", "%y %m %d"),
    ],
    "ymd": [(rf"(\d\d) {NUMBER} {NUMBER}", "$1 $2 $3", "%y %m %d")],
}


def without_clock(cells: pl.Series) -> tuple[pl.Series, bool]:
    """The date part in lower case, and whether any cell had a time other than midnight."""
    cells = cells.str.normalize("NFKC").str.to_lowercase()
    clocks = cells.str.extract(CLOCK)
    return cells.str.replace(CLOCK, ""), not clocks.str.contains(MIDNIGHT).all()


def read_dates(days: pl.Series, name: str) -> dict[Order, pl.Series]:
    """Cells without a clock, read in each order. A cell that is no date in an order is null.

    The column's name tells the weeks of `2024-05` from its months.
    """
    words = days.str.replace(WEEKDAY, "").str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}")
    words = words.str.replace_all(r"[-/.,' 年月日]+", " ").str.strip_chars()
    if words.str.contains("[a-z]").any():
        words = _with_short_months(words)
    is_weekly = re.search(r"week|woche|\b(wk|kw|cw)\b", name.lower().replace("_", " "))
    certain = _parse(words, CERTAIN + (WEEK_NUMBERS if is_weekly else MONTH_NUMBERS))
    if not certain.has_nulls():
        return dict.fromkeys(ORDERED, certain)
    # `Jan-16` is a month only if it makes a run of months. Otherwise it may be a day.
    months = _parse(words, SHORT_YEARS)
    if not months.has_nulls() and evenness(months) == 1 and months.dt.month().n_unique() > 1:
        return dict.fromkeys(ORDERED, months)
    readings = {order: certain.fill_null(_parse(words, ORDERED[order])) for order in ORDERED}
    # A short year comes first in 24-03-04, but hardly ever in 24/03/04 or 24.03.04.
    is_usual = days.str.contains("-").all() or evenness(readings["ymd"]) >= 0.8
    if not is_usual and not (readings["dmy"].has_nulls() and readings["mdy"].has_nulls()):
        readings["ymd"] = certain
    return readings


def _with_short_months(words: pl.Series) -> pl.Series:
    for spelled, short in zip(MONTHS, SHORT_MONTHS.split(), strict=True):
        words = words.str.replace(rf"(^|\d| )(?:{spelled})($|\d| )", f"${{1}} {short} ${{2}}")
    for quarter, short in enumerate(SHORT_MONTHS.split()[::3], start=1):
        words = words.str.replace(rf"q{quarter}\b", f" {short} ")
    return words.str.replace_all(" +", " ").str.strip_chars()


def _parse(words: pl.Series, spellings: list[Spelling]) -> pl.Series:
    word = pl.first()
    dates = (
        pl.when(word.str.contains(f"^{shape}$"))
        .then(word.str.replace(f"^{shape}$", parts))
        .str.to_date(spelling, strict=False)
        for shape, parts, spelling in spellings
    )
    return words.to_frame().select(pl.coalesce(dates)).to_series()


def evenness(dates: pl.Series) -> float:
    """The part of the periods from first to last that these dates fill. Zero if under three."""
    times = dates.drop_nulls().unique().sort().to_numpy()
    if len(times) < 3:
        return 0.0
    grid = settle_grid(times[:-1], times[1:])
    periods = np.ptp(grid.ticks(times)) / grid.step
    on_grid = grid.fits(times[:-1], times[1:]).mean()
    return float(on_grid * min(1, (len(times) - 1) / periods))


def order_by_spacing(readings: dict[Order, pl.Series]) -> Order | None:
    """The order, if there is one, in which the dates are far more evenly spaced."""
    scores = {order: evenness(dates) for order, dates in readings.items()}
    best, second = sorted(scores, key=lambda order: -scores[order])[:2]
    is_even = scores[best] >= 0.8 and scores[best] >= 1.5 * scores[second]
    is_dense = readings[best].n_unique() >= 8 and scores[best] > 5 * scores[second]
    return best if is_even or is_dense else None
