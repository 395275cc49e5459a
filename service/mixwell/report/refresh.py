"""The part of a fit's report that says what changed since the fit before it."""

from mixwell.report.content import Listing, Section
from mixwell.report.refresh_findings import refresh_findings
from mixwell.report.tables import Cell, Table, estimated
from mixwell.report.voice import Voice
from mixwell.report.words import (
    NOTHING,
    between,
    moment,
    number,
)
from mixwell.schemas.refresh import Refresh
from mixwell.schemas.results import FitSummary


def refresh_section(fit: FitSummary) -> Section:
    if (refresh := fit.refresh) is None:
        return Section("", [])
    caption = "Each channel's contribution over all periods. Each row adds up from left to right."
    parts = [
        Listing("What moved", caption, _change_table(refresh, Voice.of(fit))),
        Listing(
            "Restated history", "Old rows whose values have changed.", _restated_table(refresh)
        ),
    ]
    shown = [part if part.table.rows else None for part in parts]
    return Section("Since the last fit", [*shown], notes=refresh_findings(fit))


def _signed(value: float) -> str:
    return "+" * (value > 0) + number(value) if value else NOTHING


def _change_table(refresh: Refresh, voice: Voice) -> Table:
    rows = refresh.channels
    return Table.of(
        {
            "Channel": [voice.label(row.channel) for row in rows],
            "Before": [estimated(row.before) for row in rows],
            "Rows dropped": [_signed(row.dropped) for row in rows],
            "Data restated": [_signed(row.restated) for row in rows],
            "Old periods, re-estimated": [
                Cell(_signed(row.reestimated), "past the old interval" * row.is_surprise)
                for row in rows
            ],
            "New periods": [estimated(row.new_periods) for row in rows],
            "Now": [estimated(row.after) for row in rows],
        }
    )


def _restated_table(refresh: Refresh) -> Table:
    rows = refresh.restated
    return Table.of(
        {
            "Column": [row.column for row in rows],
            "When": [
                moment(row.end) if row.start == row.end else between(row.start, row.end)
                for row in rows
            ],
            "Rows": [f"{row.rows:,}" for row in rows],
            "Their sum was": [number(row.before, 5) for row in rows],
            "It is now": [number(row.after, 5) for row in rows],
        },
        labels=2,
    )
