"""How long a report takes to draw and how large it is."""

import tempfile
from time import perf_counter

import numpy as np
import polars as pl

from mixwell.client import Client, Fit

# A report's cost does not depend on how long the chains ran.
BRIEF = {"family": "bayes", "chains": 1, "draws": 50, "warmup": 50, "max_lag": 2}


def simulated(client: Client, simulator: str, **settings: int) -> Fit:
    data = client.simulate(simulator, **settings).summary
    return client.fit(data.dataset_id, data.columns, BRIEF)


def twenty_channels(client: Client) -> Fit:
    random = np.random.default_rng(0)
    spend = pl.DataFrame(random.gamma(2, 500, (156, 20)))
    sales = 1e5 + spend.to_numpy() @ random.uniform(0, 3, 20) + random.normal(0, 1500, 156)
    dataset = client.upload(spend.with_columns(sales=sales))
    columns = {"target": "sales", "channels": spend.columns}
    return client.fit(dataset, columns, {"family": "forest", "trials": 2})


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Client.local(folder) as client:
        fits = {
            "5 channels, 156 weeks": simulated(client, "revenue").wait(),
            "20 channels, forest": twenty_channels(client).wait(),
            "1,000 sites, 200,000 rows": simulated(
                client, "sites", sites=1_000, min_periods=200, max_periods=200
            ).wait(),
        }
        for name, fit in fits.items():
            started = perf_counter()
            size = len(fit.fetch("report"))
            print(f"report, {name}: {perf_counter() - started:.1f} s, {size / 1e3:,.0f} kB")
