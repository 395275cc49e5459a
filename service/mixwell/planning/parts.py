"""The rows of a dataset that a fit is about."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from mixwell.ingest.cells.plain import plain_numbers
from mixwell.ingest.findings import Findings, did_you_mean
from mixwell.ingest.names import by_name
from mixwell.panel.roles import Roles
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError, Problem, invalid


@dataclass(frozen=True)
class Part:
    table: pl.DataFrame
    places: pl.Series | None = None
    """Of its rows in the whole table, from 0. None if it is the whole."""

    @classmethod
    def of(cls, table: pl.DataFrame, request: FitRequest) -> Part:
        if not request.where:
            return cls(table)
        roles, chosen = Roles(table, Findings()), pl.repeat(True, table.height, eager=True)
        for name, value in request.where.items():
            if (labels := roles.labels(name, "where")) is None:
                raise InvalidInputError(roles.findings.errors)
            if not (chosen := chosen & (labels == value)).any():
                hint = did_you_mean(value, labels.unique().sort())
                raise invalid("no_rows", f"No row has `{value}` in `{name}`. {hint}", "where")
        columns = {
            name: whole.filter(chosen) if name == request.columns.group else _retyped(whole, chosen)
            for name, whole in by_name(table).items()
        }
        return cls(pl.DataFrame(columns), chosen.arg_true())

    def renumbered(self, problems: list[Problem]) -> list[Problem]:
        """With rows counted as the dataset has them."""
        if (places := self.places) is None:
            return problems

        def number(row: int) -> int:
            return int(places[row - 1]) + 1 if row <= len(places) else row

        def moved(problem: Problem) -> Problem:
            text = re.sub(
                r"(?<=\brow )[1-9]\d*", lambda at: str(number(int(at[0]))), problem.message
            )
            row = problem.row and number(problem.row)
            return problem.model_copy(update={"message": text, "row": row})

        return [moved(problem) for problem in problems]

    @contextmanager
    def renumbering(self) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            raise type(error)(self.renumbered(error.problems)) from None


def _retyped(whole: pl.Series, chosen: pl.Series) -> pl.Series:
    """A typo in other rows has left a column of numbers as text, which must not harm these."""
    cells = whole.filter(chosen)
    if cells.dtype == pl.String and (plain := plain_numbers(cells)) and not plain_numbers(whole):
        return plain.numbers
    return cells
