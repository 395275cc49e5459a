"""Allocations and forecasts against known truth, and how long they take, all over HTTP.

`python -m benchmarks.decisions revenue 1 30`, `sites 1 10` or `speed` runs one part.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import minimize

from benchmarks.harness import holds, mean_and_error, service
from mixwell.panel.panel import Floats, Mask
from mixwell.schemas.simulations import RevenueSimulation, SiteSimulation
from mixwell_workers.simulation.generate import simulate
from mixwell_workers.simulation.simulated import Simulated
from tests.support.api import Api

FAMILIES = ("bayes", "forest")
AHEAD = 13
Figures = dict[str, float]


class Case:
    """A simulation whose last weeks are kept back as a plan."""

    def __init__(self, api: Api, simulated: Simulated) -> None:
        table, self.target = simulated.table, simulated.columns.target
        self.api, self.simulated = api, simulated
        self.is_future: Mask = (table["week"] >= table["week"].unique().sort()[-AHEAD]).to_numpy()
        self.future = table.filter(self.is_future)
        self.past_id = api.upload(table.filter(~self.is_future))

    def request(self, **model: object) -> dict[str, Any]:
        columns = self.simulated.columns.model_dump()
        return {"dataset_id": self.past_id, "columns": columns, "model": model}

    def coverage(self, fit_id: str, future: pl.DataFrame) -> Figures:
        plan_id = self.api.upload(future.drop(self.target))
        job = self.api.run("scenarios", {"fit_id": fit_id, "dataset_id": plan_id})
        rows, total = self.api.table(job, "rows"), self.api.result(job)["total"]
        actual = future[self.target]
        figures = {
            "rows held": actual.is_between(rows["lower"], rows["upper"]).mean(),
            "totals held": float(holds(total, actual.sum())),
        }
        if group := self.simulated.columns.group:
            own = future.group_by(group).agg(pl.sum(self.target)).sort(group)[self.target]
            groups = self.api.table(job, "groups")
            figures["group totals held"] = own.is_between(groups["lower"], groups["upper"]).mean()
        return figures

    def gains(self, fit_id: str) -> tuple[float, float, bool]:
        """The true gain of the default allocation, that of the true optimum within half of
        each channel's spend, and whether the reported gain's interval holds the first."""
        found = self.api.result(self.api.run("allocations", {"fit_id": fit_id}))
        current, optimal = (
            np.array([own[name] for own in found["channels"]]) for name in ("current", "optimal")
        )
        budget, past = current.sum(), ~self.is_future

        def total(shares: Floats) -> float:
            scales = np.tile(shares * budget / current, (len(past), 1))
            return float(self.simulated.expected(scales)[past].sum())

        base = total(current / budget)
        best = minimize(
            lambda shares: (base - total(shares)) / budget,
            current / budget,
            method="SLSQP",
            bounds=np.outer(current, [0.5, 1.5]) / budget,
            constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
            tol=1e-10,
        )
        won, gain = total(optimal / budget) - base, found["gain"]
        return won, -best.fun * budget, holds(gain, won)

    def doubling(self, fit_id: str) -> Figures:
        names, past, held = self.simulated.columns.channels, ~self.is_future, []
        ones = np.ones((len(past), len(names)))
        for name, extra in zip(names, np.eye(len(names)), strict=True):
            truth = (self.simulated.expected(ones + extra) - self.simulated.expected(ones))[
                past
            ].sum()
            job = self.api.run("scenarios", {"fit_id": fit_id, "scale": {name: 2}})
            found = self.api.result(job)["difference"]
            held.append(holds(found, truth))
        return {"doublings held": float(np.mean(held))}


def weekly(api: Api, seed: int) -> Case:
    return Case(api, simulate(RevenueSimulation(simulator="revenue", weeks=156 + AHEAD, seed=seed)))


def revenue_figures(api: Api, seed: int) -> Iterator[dict[str, Any]]:
    case = weekly(api, seed)
    for family in FAMILIES:
        fit_id = api.run("fits", case.request(family=family))
        won, offered, held = case.gains(fit_id)
        yield {
            "family": family,
            "share of the best gain": won / offered,
            "gains held": float(held),
            **case.coverage(fit_id, case.future),
            **case.doubling(fit_id),
        }


def site_figures(api: Api, seed: int) -> Iterator[dict[str, Any]]:
    """Twenty sites are fitted, and ten more open later. The counts are a few a week, since whole
    intervals around counts that are mostly zero must hold more than their level."""
    weeks = 40 + AHEAD
    simulated = simulate(
        SiteSimulation(sites=30, min_periods=weeks, max_periods=weeks, intercept=1.5, seed=seed)
    )
    table, is_open = simulated.table, pl.col("site") <= "S20"
    case = Case(api, replace(simulated, table=table.filter(is_open)))
    opening = table.filter(~is_open, pl.col("week") <= AHEAD)
    for family in FAMILIES:
        fit_id = api.run("fits", case.request(family=family))
        new = case.coverage(fit_id, opening)["group totals held"]
        yield {"family": family, **case.coverage(fit_id, case.future), "new site totals held": new}


def accuracy(api: Api, data: str, seeds: range) -> None:
    figures = {"revenue": revenue_figures, "sites": site_figures}[data]
    table = pl.DataFrame([row for seed in seeds for row in figures(api, seed)])
    print(f"{data}, seeds {seeds[0]} to {seeds[-1]}: mean % ± standard error. Intervals are 90%.")
    for (family,), own in table.partition_by("family", as_dict=True, include_key=False).items():
        for column in own:
            print(f"  {family:7}{column.name:24}{mean_and_error(100 * column.to_numpy(), 1)}")


def speed(api: Api) -> None:
    case = weekly(api, 1)
    fits = {family: api.run("fits", case.request(family=family)) for family in FAMILIES}
    plan_id = api.upload(case.future)
    questions = {
        "what-if": ("scenarios", {"scale": {"tv": 1.2}}),
        "forecast": ("scenarios", {"dataset_id": plan_id}),
        "past budget": ("allocations", {}),
        "future budget": ("allocations", {"dataset_id": plan_id}),
    }

    def seconds(route: str, request: dict[str, Any]) -> float:
        started = perf_counter()
        api.result(api.run(route, request))
        return perf_counter() - started

    def medians() -> dict[tuple[str, str], float]:
        return {
            (family, name): median(seconds(route, {"fit_id": fit_id, **fields}) for _ in range(3))
            for family, fit_id in fits.items()
            for name, (route, fields) in questions.items()
        }

    idle = medians()
    endless = case.request(family="forest", trials=20_000)
    others = [api.submit("fits", endless | {"seed": seed})["id"] for seed in range(4)]
    while "searching" not in str(api.job(others[0], wait=0.2)["progress"]):
        continue
    loaded = medians()
    assert api.job(others[0])["state"] == "running", "The long fits ended too soon."
    for job in others:
        api.post(f"/v1/jobs/{job}/cancel")
    print("Seconds from submit to summary, median of 3: idle, then beside long fits.")
    for (family, name), alone in idle.items():
        print(f"  {family:7}{name:15}{alone:6.2f}{loaded[family, name]:6.2f}")


def main() -> None:
    with service() as api:
        accuracy(api, "revenue", range(1, 31))
        accuracy(api, "sites", range(1, 11))
        speed(api)


if __name__ == "__main__":
    part, *span = sys.argv[1:]
    with service() as client:
        if part == "speed":
            speed(client)
        else:
            accuracy(client, part, range(int(span[0]), int(span[1]) + 1))
