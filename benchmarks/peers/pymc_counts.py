"""Mixwell's plain count model in PyMC, tuned by hand, sampled by nutpie.

Arguments: a simulated site panel as CSV, the likelihood, draws per chain, and a seed.
"""

import json
import os
import sys
import time

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

LAGS = np.arange(13)
CHANNELS = ["cra", "msl"]
REPORTED = ["intercept", "age", "us", "group_sd", "effect", "retention", "delay"]


def build(table, likelihood):
    site = pd.factorize(table["site"])[0]
    by_site = table.groupby(site)
    lagged = np.column_stack(
        [by_site[name].shift(lag, fill_value=0) for name in CHANNELS for lag in LAGS]
    )
    design = np.column_stack([table["log_age"], lagged])
    of_site = by_site[["us", *CHANNELS]].mean().to_numpy()
    with pm.Model() as model:
        retention = pm.Beta("retention", 4, 2, shape=2)
        delay = pm.Deterministic("delay", LAGS[-1] * pm.Beta("peak", 1, 2, shape=2))
        weights = retention[:, None] ** ((LAGS - delay[:, None]) ** 2)
        effect = pm.Deterministic("effect", pm.Normal("total", 0, 0.98, shape=2) / weights.sum(1))
        age = pm.Normal("age", 0, 1 / table["log_age"].std())
        slopes = pm.math.concatenate([age[None], (effect[:, None] * weights).flatten()])

        # Centred columns and centred group effects, with what describes a site in their mean.
        between = pm.Normal("between", 0, 1 / of_site.std(axis=0))
        level = pm.Normal("level", np.log(table["screens"].mean()), 2.5)
        group_sd = pm.HalfStudentT("group_sd", nu=3, sigma=1)
        sites = pm.Normal("sites", level + (of_site - of_site.mean(axis=0)) @ between, group_sd)
        pm.Deterministic("us", between[0])
        centre = design.mean(axis=0) @ slopes + of_site[:, 0].mean() * between[0]
        pm.Deterministic("intercept", level - centre)
        mean = pm.math.exp(sites[site] + pm.math.dot(design - design.mean(axis=0), slopes))
        if likelihood == "poisson":
            pm.Poisson("screens", mean, observed=table["screens"])
        else:
            dispersion = pm.LogNormal("dispersion", 2.3, 2.5)
            pm.NegativeBinomial("screens", mu=mean, alpha=dispersion, observed=table["screens"])
    return model


path, likelihood, draws, seed = *sys.argv[1:3], *map(int, sys.argv[3:])
started = time.perf_counter()
compiled = nutpie.compile_pymc_model(build(pd.read_csv(path), likelihood))
compiling = time.perf_counter() - started
short = {"tune": 10} if draws < 100 else {}
trace = nutpie.sample(
    compiled,
    draws=draws,
    chains=4,
    cores=os.cpu_count(),
    seed=seed,
    progress_bar=False,
    **short,
)
seconds = time.perf_counter() - started
ess = az.ess(trace, var_names=REPORTED + ["dispersion"] * (likelihood != "poisson"))
least = min(float(values.min()) for values in ess.data_vars.values())
print(json.dumps({"seconds": seconds, "compiling": compiling, "ess": least}))
