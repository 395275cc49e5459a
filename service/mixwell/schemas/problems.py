"""What is wrong with a request or its data."""

from collections.abc import Sequence
from typing import Any

from mixwell.schemas.base import Schema


class Problem(Schema):
    """One error or warning."""

    code: str
    """A stable name for this kind of problem, such as `negative_spend`."""
    message: str
    """What is wrong, where, and the way out."""
    field: str | None = None
    """The part of the request, such as `columns.target`."""
    column: str | None = None
    row: int | None = None
    """The first row concerned, counting data rows from 1."""


class InvalidInputError(Exception):
    """The user's request or data cannot be used. The problems are safe to show to them."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(" ".join(problem.message for problem in problems))
        self.problems = list(problems)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems,)


def invalid(code: str, message: str, field: str | None = None) -> InvalidInputError:
    return InvalidInputError([Problem(code=code, message=message, field=field)])
