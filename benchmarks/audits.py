"""Whether an audit's grades predict the true error of ROI, what each probe adds, and its time.

The limits were chosen on seeds from 1000. The seeds here were not used to choose them.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import polars as pl
from scipy.stats import spearmanr

from benchmarks import trials, worlds
from benchmarks.harness import fit_here, service, timed_fit
from mixwell.planning.audits import audit_of
from mixwell.planning.sources import StoredFit
from mixwell.schemas.audits import AuditRequest, Probe
from mixwell_workers.analysis.audit.collection import collect
from mixwell_workers.analysis.audit.grading import TOLERANCE, WIDEST
from mixwell_workers.jobs.variant import run_variant
from mixwell_workers.work import Workspace


def late(seed):
    """Every other channel acts two weeks after its spend, which the default kernel cannot do."""
    world = worlds.varied(4 * seed + 100)
    early = pl.col(world.columns["channels"][::2]).shift(-2).fill_null(strategy="mean")
    return replace(world, name=f"late_{seed}", table=world.table.with_columns(early))


def sites(seed):
    """The simulated trials in which visits have an effect."""
    names = [name for name, settings in trials.WORLDS.items() if "feedback" not in settings]
    made, columns = trials.world(names[seed % len(names)], seed)
    true = {own.channel: own.contribution for own in made.truth.channels}
    visits = {name: made.table[name].sum() for name in true}
    return worlds.World(f"sites_{seed}", made.table, columns.model_dump(), true, visits)


# Each set's worlds, their number, and the family that fits them.
SETS = {
    "retailer": (worlds.retailer, 16, "bayes"),
    "varied": (worlds.varied, 20, "bayes"),
    "late": (late, 4, "bayes"),
    "geos": (lambda seed: worlds.geos(seed, stores=10), 2, "bayes"),
    "own simulator": (worlds.own, 14, "bayes"),
    "sites": (sites, 3, "bayes"),
    "varied, forest": (worlds.varied, 3, "forest"),
}


def refitted(world, family, **model):
    """An audit of a fit, and each variant's name and result, all worked out in this process."""
    result = fit_here(world.table, world.columns, family, **model)
    outputs = SimpleNamespace(has=result.files.__contains__, file=result.files.__getitem__)
    audit = audit_of(AuditRequest(fit_id="here"), StoredFit(result.summary, outputs, None))
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), 1)
        return audit, [
            (own.name, run_variant(own.request, audit.fit, workspace)) for own in audit.children
        ]


def judged(world, audit, done):
    """A row for each channel: its grade, its true error, and how far each probe moved it."""
    forecasts = [own.tables["forecasts"] for _, own in done if own.tables]
    result = collect(audit, [(name, own.summary) for name, own in done], forecasts, [])
    overall = sum(world.contribution.values()) / sum(world.spend.values())
    forecast = result.summary.forecasts.rmse / result.summary.forecasts.seasonal_naive_rmse
    for row, fitted in zip(result.summary.channels, audit.fit.summary.channels, strict=True):
        true, lines = world.contribution[row.channel], result.tables["variants"]
        moves = lines.filter(channel=row.channel).group_by("probe")
        moves = dict(moves.agg((pl.col("roi") - row.roi.mean).abs().max() / row.tolerance).rows())
        moves["decoy"] = max(moves["decoy"], abs(row.decoy) / row.tolerance)
        moves["planted"] = abs(row.recovered - 1)
        half, audited = ((own.upper - own.lower) / 2 for own in (fitted.roi, row.roi))
        yield {
            "grade": row.grade,
            "error": abs(row.contribution.mean - true) / row.spend / overall,
            "held": fitted.contribution.holds(true),
            "audit held": row.contribution.holds(true),
            "widened": audited / half,
            "strong": fitted.evidence >= 0.9,
            "passes alone": not fitted.is_assumed and half * TOLERANCE <= WIDEST * row.tolerance,
            "failed": row.failed,
            "forecast": forecast,
        } | {probe: moves.get(probe) for probe in get_args(Probe)}


def summed_up(rows):
    if rows.is_empty():
        return "none"
    error, held, audited = rows["error", "held", "audit held"].mean().row(0)
    return f"{len(rows):3}, error {error:.2f}, the fit held {held:.0%} and the audit {audited:.0%}"


def show(rows):
    is_measured = pl.col("grade") == "measured"
    for name, own in [*rows.group_by("set", maintain_order=True), (("all",), rows)]:
        measured, rest = own.filter(is_measured), own.filter(~is_measured)
        print(f"{name[0]:15} measured {summed_up(measured)}; the rest {summed_up(rest)}")
    for grade in ("fragile", "assumed"):
        print(f"{grade}: {summed_up(rows.filter(grade=grade))}")
    widened = rows.filter(is_measured)["widened"].mean()
    print(f"a measured channel's interval grows by {widened - 1:.0%}")
    strong = rows.filter("strong")
    print(f"evidence from 0.9: {strong.select(is_measured.mean()).item():.0%} of {len(strong)}")
    passing = rows.filter("passes alone")
    print(f"by evidence and width alone: {summed_up(passing)}")
    print(f"of those, demoted by refits: {summed_up(passing.filter(~is_measured))}")
    for probe in (*get_args(Probe), "forecast"):
        ran = rows.drop_nulls(probe)
        demoted = passing.filter(pl.col("failed").list.contains(probe))
        print(
            f"{probe:9} rank correlation {spearmanr(ran[probe], ran['error'])[0]:.2f} in "
            f"{len(ran)}; demotes {summed_up(demoted)}; "
            f"{(demoted['failed'].list.len() == 1).sum()} by itself"
        )


def times():
    """From submit to result, on the same idle service."""
    cases = [(worlds.retailer(0), "bayes"), (worlds.retailer(0), "forest"), (sites(0), "bayes")]
    with service() as api:
        for world, family in cases:
            dataset = {"dataset_id": api.upload(world.table), "columns": world.columns}
            seconds, fit = timed_fit(api, dataset, family)
            started = time.perf_counter()
            api.run("audits", {"fit_id": fit["id"]})
            ratio = (time.perf_counter() - started) / seconds
            print(
                f"{world.name}, {family}: a fit {seconds:.1f} s, its audit {ratio:.1f} times that"
            )


def main():
    rows = [
        row | {"set": name}
        for name, (make, count, family) in SETS.items()
        for world in map(make, range(count))
        for row in judged(world, *refitted(world, family))
    ]
    show(pl.DataFrame(rows, infer_schema_length=None))
    times()
