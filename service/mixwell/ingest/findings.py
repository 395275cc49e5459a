"""Errors and warnings, gathered so that a user sees all of them at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from mixwell.schemas.problems import InvalidInputError, Problem


@dataclass
class Findings:
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def error(
        self,
        code: str,
        message: str,
        field: str | None = None,
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        problem = Problem(code=code, message=message, field=field, column=column, row=row)
        if problem not in self.errors:
            self.errors.append(problem)

    def warn(
        self, code: str, message: str, column: str | None = None, row: int | None = None
    ) -> None:
        problem = Problem(code=code, message=message, column=column, row=row)
        if problem not in self.warnings:
            self.warnings.append(problem)

    def raise_errors(self) -> None:
        if self.errors:
            raise InvalidInputError(self.errors)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists some."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(name.strip().casefold(), by_folded, n=1):
        return f"Did you mean `{by_folded[close[0]]}`?"
    return f"There are: {listed(by_folded.values())}."


def listed(names: Iterable[str], most: int = 12) -> str:
    quoted = [f"`{shortened(name)}`" for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def shortened(value: object) -> str:
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    """Such as 0.0123, 45.6 and 78,901."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
