"""The speed of a default fit of 156 weeks and 10 channels, beside both peers.

A peer's time is its sampling alone, without compiling. Mixwell's is from submit to result.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import worlds
from benchmarks.harness import least_ess, service, timed_fit
from benchmarks.peer_fits import peer_fits

SEEDS = range(3)
# The setting in which each peer samples faster.
FASTEST = {
    "PyMC-Marketing": ("marketing.py", "trend"),
    "Meridian": ("google_meridian.py", "quarterly"),
}


def show(name, runs):
    seconds, ess = np.mean(runs, axis=0)
    print(f"{name:16}{seconds:6.1f} s  ESS {ess:5.0f}  {ess / seconds:7.1f} a second", flush=True)


def main():
    made, ours = [worlds.retailer(seed) for seed in SEEDS], []
    with service() as api:
        for world in made:
            dataset = {"dataset_id": api.upload(world.table), "columns": world.columns}
            seconds, summary = timed_fit(api, dataset)
            ours.append((seconds, least_ess(summary)))
    show("Mixwell", ours)
    for name, (script, setting) in FASTEST.items():
        with tempfile.TemporaryDirectory() as folder:
            fits = peer_fits(script, setting, made, draws=1000, folder=Path(folder))
        show(name, [(fit["seconds"], fit["ess"]) for fit in fits])
