"""What a refresh found, in plain words."""

from mixwell.ingest.findings import counted
from mixwell.report.voice import Voice
from mixwell.report.words import (
    amount,
    between,
    joined,
    named,
    with_span,
)
from mixwell.schemas.refresh import Refresh
from mixwell.schemas.results import FitSummary


def refresh_findings(fit: FitSummary) -> list[str]:
    if (refresh := fit.refresh) is None:
        return []
    found, voice = [_forecast(refresh, fit.request.columns.target)], Voice.of(fit)
    if refresh.restated:
        parts = [f"`{own.column}` in {counted(own.rows, 'row')}" for own in refresh.restated]
        rest = [f"{len(parts) - 4} more columns"] * (len(parts) > 5)
        found.append(f"History has been restated: {joined(parts[: 4 if rest else 5] + rest)}.")
    if refresh.dropped_rows:
        found.append(f"This data lacks {counted(refresh.dropped_rows, 'row')} of the last fit's.")
    if refresh.new_groups:
        found.append(f"The last fit never saw {named(refresh.new_groups)}.")
    if moved := [voice.label(own.channel) for own in refresh.channels if own.is_surprise]:
        found.append(
            f"For the old periods, the estimate of {named(moved)} has left its earlier interval."
        )
    elif refresh.channels:
        found.append("For the old periods, every channel's estimate is within its last interval.")
    return found


def _forecast(refresh: Refresh, target: str) -> str:
    if refresh.start is None or refresh.end is None:
        return "The data has no later period in which to test the last fit's forecast."
    verdict = "outside" if refresh.is_missed else "within"
    return (
        f"From {between(refresh.start, refresh.end)}, `{target}` came to {amount(refresh.actual)}, "
        f"{verdict} the last fit's forecast of {with_span(refresh.forecast)}."
    )
