"""An audit's summary and tables, from the results of its variants."""

import numpy as np
import polars as pl

from mixwell.planning.audits import Audit
from mixwell.planning.variants import gross_target
from mixwell.schemas.audits import AuditSummary, Forecasts, Variant, VariantSummary
from mixwell.schemas.problems import Problem
from mixwell_workers.analysis.audit.grading import Trial, graded, yardsticks
from mixwell_workers.analysis.fitted import rmse
from mixwell_workers.work import Result


def collect(
    audit: Audit,
    done: list[tuple[str, VariantSummary]],
    forecasts: list[pl.DataFrame],
    failed: list[Variant],
) -> Result:
    """`done` has the name and the result of each variant that succeeded."""
    fit, target = audit.fit.summary, gross_target(audit.fit)
    channels, lines = [], []
    for at, (row, yardstick) in enumerate(zip(fit.channels, yardsticks(fit, target), strict=True)):
        trials = [
            Trial(name, result.request.probe, result.channels[at])
            for name, result in done
            if result.request.probe != "planted" or result.channels[at].planted
        ]
        channels.append(graded(row, fit, trials, yardstick))
        lines += [_line(trial, row.spend or np.nan) for trial in trials]
    tables = {"variants": pl.DataFrame(lines).fill_nan(None)}
    if forecasts:
        tables["forecasts"] = pl.concat(forecasts).sort("group", "time")
    ran = [Variant(name=name, probe=result.request.probe) for name, result in done]
    summary = AuditSummary(
        request=audit.request,
        warnings=[
            Problem(code="variant_failed", message=f"No grade allows for {own.name}. {own.skipped}")
            for own in failed
        ],
        target=fit.request.columns.target,
        interval=fit.request.interval,
        channels=channels,
        variants=ran + failed + audit.skipped,
        forecasts=_scored(tables["forecasts"]) if forecasts else None,
    )
    return Result(summary, tables=tables)


def _line(trial: Trial, spend: float) -> dict[str, str | float]:
    result, gained = trial.result, trial.result.contribution
    return {
        "channel": result.channel,
        "variant": trial.name,
        "probe": trial.probe,
        "contribution": gained.mean,
        "lower": gained.lower,
        "upper": gained.upper,
        "roi": gained.mean / spend,
        "roi_lower": gained.lower / spend,
        "roi_upper": gained.upper / spend,
        "planted": float(result.planted),
        "decoy": result.decoy.mean if result.decoy else np.nan,
    }


def _scored(rows: pl.DataFrame) -> Forecasts:
    columns = rows["actual", "mean", "seasonal_naive", "lower", "upper"]
    actual, mean, naive, lower, upper = columns.to_numpy().T
    return Forecasts(
        rmse=rmse(actual, mean),
        seasonal_naive_rmse=rmse(actual, naive),
        coverage=np.mean((lower <= actual) & (actual <= upper)),
    )
