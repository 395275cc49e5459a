"""A breakdown's time, as a multiple of that of a scenario that halves one channel."""

import os
from functools import partial
from pathlib import Path
from time import process_time

import polars as pl

from mixwell.schemas.breakdowns import BreakdownRequest
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell.schemas.simulations import RevenueSimulation, SiteSimulation
from mixwell_workers.jobs import breakdown, scenario
from mixwell_workers.simulation.generate import simulate
from mixwell_workers.work import Workspace
from tests.decisions.memory import sources
from tests.support.fits import FAMILIES, fit

ROUNDS = 3
FULL = {"bayes": {"chains": 4, "draws": None}, "forest": {"trials": 20}}


def datasets():
    simulations = {
        "5 channels, 156 weeks": RevenueSimulation(simulator="revenue"),
        "20 geos": RevenueSimulation(simulator="revenue", geos=20),
        "100 sites": SiteSimulation(),
    }
    for name, settings in simulations.items():
        simulated = simulate(settings)
        yield name, simulated.table, simulated.columns
    if folder := os.environ.get("MIXWELL_REFERENCE_DATA"):
        table = pl.read_csv(Path(folder) / "retail_wide.csv", try_parse_dates=True)
        columns = {"target": "sales", "time": "wk_strt_dt"}
        columns["channels"] = table.select("^mdsp_.*$").columns
        columns["controls"] = table.select("^(me|st|mrkdn|hldy)_.*$").columns
        yield "the retailer", table, columns


def seconds(job, request, result):
    """Of the processor, from the stored fit to the tables."""
    started = process_time()
    job.run(request, sources(fit=result), Workspace(Path(), 1))
    return process_time() - started


def main() -> None:
    for name, table, columns in datasets():
        for family in FAMILIES:
            result = fit(table, columns, family, **FULL[family])
            times = table[result.summary.request.columns.time].unique().sort()
            halves = {"window": {"start": times[len(times) // 2]}}
            halves["against"] = {"end": times[len(times) // 2 - 1]}
            halved = {result.summary.channels[0].channel: 0.5}
            asked = partial(BreakdownRequest, fit_id="fit")
            jobs = {
                "scenario": (scenario, ScenarioRequest(fit_id="fit", scale=halved)),
                "whole": (breakdown, asked()),
                "due-to": (breakdown, asked(**halves)),
                "by period": (breakdown, asked(by="period")),
            }
            rounds = [[seconds(*job, result) for job in jobs.values()] for _ in range(ROUNDS)]
            unit, *others = map(min, zip(*rounds, strict=True))
            ratios = zip(list(jobs)[1:], others, strict=True)
            told = ", ".join(f"{kind} {own / unit:.2f}" for kind, own in ratios)
            print(f"{name}, {family}: a scenario takes {unit:.2f} s; {told}", flush=True)
