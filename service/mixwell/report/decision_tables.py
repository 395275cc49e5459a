"""The tables of scenarios and allocations, as text."""

from collections.abc import Callable

import polars as pl

from mixwell.report import words
from mixwell.report.tables import Cell, Table, estimated
from mixwell.report.voice import Voice
from mixwell.report.words import NOTHING, percent
from mixwell.schemas.allocations import AllocationSummary
from mixwell.schemas.base import Estimate
from mixwell.schemas.scenarios import Answer, ScenarioSummary


def amount_of(summary: AllocationSummary, voice: Voice) -> Callable[[float], str]:
    """Words for what it allocates."""
    return words.amount if summary.aim == "visits" else voice.cost


def scenario_table(summary: ScenarioSummary, voice: Voice) -> Table:
    rows = summary.channels
    return Table.of(
        {
            "Channel": [voice.label(row.channel) for row in rows],
            "Spend, unchanged": [voice.cost(row.base_spend) for row in rows],
            "Spend, in the scenario": [voice.cost(row.spend) for row in rows],
            "Change": [_change(row.base_spend, row.spend) for row in rows],
            "Frequency": [words.number(row.frequency) for row in rows],
            "Beyond the data": ["yes" if row.extrapolated else NOTHING for row in rows],
        }
    )


def allocation_table(summary: AllocationSummary, voice: Voice) -> Table:
    rows = summary.channels
    amount = amount_of(summary, voice)
    bounds = {"min": "at the lowest", "max": "at the highest", "fixed": "fixed", None: ""}
    return Table.of(
        {
            "Channel": [voice.label(row.channel) for row in rows],
            "Current": [amount(row.current) for row in rows],
            "Best": [amount(row.optimal) for row in rows],
            "Change": [_change(row.current, row.optimal) for row in rows],
            "Allowed": [
                Cell(f"{amount(row.min)} to {amount(row.max)}", bounds[row.at_bound])
                for row in rows
            ],
            "Frequency now": [words.number(row.current_frequency) for row in rows],
            "Frequency then": [words.number(row.optimal_frequency) for row in rows],
            "Marginal ROI there": [
                estimated(row.marginal_roi, voice.outcome_currency) for row in rows
            ],
        }
    )


def _change(before: float | None, after: float | None) -> str:
    if not before or after is None:
        return NOTHING
    change = round(after / before - 1, 3)
    return "+" * (change > 0) + percent(change or 0)


def category_table(summary: AllocationSummary, voice: Voice) -> Table:
    rows = summary.categories
    return Table.of(
        {
            "Category": [row.category for row in rows],
            "Current": [voice.cost(row.current) for row in rows],
            "Best": [voice.cost(row.optimal) for row in rows],
            "Change": [_change(row.current, row.optimal) for row in rows],
        }
    )


def frontier_table(frontier: pl.DataFrame, voice: Voice) -> Table:
    ends = frontier.select("gain", "gain_lower", "gain_upper").rows()
    gains = [Estimate(mean=mean, lower=lower, upper=upper) for mean, lower, upper in ends]
    return Table.of(
        {
            "Budget": [voice.cost(own) for own in frontier["spend"]],
            "Gain, at the best mix": [estimated(own, voice.outcome_currency) for own in gains],
            "At the current mix": [voice.result(own) for own in frontier["gain_from_budget"]],
            "Total ROI": [voice.result(own) for own in frontier["roi"]],
        }
    )


def assumption_table(summary: Answer, voice: Voice) -> Table:
    """Columns that are treated alike share a row."""
    alike: dict[str, list[str]] = {}
    for own in summary.assumptions:
        said = own.message.removeprefix(f"`{own.column}` ")
        alike.setdefault(said, []).append(voice.label(own.column))
    names = [", ".join(own) for own in alike.values()]
    return Table.of(
        {"The column": [said.removesuffix(".") for said in alike], "Holds for": names}, labels=2
    )
