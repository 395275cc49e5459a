"""Whether the first-ranked lift test teaches most, and whether stated standard errors hold.

Choices were made on seeds from 1000.
"""

import numpy as np
import polars as pl

from benchmarks import worlds
from benchmarks.accuracy import contributions, scores
from benchmarks.harness import fit_here, mean_and_error
from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell_workers.analysis.experiments.designs import against_controls
from mixwell_workers.jobs import scenario
from tests.decisions.memory import sources
from tests.experiments.asking import WORKSPACE, experiments, measured_lift, true_lift

MODELS = {"bayes": {}, "forest": {"trials": 6}}
COUNTS = {"bayes": {"geos": 10, "retailer": 20}, "forest": {"geos": 4}}
LENGTHS, SEEN_WEEKS = [4, 8, 13], 91


def cuts(kind, seed, family):
    """Misplaced effect, and how far it is cut by the first test, and by another drawn at random."""
    world = getattr(worlds, kind)(seed)

    def fitted(*tests):
        entries = [own.model_dump() | {"lift": true_lift(world, own)} for own in tests]
        result = fit_here(world.table, world.columns, family, lift_tests=entries, **MODELS[family])
        return result, scores(world, contributions(result.summary.model_dump()))["misplaced"]

    result, before = fitted()
    first, *rest = (test.lift_test for test in experiments(result).summary.tests)
    other = rest[np.random.default_rng(seed).integers(len(rest))]
    return before, before - fitted(first)[1], before - fitted(other)[1]


def geo_errors(seed, stores):
    """For each design, the standard error that is stated from the first weeks over the one that
    tests with no effect show in the later ones; then the same with all weeks for both."""
    table = worlds.reference("stores.csv")
    names = np.random.default_rng(seed).choice(table["store"].unique().sort(), stores, False)
    columns = {"target": "sales", "time": "week", "group": "store"}
    request = FitRequest(dataset_id="stores", columns=columns, model={"family": "bayes"})
    whole = prepare(table.filter(pl.col("store").is_in(names.tolist())), request).panel
    sales, everyone = whole.target.reshape(stores, -1), np.ones(stores, dtype=bool)
    for seen, first in ((SEEN_WEEKS, SEEN_WEEKS), (sales.shape[1], LENGTHS[-1])):
        panel, ratios = whole.take(whole.period < seen), []
        for design in against_controls(panel, everyone, panel.period >= seen - 52, LENGTHS, seed):
            arms = sales[design.treated].sum(axis=0), sales[~design.treated].sum(axis=0)
            starts = range(first, sales.shape[1] - design.periods + 1)
            lifts = [measured_lift(design, *arms, start) for start in starts]
            ratios.append(design.standard_error / np.sqrt(np.mean(np.square(lifts))))
        yield ratios


def forecast_errors(seed, family):
    """The lift that a test with no effect shows at each length, in its stated standard errors."""
    world = worlds.retailer(seed)
    past, future = world.table[: -LENGTHS[-1]], world.table[-LENGTHS[-1] :]
    result = fit_here(past, world.columns, family, **MODELS[family])
    stated = dict(experiments(result).tables["designs"]["periods", "standard_error"].rows())
    request = ScenarioRequest(fit_id="fit", dataset_id="plan")
    forecast = scenario.run(request, sources(fit=result, plan=future), WORKSPACE).tables["periods"]
    missed = (future["sales"] - forecast["mean"]).cum_sum()
    return [missed[periods - 1] / stated[periods] for periods in LENGTHS]


def show_geo_errors():
    for stores in (10, 20, 45):
        ratios = np.array([list(geo_errors(seed, stores)) for seed in range(50)])
        for label, own in zip(("later weeks", "all weeks"), ratios.swapaxes(0, 1), strict=True):
            print(
                f"{stores} stores, {label}: stated over seen has a median of {np.median(own):.2f}, "
                f"and is within 30% for {np.mean(np.abs(own - 1) < 0.3):.0%} of {own.size} designs"
            )


def show_forecast_errors(family):
    errors = np.abs([forecast_errors(seed, family) for seed in range(COUNTS[family]["retailer"])])
    print(
        f"{family}, against a forecast: errors have a root mean square of "
        f"{np.sqrt(np.mean(errors**2)):.2f} stated ones, and {np.mean(errors < 1.645):.0%} of "
        f"{errors.size} lie within 90% intervals"
    )


def show_cuts(family, kind):
    before, first, other = np.transpose(
        [cuts(kind, seed, family) for seed in range(COUNTS[family][kind])]
    )
    print(
        f"{family}, {len(before)} {kind} worlds: misplaced {before.mean():.3f}; the first test "
        f"cuts {mean_and_error(first, 3)}, and another channel's {mean_and_error(other, 3)}",
        flush=True,
    )


def main():
    show_geo_errors()
    show_forecast_errors("bayes")
    for family, kinds in COUNTS.items():
        for kind in kinds:
            show_cuts(family, kind)
