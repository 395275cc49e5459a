"""What a comparison found, in plain words."""

from mixwell.ingest.findings import counted
from mixwell.report.opening import Opening, worst
from mixwell.report.tables import Cell, Table, error_columns, estimated
from mixwell.report.words import named, number
from mixwell.schemas.base import Estimate
from mixwell.schemas.comparisons import ComparisonSummary

NAIVE = "Seasonal naive"


def comparison_opening(summary: ComparisonSummary, _: None = None) -> Opening:
    concerns = [own.message for own in summary.warnings]
    if (naive := summary.seasonal_naive) and naive.rmse_above_best.mean < 0:
        concerns.append("No fit forecast as well as simply repeating the past did.")
    verdict = worst(["review" if concerns else "pass", *(own.health for own in summary.fits)])
    concerns += [
        f"The health verdict of {own.label} is `{own.health}`. Its own report says why."
        for own in summary.fits
        if own.health != "pass"
    ]
    passed, interval = "Every fit passed its health checks.", summary.request.interval
    return Opening(verdict, passed, concerns, _findings(summary), _table(summary), interval)


def _findings(summary: ComparisonSummary) -> list[str]:
    found = [_best_forecast(summary), *_against_naive(summary), *_differences(summary)]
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


def _against_naive(summary: ComparisonSummary) -> list[str]:
    if (naive := summary.seasonal_naive) is None:
        return []
    gap = naive.rmse_above_best
    verdict = (
        "clearly worse"
        if gap.lower > 0
        else "clearly better"
        if gap.upper < 0
        else "not clearly different"
    )
    return [
        "A seasonal-naive forecast, which repeats the year before or else the last period, has an "
        f"RMSE of {number(naive.metrics['rmse'])}: {verdict}."
    ]


def _differences(summary: ComparisonSummary) -> list[str]:
    settings = [own.setting for own in summary.differences]
    return [f"Their settings differ in {named(settings, 3)}."] if settings else []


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
    rows: list[tuple[Cell, str, dict[str, float | None], Estimate | None]] = [
        (
            Cell(own.label, own.fit_id),
            own.health,
            own.metrics,
            None if own.fit_id == summary.best_fit_id else own.rmse_above_best,
        )
        for own in summary.fits
    ]
    if naive := summary.seasonal_naive:
        rows.append((Cell(NAIVE), "", naive.metrics, naive.rmse_above_best))
    names, healths, metrics, gaps = zip(*rows, strict=True)
    behind = {"RMSE above the best": [*map(estimated, gaps)]}
    return Table.of({"Fit": names, "Health": healths, **error_columns(metrics), **behind}, labels=2)
