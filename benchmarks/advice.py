"""How far the advice on the retailer's real data moves with the seed."""

import os
from pathlib import Path

import numpy as np

from benchmarks.harness import service
from benchmarks.public_data import roles

SEEDS = range(1, 6)


def main():
    path = Path(os.environ["MIXWELL_REFERENCE_DATA"]) / "retail_wide.csv"
    with service() as api:
        request = {"dataset_id": api.upload(path), "columns": roles(path)}
        for family in ("bayes", "forest"):
            scales = []
            for seed in SEEDS:
                fit = api.run("fits", request | {"model": {"family": family}, "seed": seed})
                plan = api.run("allocations", {"fit_id": fit, "allow_failed_fit": True})
                scales.append([channel["scale"] for channel in api.result(plan)["channels"]])
            summary = api.result(fit)
            print(f"{family}: verdict {summary['health']['verdict']}")
            for channel, own in zip(summary["channels"], np.transpose(scales), strict=True):
                roi = channel["roi"]
                print(
                    f"  {channel['channel']:12} ROI {roi['lower']:5.1f} to {roi['upper']:5.1f}, "
                    f"evidence {channel['evidence']:.2f}, advice {own.min():.2f} to {own.max():.2f}"
                )
            print(f"  largest move: {np.ptp(scales, axis=0).max():.1%} of a channel's spend")
