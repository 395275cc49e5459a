"""Writes a tiny data folder in today's format: `python -m tests.stored.write tests/stored/vN`.

Run it once when the format changes. Never rewrite a folder that has been released.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from socket import gethostname

import polars as pl

from mixwell.stack import local_stack
from tests.support.api import Api

BAYES = {"family": "bayes", "chains": 1, "draws": 50}
MODELS = (
    BAYES | {"random_slopes": True, "holidays": "DE"},
    {"family": "forest", "trials": 2, "n_estimators": 5},
)
FORMS = [
    {"name": "tv", "kernel": "weibull", "time_varying": True},
    {"name": "search", "spend": "social", "frequency": "often"},
]

folder = Path(sys.argv[1])
folder.mkdir()
with local_stack(folder) as url, Api(url) as api:
    made = api.simulate(simulator="revenue", weeks=60, geos=2)
    columns = made["columns"] | {"channels": ["tv", "search"]}
    data = {"dataset_id": made["dataset_id"], "columns": columns}
    fits = [api.run("fits", data | {"model": model}) for model in MODELS]

    table = pl.DataFrame(api.read(f"/v1/datasets/{made['dataset_id']}/data", format="json"))
    table = table.with_columns(often=1 + pl.int_range(pl.len()) % 4)
    test = {"channel": "tv", "scale": 0.5, "lift": 1e5, "standard_error": 1e5}
    forms = {"dataset_id": api.upload(table), "columns": columns | {"channels": FORMS}}
    forms["model"] = BAYES | {"link": "log", "lift_tests": [test]}
    trial = api.simulate(sites=4, min_periods=20, max_periods=20, intercept=0, countries=2)
    sites = {"dataset_id": trial["dataset_id"], "columns": trial["columns"], "model": BAYES}
    for name, request in {"forms": forms, "sites": sites}.items():
        fits.append(api.run("fits", request | {"name": name, "labels": {"team": "brand"}}))

    for fit_id in fits:
        api.run("scenarios", {"fit_id": fit_id, "horizon": 4})
    api.run("allocations", {"fit_id": fits[1], "allow_failed_fit": True})
    api.run("experiments", {"fit_id": fits[1]})
    api.run("breakdowns", {"fit_id": fits[0], "by": "year"})
    api.run("audits", {"fit_id": fits[-1]})
    api.run("comparisons", {"fit_ids": fits[:2], "folds": 1})
    alone = columns | {"group": None, "size": None}
    api.run("batches", {"split_by": "geo", "fit": data | {"columns": alone, "model": BAYES}})
with closing(sqlite3.connect(folder / "mixwell.db", isolation_level=None)) as database:
    # The logs name this host.
    database.execute(
        "UPDATE log_entries SET message = replace(message, ?, 'host')", [gethostname()]
    )
    database.execute("VACUUM")
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
for leftover in folder.glob("mixwell.db?*"):
    leftover.unlink()
