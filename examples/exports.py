"""Writes made-up exports of a shop with three products: two years, and then four more weeks.

Each unit spent on `search` brings 3 in revenue, and on `social` 1.5 over a few weeks.
"""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

WEEKS, LATER = 104, 4
FIRST = date(2024, 1, 1)
random = np.random.default_rng(0)
days = pl.date_range(FIRST, FIRST + timedelta(weeks=WEEKS + LATER, days=-1), eager=True)

ads, sales = [], []
for product, size in {"boots": 3, "sandals": 1, "trainers": 2}.items():
    revenue = size * (20_000 + random.normal(0, 400, WEEKS + LATER))
    for channel, (roi, retention) in {"search": (3, 0), "social": (1.5, 0.4)}.items():
        weekly = size * random.gamma(2, 500, WEEKS + LATER)
        revenue += roi * lfilter([1 - retention], [1, -retention], weekly)
        for campaign, share in {"brand": 0.3, "offers": 0.7}.items():
            keys = {"product": product, "channel": channel, "campaign": campaign}
            cost = (np.repeat(weekly, 7) * share / 7).round(2)
            ads.append(pl.DataFrame({"date": days, **keys, "cost": cost}))
    sales.append(pl.DataFrame({"week": days[::7], "product": product, "revenue": revenue.round(2)}))

cut = FIRST + timedelta(weeks=WEEKS)
ads, sales = pl.concat(ads), pl.concat(sales)
ads.filter(pl.col("date") < cut).write_csv("ads.csv")
sales.filter(pl.col("week") < cut).write_csv("sales.csv")

# The later exports reach back a week, in which some boots have since been returned.
back = cut - timedelta(weeks=1)
returned = 900 * ((pl.col("week") == back) & (pl.col("product") == "boots"))
ads.filter(pl.col("date") >= back).write_csv("ads-new.csv")
sales = sales.with_columns(pl.col("revenue") - returned)
sales.filter(pl.col("week") >= back).write_csv("sales-new.csv")
