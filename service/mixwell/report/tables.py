"""Tables of results as text, for the report and for the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mixwell.report.advice import rating
from mixwell.report.voice import Voice
from mixwell.report.words import NOTHING, chance, middle, number, percent, span
from mixwell.schemas.base import Estimate
from mixwell.schemas.results import ChannelResult, Cost, FitSummary, Shares, Total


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
    def of(cls, columns: Mapping[str, Sequence[str | Cell]], labels: int = 1) -> Table:
        """Columns of numbers that hold none are left out."""
        cells = {
            head: [Cell(cell) if isinstance(cell, str) else cell for cell in column]
            for place, (head, column) in enumerate(columns.items())
            if place < labels or any(cell != NOTHING for cell in column)
        }
        return cls(list(cells), [list(row) for row in zip(*cells.values(), strict=True)], labels)


def estimated(estimate: Estimate | None, currency: str = "") -> Cell | str:
    return Cell(middle(estimate, currency), span(estimate, currency)) if estimate else NOTHING


def _share(estimate: Estimate | None) -> Cell | str:
    if estimate is None:
        return NOTHING
    return Cell(percent(estimate.mean), f"{percent(estimate.lower)} to {percent(estimate.upper)}")


def _evidence(row: ChannelResult, fit: FitSummary) -> Cell | str:
    if row.evidence is None:
        return NOTHING
    return Cell(f"{row.evidence:.0%}", rating(row, fit).lower())


def _returns(rows: Sequence[ChannelResult | Total], voice: Voice) -> dict[str, list[Cell | str]]:
    currency = voice.outcome_currency
    costs = [Cost.of(row.roi) if voice.tells_cost else None for row in rows]
    return {
        voice.effort.capitalize(): [voice.cost(row.spend) for row in rows],
        "Contribution": [estimated(row.contribution, currency) for row in rows],
        "ROI": [estimated(row.roi, currency) for row in rows],
        "Cost per outcome": [
            Cell(voice.each(own), voice.cost_span(own)) if own else NOTHING for own in costs
        ],
    }


def channel_table(summary: FitSummary, shares: Shares | None = None) -> Table:
    rows, voice = (
        sorted(summary.channels, key=lambda row: -row.contribution.mean),
        Voice.of(summary),
    )
    effects = {row.channel: row.effect_share for row in shares.channels} if shares else {}
    return Table.of(
        {
            "Channel": [voice.label(row.channel) for row in rows],
            **_returns(rows, voice),
            "True ROI": [number(row.truth.roi if row.truth else None) for row in rows],
            "Marginal ROI": [estimated(row.marginal_roi, voice.outcome_currency) for row in rows],
            "Share of effect": [_share(effects.get(row.channel)) for row in rows],
            "Chance it helps": [chance(row.probability_positive) for row in rows],
            "Evidence": [_evidence(row, summary) for row in rows],
        }
    )


def category_table(summary: FitSummary) -> Table:
    rows, voice = list(summary.categories.values()), Voice.of(summary)
    names = summary.request.columns.categories
    members = [", ".join(map(voice.label, names[name])) for name in summary.categories]
    return Table.of(
        {
            "Category": [Cell(*own) for own in zip(summary.categories, members, strict=True)],
            **_returns(rows, voice),
            "Share of the total": [_share(row.share) for row in rows],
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


def control_table(summary: FitSummary) -> Table:
    """What a fit with no channels has to tell."""
    rows = [row for row in summary.parameters if row.name == "control"]
    is_log = getattr(summary.request.model, "is_multiplicative", False)
    slopes = [Estimate(mean=row.mean, lower=row.lower, upper=row.upper) for row in rows]
    return Table.of(
        {
            "Control": [row.term or "" for row in rows],
            "Effect of one unit" + ", on the log scale" * is_log: list(map(estimated, slopes)),
        }
    )


def error_columns(rows: Sequence[Mapping[str, float | None]]) -> dict[str, list[str]]:
    fits = [row.get("r2") for row in rows]
    return {
        "RMSE": [number(row.get("rmse")) for row in rows],
        "NRMSE": [percent(row.get("nrmse")) for row in rows],
        "MAPE": [percent(row.get("mape")) for row in rows],
        "R²": [number(None if r2 is None else round(r2, 3)) for r2 in fits],
        "Within the interval": [percent(row.get("coverage")) for row in rows],
    }
