"""Forest fits without a server, and small tables whose truth is plain."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.simulations import RevenueSimulation
from mixwell_workers.jobs.fit import run_fit
from mixwell_workers.simulation.revenue import simulate_revenue
from mixwell_workers.work import Workspace

SHOP = {"target": "sales", "time": "day", "channels": ["ads", "mail"]}
SHOP_ROI = {"ads": 2.0, "mail": 0.0}


def forest_request(columns, top=None, **model):
    return FitRequest(
        dataset_id="data", columns=columns, model={"family": "forest", **model}, **(top or {})
    )


def resolve(table, columns, top=None, **model):
    return prepare(table, forest_request(columns, top, **model))


def fit(table, columns, top=None, cores=1, progress=lambda phase, fraction: None, **model):
    request = forest_request(columns, top, **{"trials": 6} | model)
    with tempfile.TemporaryDirectory() as folder:
        return run_fit(table, request, None, Workspace(Path(folder), cores, progress))


def revenue(**settings):
    return simulate_revenue(RevenueSimulation(simulator="revenue", **settings))


def shop(periods=104, step=timedelta(weeks=1), seed=0):
    """Each unit of `ads` brings 2 at once, and `mail` does nothing."""
    random = np.random.default_rng(seed)
    ads, mail = random.uniform(50, 150, (2, periods)) * (random.random((2, periods)) < 0.5)
    return pl.DataFrame(
        {
            "day": [date(2022, 1, 3) + step * period for period in range(periods)],
            "sales": 1000 + SHOP_ROI["ads"] * ads + random.normal(0, 10, periods),
            "ads": ads,
            "mail": mail,
        }
    )


def rois(result):
    return {channel.channel: channel.roi.mean for channel in result.summary.channels}


def shap_gap(result):
    """The furthest that a row's SHAP values are from adding up to its fitted value."""
    sums = result.tables["shap_values"].group_by("group", "time").agg(pl.col("shap").sum())
    both = sums.join(result.tables["fitted"], on=["group", "time"], nulls_equal=True)
    assert both.height == sums.height
    return (both["shap"] - both["mean"]).abs().max()
