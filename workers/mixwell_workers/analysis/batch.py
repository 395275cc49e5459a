"""Many fits in one summary, and in tables with a column `split`."""

from collections.abc import Iterator

import polars as pl

from mixwell.ingest.findings import listed
from mixwell.schemas.batches import BatchChannel, BatchRequest, BatchSummary, Split
from mixwell.schemas.jobs import Job
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import ChannelResult, Check, FitSummary, Health, Provenance, Verdict
from mixwell_workers.analysis.records import flat_table
from mixwell_workers.work import Result

_FIRST = ("split", "id", "state", "verdict", "error", "concerns")


def collect(
    request: BatchRequest,
    jobs: dict[str, Job],
    fits: dict[str, FitSummary],
    warnings: list[Problem],
) -> Result:
    """`fits` has the splits that succeeded."""
    splits = [_split(name, job, fits.get(name)) for name, job in jobs.items()]
    summary = BatchSummary(
        request=request,
        warnings=warnings,
        health=_health(splits),
        fits=splits,
        channels=list(_channels([fit for fit in fits.values() if fit.health.verdict != "fail"])),
        provenance=Provenance(seed=request.fit.seed),
    )
    tables = {"fits": flat_table(Split, splits).select(*_FIRST, pl.exclude(_FIRST))}
    for name, rows in (
        ("channels", [(own, row) for own, fit in fits.items() for row in fit.channels]),
        (
            "refresh",
            [
                (own, row)
                for own, fit in fits.items()
                if fit.refresh
                for row in fit.refresh.channels
            ],
        ),
    ):
        if rows:
            keys = [(own, jobs[own].id, jobs[own].verdict) for own, _ in rows]
            first = pl.DataFrame(keys, ["split", "fit_id", "verdict"], orient="row")
            tables[name] = first.hstack(flat_table(type(rows[0][1]), [row for _, row in rows]))
    if "channels" in tables and tables["channels"]["frequency"].is_null().all():
        tables["channels"] = tables["channels"].drop("^.*frequency.*$")
    return Result(summary, tables=tables)


def _split(name: str, job: Job, fit: FitSummary | None) -> Split:
    found: dict[str, object] = {}
    if fit:
        found["concerns"] = [own.name for own in fit.health.checks if own.verdict != "pass"]
    if fit and (total := fit.total):
        found |= {"spend": total.spend, "contribution": total.contribution, "roi": total.roi}
    if fit and (refresh := fit.refresh):
        found |= {
            "actual": refresh.actual,
            "forecast": refresh.forecast,
            "restated": [own.column for own in refresh.restated],
            "surprises": [own.channel for own in refresh.channels if own.is_surprise],
        }
    error = None if fit else job.why_no_result
    return Split(split=name, id=job.id, state=job.state, verdict=job.verdict, error=error, **found)


def _health(splits: list[Split]) -> Health:
    """One bad split is a reason for care. It takes all of them to make the batch unusable."""
    checks = []
    is_hopeless = all(own.verdict in (None, "fail") for own in splits)
    for name, verdict, fine, fault in (
        ("fitted", None, "Every split was fitted.", "could not be fitted"),
        ("usable", "fail", "No fit failed a health check.", "failed a health check"),
        ("sound", "review", "No fit needs a review.", "should be reviewed"),
    ):
        found = [own.split for own in splits if own.verdict == verdict]
        message = f"{len(found):,} of {len(splits):,} splits {fault}: {listed(found, 5)}."
        judged: Verdict = "pass" if not found else "fail" if is_hopeless else "review"
        checks.append(Check(name=name, verdict=judged, message=message if found else fine))
    return Health.of(checks)


def _channels(fits: list[FitSummary]) -> Iterator[BatchChannel]:
    by_name: dict[str, list[ChannelResult]] = {}
    for row in (row for fit in fits for row in fit.channels if row.spend != 0):
        by_name.setdefault(row.channel, []).append(row)
    for name, rows in by_name.items():
        spend = sum(row.spend or 0 for row in rows) or None
        contribution = sum(row.contribution.mean for row in rows)
        yield BatchChannel(
            channel=name,
            splits=len(rows),
            spend=spend,
            contribution=contribution,
            roi=spend and contribution / spend,
            clearly_positive=sum(row.contribution.lower > 0 for row in rows),
            assumed=sum(row.is_assumed for row in rows),
        )
