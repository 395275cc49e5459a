"""Effects and forecasts on simulated trials, against their truth and a Poisson-gamma forecast."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.stats import nbinom

from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.results import Health
from mixwell.schemas.simulations import SiteSimulation
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.decisions.forecast import Forecast
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import without_targets
from mixwell_workers.jobs.families import fit_family
from mixwell_workers.simulation.sites import simulate_sites
from mixwell_workers.work import Workspace

WEEKS, AHEAD = 60, 26
# A CRA visit brings about 0.4 screens.
TRIAL = {
    "sites": 50,
    "min_periods": WEEKS + AHEAD,
    "max_periods": WEEKS + AHEAD,
    "intercept": -1.0,
    "age_effect": 0,
    "us_effect": 0,
    "group_sd": 0.6,
    "noise_sd": 0.2,
    "cra_rate": 0.12,
    "msl_rate": 0.06,
}
IDLE = {"drift_sd": 0.5, "intercept": -0.6, "cra_effect": 0, "msl_effect": 0, "cra_rate": 0.08}
WORLDS = {
    "steady": {},
    "drift and bursts": {"drift_sd": 0.4, "burst_rate": 0.015, "dormant_share": 0.2},
    "visits follow slumps": IDLE | {"feedback": -1.2},
    "visits follow surges": IDLE | {"feedback": 1.2},
    "start-up": {"opening_visit": True, "waiting_pool": 5, "opening_periods": 45},
    "countries": {"countries": 5, "opening_periods": 20},
}


def world(name, seed):
    """Its simulation, and the columns to fit. No hand-made control is among them."""
    made = simulate_sites(SiteSimulation(**TRIAL | WORLDS[name], seed=seed))
    return made, made.columns.model_copy(update={"controls": []})


def judged(name, seed, model):
    made, columns = world(name, seed)
    request = FitRequest(dataset_id="trial", columns=columns, model=model)
    whole = prepare(made.table, request).panel
    past = whole.period < WEEKS
    prepared = prepare(made.table.filter(past), request)
    with tempfile.TemporaryDirectory() as folder:
        fit = fit_family(prepared.panel, prepared.request, Workspace(Path(folder), 1))

    ones, visits = np.ones((len(whole), 2)), whole.exposure[past, 0].sum()
    truth = (made.expected(ones) - made.expected(ones * [0, 1]))[past].sum() / visits
    both = totals(fit.model, prepared.panel, prepared.panel.observed, np.array([[1, 1], [0, 1.0]]))
    roi = (both[0, 0] - both[1, 0]) / visits
    low, high = np.quantile(roi, [0.05, 0.95])

    fitted = FittedRows.of(fit.model, prepared.panel, prepared.panel.observed, 0.9, seed)

    # The plan is the visits that came.
    plan = without_targets(whole, ~past)
    [sums] = Forecast.of(fit.model, plan, plan, ~past, [plan.group], 0.9, seed).sums
    actual = np.bincount(whole.group[~past], whole.target[~past])
    own, plain = _scores(sums[1], actual, seed), _scores(_poisson_gamma(whole, past), actual, seed)
    return {
        "truth": truth,
        "bias": roi.mean() - truth,
        "ROI held": low <= truth <= high,
        "ROI width": high - low,
        **own,
        **{f"plain {key}": value for key, value in plain.items()},
        "started again": fit.metrics.get("sampling_attempts", 1) > 1,
        "doubted": bool(Health.of(fit.residual_checks(fitted)).causal_doubts),
    }


def _poisson_gamma(whole, past):
    """[site, draw] Each site keeps a rate of its own, from a gamma that is fitted to all."""
    events, weeks, ahead = (
        np.bincount(whole.group, own) for own in (whole.target * past, past, ~past)
    )

    def loss(logs):
        shape, rate = np.exp(logs)
        return -nbinom.logpmf(events, shape, rate / (rate + weeks)).sum()

    shape, rate = np.exp(minimize(loss, [0, 0], method="Nelder-Mead").x)
    chance = (rate + weeks) / (rate + weeks + ahead)
    return nbinom.rvs(shape + events, chance, size=(4000, len(events)), random_state=0).T


def _scores(draws, actual, seed):
    """Of 90% intervals. Counts tie, and an interval holds its ends, so ties are also split at
    random, which makes an exact forecast hold exactly 90%."""
    total, (low, high) = actual.sum(), np.quantile(draws.sum(axis=0), [0.05, 0.95])
    below, tied = ((own(draws, actual[:, None])).mean(axis=1) for own in (np.less, np.equal))
    rank = below + tied * np.random.default_rng(seed).random(len(actual))
    ends = np.quantile(draws, [0.05, 0.95], axis=1)
    return {
        "total held": low <= total <= high,
        "sites held": np.mean((ends[0] <= actual) & (actual <= ends[1])),
        "sites held, ties split": np.mean(np.abs(rank - 0.5) <= 0.45),
        "width": (high - low) / total,
        "error": draws.sum(axis=0).mean() / total - 1,
        "interval score": (high - low + 20 * max(low - total, total - high, 0)) / total,
    }


def main(seeds=range(100, 140), names=tuple(WORLDS), **model):
    for name in names:
        rows = [judged(name, seed, {"family": "bayes"} | model) for seed in seeds]
        means = {key: np.mean([row[key] for row in rows]) for key in rows[0]}
        print(f"{name}:", ", ".join(f"{key} {value:.3f}" for key, value in means.items()))
        sys.stdout.flush()
