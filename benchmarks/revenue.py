"""Forty revenue datasets with known truth, beside PyMC-Marketing with nutpie."""

import tempfile

import numpy as np

from benchmarks.harness import (
    check,
    holds,
    least_ess,
    mean_and_error,
    run_peer,
    saved_csv,
    service,
    timed_fit,
    wrong_channel_points,
)

SEEDS = range(1, 41)


def scores(fit, truth):
    pairs = list(zip(fit["roi"], (channel["roi"] for channel in truth), strict=True))
    shares = np.divide(fit["contribution"], sum(fit["contribution"]))
    return {
        "ROI error": np.mean([abs(roi["mean"] - true) for roi, true in pairs]),
        "wrong-channel points": wrong_channel_points(shares, [c["effect_share"] for c in truth]),
        "ROI intervals that hold the truth": np.mean([holds(*pair) for pair in pairs]),
        "the same, useless channel": np.mean([holds(*pair) for pair in pairs if not pair[1]]),
        "fits with no divergence": float(not fit["divergences"]),
        "seconds": fit["seconds"],
        "smallest ESS": fit["ess"],
        "smallest ESS per second": fit["ess"] / fit["seconds"],
    }


def our_fit(api, dataset):
    seconds, summary = timed_fit(api, dataset)
    return {
        "seconds": seconds,
        "ess": least_ess(summary),
        "divergences": check(summary, "divergences")["value"],
        "contribution": [channel["contribution"]["mean"] for channel in summary["channels"]],
        "roi": [channel["roi"] for channel in summary["channels"]],
    }


def main():
    with service() as api, tempfile.TemporaryDirectory() as folder:
        datasets = [api.simulate(simulator="revenue", seed=seed) for seed in SEEDS]
        our_fits = [our_fit(api, dataset) for dataset in datasets]
        peer_fits = run_peer("marketing.py", *(saved_csv(api, one, folder) for one in datasets))
    ours, theirs = (
        [scores(fit, one["truth"]["channels"]) for fit, one in zip(fits, datasets, strict=True)]
        for fits in (our_fits, peer_fits)
    )
    print(f"{'':36}{'Mixwell':>20}{'PyMC-Marketing':>20}{'paired difference':>20}{'ratio':>8}")
    for name in ours[0]:
        own, peer = (np.array([one[name] for one in side]) for side in (ours, theirs))
        cells = "".join(f"{mean_and_error(values):>20}" for values in (own, peer, own - peer))
        print(f"{name:36}{cells}{own.mean() / peer.mean() if peer.any() else np.nan:8.2f}")
