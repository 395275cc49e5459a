"""How often the Bayesian family's 90% ROI intervals hold the truth, in hard cases."""

import numpy as np

from benchmarks.harness import check, holds, service, timed_fit

SEEDS = range(1, 51)
SITES = {"sites": 30, "min_periods": 20, "max_periods": 80}
CASES = {
    "sites": SITES,
    "sites, no effects": SITES | {"cra_effect": 0, "msl_effect": 0},
    "sparse sites": {"sites": 80, "min_periods": 15, "max_periods": 30, "intercept": -2.8},
    "visits aimed at strong sites": SITES | {"targeting": 1},
    "sites, autocorrelated noise": SITES | {"intercept": 1, "noise_autocorrelation": 0.8},
    "revenue, autocorrelated noise": {"simulator": "revenue", "noise_autocorrelation": 0.7},
}


def main():
    with service() as api:
        for label, settings in CASES.items():
            held, sound = [], []
            for seed in SEEDS:
                summary = timed_fit(api, api.simulate(**settings, seed=seed), draws=400)[1]
                held += [holds(own["roi"], own["truth"]["roi"]) for own in summary["channels"]]
                sound.append(check(summary, "r_hat")["verdict"] != "fail")
            print(
                f"{label}: {np.mean(held):.0%} of {len(held)} intervals; "
                f"R-hat at most 1.05 in {sum(sound)} of {len(sound)} fits",
                flush=True,
            )
