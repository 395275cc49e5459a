"""PyMC-Marketing with nutpie, and its guide's priors that follow the shares of spend.

Settings: `trend` has a straight trend, and `moving` its time-varying intercept.
"""

import os

import arviz as az
import numpy as np
import xarray as xr
from fits import serve
from pymc_extras.prior import Prior
from pymc_marketing.mmm import MMM, GeometricAdstock, LogisticSaturation


def fit(table, columns, spend, setting, chains, draws):
    time, target, group = columns["time"], columns["target"], columns.get("group")
    channels, controls = list(spend), list(columns.get("controls", []))
    costs = table[list(spend.values())].sum().to_numpy()
    shares = xr.DataArray(costs / costs.sum(), coords={"channel": channels})
    if setting == "trend":
        table["trend"] = (table[time] - table[time].min()).dt.days
        controls.append("trend")
    table[controls] = (table[controls] - table[controls].mean()) / table[controls].std()
    dims = (group,) if group else ()
    if group:
        table[group] = table[group].astype(str)
    model = MMM(
        date_column=time,
        channel_columns=channels,
        control_columns=controls or None,
        target_column=target,
        dims=dims,
        # Groups share each channel's parameters, on their own scales.
        scaling={name: {"method": "max", "dims": ()} for name in ("channel", "target")},
        adstock=GeometricAdstock(
            l_max=min(13, table[time].nunique() // 6),
            priors={"alpha": Prior("Beta", alpha=1, beta=3, dims="channel")},
        ),
        saturation=LogisticSaturation(
            priors={
                "beta": Prior("HalfNormal", sigma=shares, dims="channel"),
                "lam": Prior("Gamma", alpha=3, beta=1, dims="channel"),
            }
        ),
        yearly_seasonality=6 if table[time].nunique() > 60 else 3,
        time_varying_intercept=setting == "moving",
    )
    trace = model.fit(
        table[[time, *dims, *channels, *controls]],
        table[target],
        nuts_sampler="nutpie",
        chains=chains,
        draws=draws,
        cores=os.cpu_count(),
        random_seed=1,
        progressbar=False,
    )
    gained = trace.posterior["channel_contribution"].sum("date") * model.scalers["_target"]
    gained = gained.sum(dims).sel(channel=channels).transpose(..., "channel").to_numpy()
    ess = az.ess(trace, var_names=[variable.name for variable in model.model.free_RVs])
    least = min(float(np.min(values)) for values in ess.data_vars.values())
    return gained.reshape(-1, len(channels)), trace.posterior.attrs["sampling_time"], least


serve(fit)
