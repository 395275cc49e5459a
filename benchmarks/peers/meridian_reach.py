"""Meridian's national model with reach and frequency, and its default priors.

The settings are those of `google_meridian.py`. A channel's best frequency is sought in `among`.
"""

import time

import arviz as az
import numpy as np
from fits import serve
from meridian.analysis.analyzer import Analyzer
from meridian.analysis.tensors import DataTensors
from meridian.data.data_frame_input_data_builder import DataFrameInputDataBuilder
from meridian.model.model import Meridian
from meridian.model.spec import ModelSpec


def fit(table, columns, spend, setting, chains, draws):
    table["time"] = table["period"].dt.strftime("%Y-%m-%d")
    reached = {own["name"]: own for own in columns["channels"] if "frequency" in own}
    plain, names = [name for name in spend if name not in reached], list(reached)
    frequencies, costs = ([own[key] for own in reached.values()] for key in ("frequency", "spend"))
    data = (
        DataFrameInputDataBuilder(kpi_type="revenue")
        .with_kpi(table, kpi_col=columns["target"])
        .with_media(table, plain, plain, plain)
        .with_reach(table, names, frequencies, costs, names)
    )
    knots = {"enable_aks": True} if setting == "automatic" else {"knots": len(table) // 13 + 1}
    model = Meridian(input_data=data.build(), model_spec=ModelSpec(max_lag=12, **knots))
    started = time.perf_counter()
    model.sample_posterior(n_chains=chains, n_adapt=500, n_burnin=0, n_keep=draws, seed=1)
    seconds = time.perf_counter() - started
    analyzer = Analyzer(model_context=model.model_context, inference_data=model.inference_data)
    gained = np.asarray(analyzer.incremental_outcome(), dtype=float).reshape(-1, len(spend))
    # This is the search of `optimal_freq`, with a grid for each channel and no further summaries.
    grid = np.geomspace(*np.array([own["among"] for own in reached.values()]).T, 13)
    impressions = (table[names].to_numpy() * table[frequencies].to_numpy())[None]
    tried = [DataTensors(reach=impressions / at, frequency=0 * impressions + at) for at in grid]
    means = [np.mean(analyzer.incremental_outcome(new_data=own), axis=(0, 1)) for own in tried]
    places = np.argmax(means, axis=0)[len(plain) :]
    best = {name: grid[places[index], index] for index, name in enumerate(names)}
    ess = az.ess(model.inference_data, var_names=["roi_m", "roi_rf", "ec_rf", "slope_rf", "sigma"])
    least = min(float(values.min()) for values in ess.data_vars.values())
    return (
        gained[:, [(plain + names).index(name) for name in spend]],
        seconds,
        least,
        {"best": best},
    )


serve(fit)
