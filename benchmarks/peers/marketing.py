"""PyMC-Marketing with nutpie, set up as its introductory example is, with a trend and seasons.

Arguments: simulated revenue as CSV files. The first is also fitted once to warm the caches.
"""

import json
import os
import sys
import time

import arviz as az
import numpy as np
import pandas as pd
from pymc_marketing.mmm import MMM, GeometricAdstock, LogisticSaturation

CHANNELS = ["tv", "radio", "print", "social", "search"]


def fit(path, **sampler):
    started = time.perf_counter()
    table = pd.read_csv(path, parse_dates=["week"])
    table["trend"] = np.linspace(-0.5, 0.5, len(table))
    table["price"] = (table["price"] - table["price"].mean()) / table["price"].std()
    model = MMM(
        date_column="week",
        channel_columns=CHANNELS,
        control_columns=["price", "trend"],
        target_column="revenue",
        adstock=GeometricAdstock(l_max=13),
        saturation=LogisticSaturation(),
        yearly_seasonality=3,
    )
    trace = model.fit(
        table.drop(columns="revenue"),
        table["revenue"],
        nuts_sampler="nutpie",
        chains=4,
        cores=os.cpu_count(),
        random_seed=1,
        progressbar=False,
        **sampler,
    )
    gained = trace.posterior["channel_contribution"].sum("date").sel(channel=CHANNELS)
    gained = gained.to_numpy().reshape(-1, len(CHANNELS)) * table["revenue"].abs().max()
    roi = gained / table[CHANNELS].sum().to_numpy()
    seconds = time.perf_counter() - started
    ess = az.ess(trace, var_names=[variable.name for variable in model.model.free_RVs])
    return {
        "seconds": seconds,
        "ess": min(float(values.min()) for values in ess.data_vars.values()),
        "divergences": int(trace.sample_stats["diverging"].sum()),
        "contribution": gained.mean(axis=0).tolist(),
        "roi": [
            {"mean": own.mean(), "lower": np.quantile(own, 0.05), "upper": np.quantile(own, 0.95)}
            for own in roi.T
        ],
    }


fit(sys.argv[1], draws=20, tune=20)
print(json.dumps([fit(path, draws=1000) for path in sys.argv[1:]]))
