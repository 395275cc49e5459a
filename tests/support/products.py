"""Weekly revenue of many products, in one long table."""

from datetime import date, timedelta

import numpy as np
import polars as pl

COLUMNS = {"target": "revenue", "time": "week", "channels": ["tv", "search"], "controls": ["price"]}
BRIEF = {"family": "bayes", "chains": 2, "draws": 200, "max_lag": 3}


def products(count, weeks=60, seed=0):
    """A unit of `tv` brings 2, and of `search` 4."""
    tables = []
    for number in range(count):
        random = np.random.default_rng([seed, number])
        tv, search = random.gamma(2, 500, (2, weeks)).round(2)
        price = random.normal(10, 1, weeks).round(2)
        revenue = 30_000 + 2 * tv + 4 * search - 500 * price + random.normal(0, 500, weeks)
        days = [date(2023, 1, 2) + timedelta(weeks=week) for week in range(weeks)]
        columns = {"revenue": revenue.round(2), "tv": tv, "search": search, "price": price}
        tables.append(pl.DataFrame({"product": f"p{number:03}", "week": days, **columns}))
    return pl.concat(tables)


def batch_request(dataset_id, model=BRIEF, **more):
    fit = {"dataset_id": dataset_id, "columns": COLUMNS, "model": model}
    return {"split_by": "product", "fit": fit, **more}
