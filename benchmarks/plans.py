"""Horizons, default allocations and flighting against known truth, with no server.

`python -m benchmarks.plans planted bayes 0 29 FOLDER` runs one part, and keeps its fits there.
"""

import pickle
import sys
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl
from scipy.optimize import LinearConstraint, minimize

from benchmarks import worlds
from benchmarks.harness import mean_and_error
from mixwell.planning.allocations import prepare_allocation
from mixwell.planning.scenarios import prepare_scenario
from mixwell.schemas.allocations import AllocationRequest
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell_workers.analysis.decisions.allocation import run_allocation
from mixwell_workers.analysis.decisions.scenario import run_scenario
from mixwell_workers.jobs.families import load_model
from mixwell_workers.jobs.fit import run_fit
from mixwell_workers.work import Workspace
from tests.decisions.memory import sources

AHEAD, CARRYOVER = 13, 12
WEEKS = 156 + AHEAD + CARRYOVER
WORLDS = {
    "planted": lambda seed: worlds.retailer(seed, WEEKS),
    "own": lambda seed: worlds.own(seed, weeks=WEEKS),
}


class Case:
    """A world, fitted without the horizon and the weeks that it carries into."""

    def __init__(self, world, family, folder):
        self.world, self.channels = world, world.columns["channels"]
        self.past = world.table.height - AHEAD - CARRYOVER
        self.spend = world.table.select(self.channels).to_numpy()
        path = Path(folder) / f"{world.name}_{family}.pickle"
        if not path.exists():
            request = FitRequest(dataset_id="past", columns=world.columns, model={"family": family})
            with tempfile.TemporaryDirectory() as scratch:
                fit = run_fit(world.table[: self.past], request, None, Workspace(Path(scratch), 1))
            fit.files.pop("draws.nc", None)
            path.write_bytes(pickle.dumps(fit))
        self.fit = pickle.loads(path.read_bytes())
        self.model = load_model(self.fit.summary.request, self.fit.files["model.npz"])

    def scenario(self, plan=None):
        asked = {"horizon": AHEAD} if plan is None else {"dataset_id": "plan"}
        request = ScenarioRequest(fit_id="fit", **asked)
        return run_scenario(self.model, prepare_scenario(request, sources(fit=self.fit, plan=plan)))

    def allocation(self, **fields):
        """With the CPU seconds that it took."""
        started, request = (
            process_time(),
            AllocationRequest(fit_id="fit", allow_failed_fit=True, **fields),
        )
        found = run_allocation(self.model, prepare_allocation(request, sources(fit=self.fit)))
        return found, process_time() - started

    def calendar(self, result):
        return result.tables["future"].select(self.channels).to_numpy()

    def effect(self, calendar):
        """What the channels truly bring from the horizon on, if they stop at its end."""
        spend = np.vstack([self.spend[: self.past], calendar, 0 * self.spend[:CARRYOVER]])
        return self.world.effects(spend)[self.past :].sum()

    def best_calendar(self, current, channels):
        """The true optimum for the same budget, with no week above the channel's largest. Each
        channel may move by half of its spend, or as far as the allocation let it."""
        totals, unit = current.sum(axis=0), current.mean()
        low = np.minimum(0.5 * totals, [own.min for own in channels])
        high = np.maximum(1.5 * totals, [own.max for own in channels])
        most = np.maximum(self.spend[: self.past].max(axis=0), current)
        by_channel = np.tile(np.eye(len(totals)), AHEAD)
        found = minimize(
            lambda own: -self.effect(own.reshape(current.shape) * unit) / unit,
            np.tile(totals / AHEAD / unit, AHEAD),
            method="SLSQP",
            bounds=np.c_[0 * most.ravel(), most.ravel() / unit],
            constraints=[
                LinearConstraint(by_channel, low / unit, high / unit + 1e-9),
                LinearConstraint(np.ones(current.size), current.size, current.size),
            ],
            options={"maxiter": 300, "ftol": 1e-5},
        )
        assert found.success, found.message
        return found.x.reshape(current.shape) * unit


def figures(case, with_optimum):
    """Gains are parts of the spend that was split."""
    coming = case.world.table[case.past : case.past + AHEAD]
    actual, built = coming[case.world.columns["target"]].sum(), case.scenario()
    found = {
        f"totals held, from {name}": float(
            own.summary.total.lower <= actual <= own.summary.total.upper
        )
        for name, own in (("horizon alone", built), ("the real plan", case.scenario(coming)))
    }
    past = case.allocation()[0].summary
    scales = [1 if own.scale is None else own.scale for own in past.channels]
    won = case.world.effects(case.spend * scales) - case.world.effects(case.spend)
    found["past: claimed"] = past.gain.mean / past.current_spend
    found["past: true"] = won[: case.past].sum() / past.current_spend
    current = case.calendar(built)
    for name, flighting in (("horizon", False), ("flighting", True)):
        result, found[f"{name}: seconds"] = case.allocation(horizon=AHEAD, flighting=flighting)
        claimed = result.summary.gain.mean + result.summary.gain_after_end.mean
        found[f"{name}: claimed"] = claimed / current.sum()
        found[f"{name}: true"] = (
            case.effect(case.calendar(result)) - case.effect(current)
        ) / current.sum()
    if with_optimum:
        best = case.best_calendar(current, result.summary.channels)
        found["best"] = (case.effect(best) - case.effect(current)) / current.sum()
    return found


def report(kind, family, seeds, folder):
    cases = (Case(WORLDS[kind](seed), family, folder) for seed in seeds)
    table = pl.DataFrame([figures(case, kind == "own") for case in cases])
    print(f"{kind} worlds, {family}, seeds {seeds[0]} to {seeds[-1]}. Intervals are 90%.")
    for name in table.columns[:2]:
        print(f"  {name}: {mean_and_error(100 * table[name].to_numpy(), 0)}%")
    for name in ("past", "horizon", "flighting"):
        true, claimed = table[f"{name}: true"], table[f"{name}: claimed"]
        print(
            f"  {name}: better in {(true > 0).sum()} of {len(true)}; mean true gain "
            f"{true.mean():.1%} of spend; claimed over true {claimed.mean() / true.mean():.2f}"
        )
    if "best" in table.columns:
        won = 100 * table["flighting: true"] / table["best"]
        span = f"from {won.min():.0f} to {won.max():.0f}"
        print(f"  flighting wins {mean_and_error(won.to_numpy(), 0)}% of the true best, {span}")
    ratio = table["flighting: seconds"] / table["horizon: seconds"]
    print(f"  flighting takes {ratio.median():.1f} times as long, and at most {ratio.max():.1f}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for kind in WORLDS:
            for family in ("bayes", "forest"):
                report(kind, family, range(30), folder)


if __name__ == "__main__":
    kind, family, first, last, folder = sys.argv[1:]
    report(kind, family, range(int(first), int(last) + 1), folder)
