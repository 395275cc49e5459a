"""Meridian on the CPU, with its default ROI prior.

Settings: `automatic` selects its knots, and `quarterly` has four a year.
"""

import time

import arviz as az
import jax
import numpy as np
from fits import serve
from meridian.analysis.analyzer import Analyzer
from meridian.data.data_frame_input_data_builder import DataFrameInputDataBuilder
from meridian.model.model import Meridian
from meridian.model.spec import ModelSpec

compiling = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, **_: compiling.append(seconds * ("/compile/" in event))
)


def fit(table, columns, spend, setting, chains, draws):
    target, group = columns["target"], columns.get("group")
    table["time"] = table[columns["time"]].dt.strftime("%Y-%m-%d")
    years = (table[columns["time"]].max() - table[columns["time"]].min()).days / 365.25
    builder = DataFrameInputDataBuilder(kpi_type="revenue")
    if group:
        table["geo"] = table[group].astype(str)
        size = columns.get("size", target)
        table["population"] = table.groupby("geo")[size].transform("mean")
        builder = builder.with_population(table[["geo", "population"]].drop_duplicates())
    builder = builder.with_kpi(table, kpi_col=target)
    builder = builder.with_media(table, list(spend), list(spend.values()), list(spend))
    if columns.get("controls"):
        builder = builder.with_controls(table, columns["controls"])
    knots = {"enable_aks": True} if setting == "automatic" else {"knots": round(4 * years) + 1}
    spec = ModelSpec(max_lag=min(12, table["time"].nunique() // 6), **knots)
    model = Meridian(input_data=builder.build(), model_spec=spec)
    compiling.clear()
    started = time.perf_counter()
    model.sample_posterior(n_chains=chains, n_adapt=500, n_burnin=0, n_keep=draws, seed=1)
    seconds = time.perf_counter() - started - sum(compiling)
    analyzer = Analyzer(model_context=model.model_context, inference_data=model.inference_data)
    gained = np.asarray(analyzer.incremental_outcome(), dtype=float).reshape(-1, len(spend))
    ess = az.ess(model.inference_data, var_names=["roi_m", "alpha_m", "ec_m", "sigma"])
    return gained, seconds, min(float(values.min()) for values in ess.data_vars.values())


serve(fit)
