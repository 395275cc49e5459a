"""The report of a comparison."""

import json

from mixwell.report.charts import comparisons
from mixwell.report.comparison_findings import comparison_opening
from mixwell.report.content import Listing, Report, Section
from mixwell.report.provenance import provenance, settings
from mixwell.report.tables import Cell, Table
from mixwell.schemas.comparisons import ComparisonSummary
lazy from mixwell.store.outputs import Outputs


def comparison_report(outputs: Outputs) -> Report:
    summary = ComparisonSummary.model_validate_json(outputs.document("summary"))
    first = comparison_opening(summary)
    disputes = Table.of({"Intervals that do not overlap": [
        own.message.replace("`", "") for own in summary.disagreements
    ]})  # fmt: skip
    errors = "Errors are on periods that each refit had not seen." if summary.folds else ""
    sections = [
        Section(
            "Which forecasts better",
            [
                Listing("The fits", errors, first.table),
                comparisons.forecasts(summary, outputs.optional_table("predictions")),
                comparisons.folds(summary, outputs.optional_table("folds")),
            ],
        ),
        Section(
            "What each says of the channels",
            [
                comparisons.side_by_side(summary, "effect_share"),
                comparisons.side_by_side(summary, "roi"),
                comparisons.side_by_side(summary, "contribution"),
                Listing("Disagreements", "", disputes) if disputes.rows else None,
            ],
        ),
        Section("How they were set up", [_differences(summary)]),
        Section("For the analyst", [settings(summary.request)]),
    ]
    return Report(
        kind="Comparison report",
        title=f"{len(summary.fits)} fits, side by side",
        facts=[f"`{own.label}`" for own in summary.fits],
        opening=first,
        sections=sections,
        provenance=provenance(outputs.job, summary.provenance),
        names=[*(own.channel for own in summary.channels), *(own.label for own in summary.fits)],
    )


def _differences(summary: ComparisonSummary) -> Listing | None:
    if not summary.differences:
        return None
    heads = ["Setting", *(own.label for own in summary.fits)]
    rows = [
        [Cell(own.setting), *(Cell(json.dumps(value, ensure_ascii=False)) for value in own.values)]
        for own in summary.differences
    ]
    table, caption = Table(heads, rows, len(heads)), "With every default resolved."
    return Listing("Settings that differ", caption, table, is_folded=len(rows) > 16)
