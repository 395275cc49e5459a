"""Tables of results as text, for the report and for the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mixwell.report.words import NOTHING, amount, chance, number, percent, span
from mixwell.schemas.base import Estimate
from mixwell.schemas.results import FitSummary, Shares


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """An interval, shown smaller."""


@dataclass(frozen=True)
class Table:
    heads: list[str]
    rows: list[list[Cell]]
    labels: int = 1
    """How many columns at the left hold words rather than numbers."""

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[str | Cell]], labels: int = 1) -> "Table":
        """Columns of numbers that hold none are left out."""
        cells = {
            head: [Cell(cell) if isinstance(cell, str) else cell for cell in column]
            for place, (head, column) in enumerate(columns.items())
            if place < labels or any(cell != NOTHING for cell in column)
        }
        return cls(list(cells), [list(row) for row in zip(*cells.values(), strict=True)], labels)


def estimated(estimate: Estimate | None) -> Cell | str:
    return Cell(number(estimate.mean), span(estimate)) if estimate else NOTHING


def _share(estimate: Estimate | None) -> Cell | str:
    if estimate is None:
        return NOTHING
    return Cell(percent(estimate.mean), f"{percent(estimate.lower)} to {percent(estimate.upper)}")


def channel_table(summary: FitSummary, shares: Shares | None = None) -> Table:
    rows = sorted(summary.channels, key=lambda row: -row.contribution.mean)
    effects = {row.channel: row.effect_share for row in shares.channels} if shares else {}
    return Table.of(
        {
            "Channel": [row.channel for row in rows],
            "Spend": [amount(row.spend) for row in rows],
            "Contribution": [estimated(row.contribution) for row in rows],
            "Share of effect": [_share(effects.get(row.channel)) for row in rows],
            "ROI": [estimated(row.roi) for row in rows],
            "True ROI": [number(row.truth.roi if row.truth else None) for row in rows],
            "Marginal ROI": [estimated(row.marginal_roi) for row in rows],
            "Chance it helps": [chance(row.probability_positive) for row in rows],
        }
    )


def parameter_table(summary: FitSummary) -> Table:
    rows = summary.parameters
    return Table.of(
        {
            "Parameter": [row.name for row in rows],
            "Of": [row.term or "" for row in rows],
            "Mean": [number(row.mean) for row in rows],
            "Interval": [f"{number(row.lower)} to {number(row.upper)}" for row in rows],
            "Truth": [number(row.truth) for row in rows],
            "R-hat": [NOTHING if row.r_hat is None else f"{row.r_hat:.3f}" for row in rows],
            "Bulk ESS": [number(row.ess_bulk) for row in rows],
            "Tail ESS": [number(row.ess_tail) for row in rows],
        },
        labels=2,
    )
