"""Effective draws per second beside the peers: warm against warm, and first run against first run.

Warm, a peer's time is its sampling alone, and Mixwell's is from submit to result. A first run has
empty compile caches on both sides, and is timed from the start of the process.
`SPEED="counts revenue"` runs some parts.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import worlds
from benchmarks.harness import least_ess, run_peer, saved_csv, service, timed_fit
from benchmarks.peer_fits import peer_fits
from mixwell_stan.toolchain import cache_folder

SEEDS = (1, 2, 3)
# The setting in which each peer samples faster.
FASTEST = {
    "PyMC-Marketing": ("marketing.py", "trend"),
    "Meridian": ("google_meridian.py", "quarterly"),
}


def show(name, runs, ours=None):
    seconds, ess = np.mean(runs, axis=0)
    ratio = f"; Mixwell has {ours / (ess / seconds):.1f}x" if ours else ""
    print(f"  {name:16}{seconds:6.1f} s, ESS {ess:5.0f}, {ess / seconds:6.1f} a second{ratio}")
    sys.stdout.flush()
    return ess / seconds


def counts(api, folder):
    """The count article's simulation, with the same plain random intercept on both sides."""
    article = api.simulate()
    path = saved_csv(api, article, folder)
    for likelihood in ("poisson", "negative_binomial"):
        print(likelihood)
        settings = {"likelihood": likelihood, "draws": 1000, "autocorrelation": False}
        fits = (timed_fit(api, article, seed=seed, **settings) for seed in SEEDS)
        ours = show("Mixwell", [(seconds, least_ess(summary)) for seconds, summary in fits])
        peer = [run_peer("pymc_counts.py", path, likelihood, 1000, seed) for seed in SEEDS]
        show("PyMC", [(run["seconds"] - run["compiling"], run["ess"]) for run in peer], ours)
        if likelihood == "negative_binomial":
            fits = (timed_fit(api, article, seed=seed) for seed in SEEDS)
            show("moving levels", [(seconds, least_ess(summary)) for seconds, summary in fits])


def beside_peers(api, folder, made):
    runs = []
    for world in made:
        dataset = {"dataset_id": api.upload(world.table), "columns": world.columns}
        seconds, summary = timed_fit(api, dataset)
        runs.append((seconds, least_ess(summary)))
    ours = show("Mixwell", runs)
    for name, (script, setting) in FASTEST.items():
        fits = peer_fits(script, setting, made, draws=1000, folder=folder)
        show(name, [(fit["seconds"], fit["ess"]) for fit in fits], ours)


def revenue(api, folder):
    beside_peers(api, folder, [worlds.retailer(seed) for seed in range(3)])


def geos(api, folder):
    beside_peers(api, folder, [worlds.geos(0, stores=10)])


def first_run(api, folder):
    """Installed, but never used: CmdStan is there, and nothing has been compiled."""
    world, cache = worlds.retailer(3), folder / "cache"
    cache.mkdir()
    subprocess.run(["cp", "-al", cache_folder() / "tools", cache], check=True)
    world.table.write_csv(folder / "data.csv")
    command = [Path(sys.executable).with_name("mixwell"), "fit", "data.csv", "--target", "sales"]
    command += ["--time", "week", "--channels", *world.columns["channels"]]
    fresh, started = os.environ | {"MIXWELL_CACHE_DIR": str(cache)}, time.perf_counter()
    subprocess.run(command, cwd=folder, env=fresh, check=True, capture_output=True)
    print(f"  Mixwell, with its report: {time.perf_counter() - started:.0f} s")
    os.environ.update(PYTENSOR_FLAGS=f"base_compiledir={cache}", NUMBA_CACHE_DIR=str(cache))
    for name, (script, setting) in FASTEST.items():
        started = time.perf_counter()
        peer_fits(script, setting, [world], draws=1000, folder=folder)
        print(f"  {name}: {time.perf_counter() - started:.0f} s", flush=True)


def main():
    parts = {part.__name__: part for part in (counts, revenue, geos, first_run)}
    with service() as api, tempfile.TemporaryDirectory() as folder:
        for name in os.environ.get("SPEED", "").split() or parts:
            print(name, flush=True)
            parts[name](api, Path(folder))
