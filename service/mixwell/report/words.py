"""Numbers and names as people read them."""

import unicodedata
from collections.abc import Sequence
from math import floor, log10

from mixwell.schemas.base import Estimate, Time

NOTHING = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"
_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e4, "k"))
# Controls, surrogates, and the marks that reverse the direction of the text after them.
_UNSAFE_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_UNSAFE = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff")


def number(value: float | None, figures: int = 3, currency: str = "") -> str:
    """Such as 0.0123, 1.20, 4,567, 78.9k and $25.00."""
    if value is None:
        return NOTHING
    if currency:
        size = float(f"{abs(value):.{figures}g}")
        text = f"{size:.2f}" if 0.02 <= size < 100 else number(abs(value), figures)
        return _MINUS * (value < 0) + _priced(text, currency)
    figures = max(figures, 4) if 1e3 <= abs(value) < 1e4 else figures
    size, sign = float(f"{abs(value):.{figures}g}"), _MINUS if value < 0 else ""
    if size == 0:
        return "0"
    if not 1e-4 <= size < 1e15:
        return f"{sign}{size:.2e}"
    suffix = next((letter for least, letter in _SUFFIXES if size >= least), "")
    size /= 1000 ** (" kMBT".index(suffix or " "))
    return f"{sign}{size:,.{max(figures - 1 - floor(log10(size)), 0)}f}{suffix}"


def amount(value: float | None, currency: str = "") -> str:
    """A known quantity, which keeps no decimals that it does not have."""
    is_whole = value is not None and value % 1 == 0 and 0 <= value < 1e4
    return _priced(f"{value:,.0f}", currency) if is_whole else number(value, currency=currency)


def _priced(size: str, currency: str) -> str:
    return currency + "\N{NO-BREAK SPACE}" * currency[-1:].isalpha() + size


def percent(value: float | None) -> str:
    if value is None:
        return NOTHING
    digits = 1 if 0 < abs(value) < 0.0995 else 0
    return f"{value:,.{digits}%}".replace("-", _MINUS)


def chance(value: float) -> str:
    """A share of draws never proves certainty."""
    return ">99%" if value > 0.99 else "<1%" if value < 0.01 else f"{value:.0%}"


def _figures(estimate: Estimate) -> int:
    """Enough to tell the ends of a narrow interval apart."""
    width = estimate.upper - estimate.lower
    return 3 + sum(0 < width < abs(estimate.mean) * part for part in (0.05, 0.005))


def middle(estimate: Estimate, currency: str = "") -> str:
    return number(estimate.mean, _figures(estimate), currency)


def span(estimate: Estimate, currency: str = "") -> str:
    figures = _figures(estimate)
    return " to ".join(number(end, figures, currency) for end in (estimate.lower, estimate.upper))


def with_span(estimate: Estimate | None, interval: float | None = None, currency: str = "") -> str:
    """The first estimate in a text names its `interval`."""
    if estimate is None:
        return NOTHING
    kind = f"{level(interval)} interval " if interval else ""
    return f"{middle(estimate, currency)} ({kind}{span(estimate, currency)})"


def moment(time: Time) -> str:
    return f"period {time}" if isinstance(time, int) else str(time)


def between(start: Time, end: Time) -> str:
    return f"{moment(start)} to {end}"


def level(interval: float) -> str:
    return f"{interval * 100:g}%"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def named(names: Sequence[str], most: int = 5) -> str:
    """Backticks mark the user's own names, as they do in every message of the service."""
    rest = [f"{len(names) - most:,} more"] if len(names) > most + 1 else []
    return joined([f"`{name}`" for name in names[: most if rest else None]] + rest)


def printable(text: str) -> str:
    """Without what would steer a terminal or break an SVG file."""
    if text.isprintable():
        return text
    return "".join(
        " " if letter in _UNSAFE or unicodedata.category(letter) in _UNSAFE_CATEGORIES else letter
        for letter in text
    )
