"""Forest searches on Robyn's demo data, beside a plain script of the published 2,000 trials."""

import os
import time
from pathlib import Path

import numpy as np

from benchmarks import forest_script
from benchmarks.harness import mean_and_error, service, timed_fit

PUBLISHED_CV_RMSE = np.mean([162_390, 114_089, 79_416])
FRESH_SEEDS = range(1, 31)


def main() -> None:
    path = Path(os.environ.get("MIXWELL_REFERENCE_DATA", "")) / "robyn_article.csv"
    if not path.exists():
        print("Skipped: set MIXWELL_REFERENCE_DATA to the folder with robyn_article.csv.")
        return
    ranged = [{"name": name, "retention": ends} for name, ends in forest_script.RETENTION.items()]
    with service() as api:
        dataset_id = api.upload(path)
        plain = robyn(dataset_id, list(forest_script.RETENTION))
        default, summary = timed_fit(api, plain, "forest", holidays="DE")
        preset, published = timed_fit(
            api, robyn(dataset_id, ranged), "forest", preset="published", holidays="DE"
        )
        ours = api.table(published["id"], "trials").filter("recommended").row(0, named=True)

    started = time.perf_counter()
    data = forest_script.decomposed(path)
    theirs = forest_script.search(data, trials=2_000, seed=1)
    script = time.perf_counter() - started

    print(f"plain script, 2,000 trials, search only: {script:.1f} s")
    print(f"default, submit to result: {default:.1f} s, 1/{script / default:.1f} (target 1/6)")
    print(f"preset, submit to result: {preset:.1f} s, 1/{script / preset:.1f} (target 1/2)")
    print(
        f"CV RMSE of the winner: preset {ours['rmse']:,.0f}, script {theirs.value:,.0f}, "
        f"article {PUBLISHED_CV_RMSE:,.0f} (target: at most 5% above the article's)"
    )
    own, other = (
        np.array([forest_script.cv_rmse(data, chosen, seed) for seed in FRESH_SEEDS])
        for chosen in (ours, theirs.params)
    )
    print(
        f"on {len(own)} fresh forest seeds: preset {own.mean():,.0f}, script {other.mean():,.0f}, "
        f"difference {mean_and_error(own - other, 0)}"
    )
    errors = summary["metrics"]
    print(
        f"default's holdout RMSE: {errors['holdout_rmse']:,.0f} (seasonal naive "
        f"{errors['holdout_seasonal_naive_rmse']:,.0f}, no channels "
        f"{errors['holdout_no_channel_rmse']:,.0f})"
    )


def robyn(dataset_id, channels):
    columns = {
        "target": "revenue",
        "time": "DATE",
        "channels": channels[:-1],
        "organic": channels[-1:],
        "controls": ["competitor_sales_B", "events"],
    }
    return {"dataset_id": dataset_id, "columns": columns}
