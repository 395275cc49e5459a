"""What a comparison found, in plain words."""

from mixwell.ingest.findings import counted
from mixwell.report.opening import Opening, worst
from mixwell.report.tables import Cell, Table, error_columns, estimated
from mixwell.report.words import named, number
from mixwell.schemas.comparisons import ComparisonSummary


def comparison_opening(summary: ComparisonSummary, _: None = None) -> Opening:
    concerns = [own.message for own in summary.warnings]
    verdict = worst(["review" if concerns else "pass", *(own.health for own in summary.fits)])
    concerns += [
        f"The health verdict of {own.label} is `{own.health}`. Its own report says why."
        for own in summary.fits
        if own.health != "pass"
    ]
    passed, interval = "Every fit passed its health checks.", summary.request.interval
    return Opening(verdict, passed, concerns, _findings(summary), _table(summary), interval)


def _findings(summary: ComparisonSummary) -> list[str]:
    found = [_best_forecast(summary)]
    for side, verb in (("above", "more"), ("below", "less")):
        agreed = [
            own.channel
            for own in summary.channels
            if own.agree_on_side and any(view.side == side for view in own.fits)
        ]
        if agreed:
            found.append(
                f"By every fit's best estimate, {named(agreed)} earned {verb} per unit of spend "
                "than the average channel."
            )
    if split := [own.channel for own in summary.channels if own.agree_on_side is False]:
        found.append(f"The fits differ on whether {named(split)} beat the average.")
    if disputed := list(dict.fromkeys(own.channel for own in summary.disagreements)):
        found.append(
            f"They clearly disagree about {named(disputed)}, where their intervals do not overlap. "
            "An experiment would settle it."
        )
    elif any(len(own.fits) > 1 for own in summary.channels):
        found.append("For every channel that they share, their intervals overlap.")
    return found


def _best_forecast(summary: ComparisonSummary) -> str:
    best = next((own for own in summary.fits if own.fit_id == summary.best_fit_id), None)
    if best is None:
        return "No forecasts were tested. Set `folds` to learn which fit predicts better."
    close = [
        own.label
        for own in summary.fits
        if own is not best and own.rmse_above_best and own.rmse_above_best.lower <= 0
    ]
    doubt = f"But the test cannot tell it from {named(close)}." if close else "Its lead is clear."
    return (
        f"`{best.label}` forecast best over {counted(len(summary.folds), 'fold')} of unseen "
        f"periods, with an RMSE of {number(best.metrics.get('rmse'))}. {doubt}"
    )


def _table(summary: ComparisonSummary) -> Table:
    rows = summary.fits
    behind = [None if row.fit_id == summary.best_fit_id else row.rmse_above_best for row in rows]
    return Table.of(
        {
            "Fit": [Cell(row.label, row.fit_id) for row in rows],
            "Health": [row.health for row in rows],
            **error_columns([row.metrics for row in rows]),
            "RMSE above the best": [estimated(gap) for gap in behind],
        },
        labels=2,
    )
