"""Every feature over HTTP, at a usual size and at ten times that, with peak memory.

`FEATURES="daily geos"` runs the cases whose names hold those words.
"""

import os
import time

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks.harness import least_ess, peak_memory, service, timed_fit

FUTURE = 13

# A case is a shape, the dimension that grows tenfold, and the model.
WEEKLY = {"groups": 1, "periods": 156, "channels": 5}
SITES = {"groups": 40, "periods": 60, "channels": 2, "counts": True}
CASES = {
    "normal": (WEEKLY, "periods", {}),
    "student-t, delayed": (WEEKLY, "periods", {"likelihood": "student_t", "kernel": "delayed"}),
    "30 channels": (WEEKLY | {"channels": 3, "periods": 260}, "channels", {}),
    "daily, 60 lags": (WEEKLY | {"periods": 365, "days": 1}, "periods", {"max_lag": 60}),
    "geos, random slopes": (WEEKLY | {"groups": 5}, "groups", {"random_slopes": True}),
    "poisson, geometric": (SITES, "groups", {"likelihood": "poisson", "kernel": "geometric"}),
    "negative binomial, hill": (SITES, "groups", {"saturation": "hill"}),
    "5,000 tiny groups": (SITES | {"groups": 500, "periods": 6}, "groups", {}),
    "200,000 rows": (SITES | {"groups": 100, "periods": 200}, "groups", {}),
    "forest": (WEEKLY, "periods", {"family": "forest"}),
    "forest, 30 channels": (WEEKLY | {"channels": 3}, "channels", {"family": "forest"}),
    "forest, sites": (SITES, "groups", {"family": "forest"}),
}


def made_up(groups, periods, channels, counts=False, days=7):
    """A table, a plan of its next periods, and the roles of their columns."""
    random = np.random.default_rng(7)
    shape = (channels, groups, periods + FUTURE)
    size = np.exp(random.normal(0, 0.6, (groups, 1)))
    if counts:
        exposure = random.poisson(0.4, shape)
    else:
        exposure = (size * random.gamma(2, 500, shape) * (random.random(shape) < 0.7)).round(2)
    stock = lfilter([0.6], [1, -0.4], exposure / (1 if counts else 1000 * size))
    effect = np.tensordot(random.uniform(0, 1.5 / channels, channels), np.tanh(stock), 1)
    control = random.standard_normal(shape[1:])
    day = days * np.arange(shape[2])
    link = effect + 0.1 * np.sin(day / 58.13) + 0.05 * control
    if counts:
        target = random.poisson(size * np.exp(link - 1) * random.gamma(5, 0.2, link.shape))
    else:
        target = 3e4 * size * (2 + link + random.normal(0, 0.08, link.shape))
    names = [f"channel_{number}" for number in range(channels)]
    table = pl.DataFrame(
        {
            "group": np.repeat([f"G{number}" for number in range(groups)], len(day)),
            "date": np.tile(np.datetime64("1990-01-01") + day, groups),
            "target": target.ravel(),
            "control": control.ravel(),
            **{name: own.ravel() for name, own in zip(names, exposure, strict=True)},
        }
    )
    is_past = np.tile(np.arange(len(day)) < periods, groups)
    columns = {"target": "target", "time": "date", "channels": names, "controls": ["control"]}
    columns |= {"group": "group"} if groups > 1 else {}
    return table.filter(is_past), table.filter(~is_past).drop("target"), columns


def seconds_of(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def measure(api, shape, model):
    table, plan, columns = made_up(**shape)
    content, ids = table.write_csv(), []
    times = {"upload": seconds_of(lambda: ids.append(api.upload(content)))}
    dataset = {"dataset_id": ids[0], "columns": columns}
    request = dataset | {"model": {"family": "bayes"} | model}
    times["check"] = seconds_of(lambda: api.post("/v1/fits/check", json=request).raise_for_status())
    with peak_memory() as peak:
        times["fit"], summary = timed_fit(api, dataset, **model)
    timings = summary["provenance"]["timings"]
    times["outside"] = times["fit"] - timings.get("sampling", timings.get("search"))

    def fetch(route):
        api.get(f"/v1/jobs/{summary['id']}/{route}").raise_for_status()

    tables = [one["name"] for one in api.result(summary["id"], "tables")["tables"]]
    routes = ["summary", "shares", "curves", *(f"tables/{name}?format=csv" for name in tables)]
    routes += [] if "family" in model else ["draws"]
    times["slowest result"] = max(seconds_of(fetch, route) for route in routes)
    times["report"] = seconds_of(fetch, "report")
    fit = {"fit_id": summary["id"]}
    times["scenario"] = seconds_of(api.run, "scenarios", fit | {"scale": {"channel_0": 1.2}})
    future, anyway = {"dataset_id": api.upload(plan)}, {"allow_failed_fit": True}
    times["forecast"] = seconds_of(api.run, "scenarios", fit | future)
    times["past budget"] = seconds_of(api.run, "allocations", fit | anyway)
    times["future budget"] = seconds_of(api.run, "allocations", fit | anyway | future)
    figures = ", ".join(f"{name} {value:.2f}" for name, value in times.items())
    quality = "" if "family" in model else f", ESS {least_ess(summary):.0f}"
    return f"{table.height:,} rows: {figures} s; {peak[0]:.0f} MB{quality}"


def main():
    wanted = os.environ.get("FEATURES", "").split() or [""]
    with service() as api:
        for name, (shape, grows, model) in CASES.items():
            if any(word in name for word in wanted):
                for factor in (1, 10):
                    found = measure(api, shape | {grows: shape[grows] * factor}, model)
                    print(f"{name} x{factor}, {found}", flush=True)
