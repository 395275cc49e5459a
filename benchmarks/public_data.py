"""Default Bayesian fits of the public datasets in MIXWELL_REFERENCE_DATA."""

import os
from pathlib import Path

from benchmarks.harness import check, least_ess, peak_memory, service, timed_fit

MODELS = {
    "detailing": {},
    "robyn_article": {"holidays": "DE"},
    "retail_wide": {},
    "meridian_geo": {"random_slopes": True},
}


def roles(path):
    header = path.read_text().partition("\n")[0].split(",")
    return {
        "detailing": {"target": "scripts", "group": "id", "channels": ["detailing"]},
        "robyn_article": {
            "target": "revenue",
            "time": "DATE",
            "channels": ["tv_S", "ooh_S", "print_S", "facebook_S", "search_S"],
            "organic": ["newsletter"],
            "controls": ["competitor_sales_B", "events"],
        },
        "retail_wide": {
            "target": "sales",
            "time": "wk_strt_dt",
            "channels": [name for name in header if name.startswith("mdsp_")],
            "controls": [n for n in header if n.startswith(("me_", "st_ct", "mrkdn_", "hldy_"))],
        },
        "meridian_geo": {
            "target": "conversions",
            "time": "time",
            "group": "geo",
            "size": "population",
            "channels": [
                {"name": f"Channel{n}_impression", "spend": f"Channel{n}_spend"} for n in range(5)
            ],
            "organic": ["Organic_channel0_impression"],
            "controls": ["competitor_sales_control", "sentiment_score_control", "Promo"],
        },
    }[path.stem]


def main():
    if not (folder := os.environ.get("MIXWELL_REFERENCE_DATA")):
        print("Skipped: MIXWELL_REFERENCE_DATA is not set.")
        return
    with service() as api:
        for name, model in MODELS.items():
            path = Path(folder) / f"{name}.csv"
            dataset = {"dataset_id": api.upload(path), "columns": roles(path)}
            with peak_memory() as peak:
                seconds, summary = timed_fit(api, dataset, **model)
            print(
                f"{name}: {seconds:.1f} s, {peak[0]:.0f} MB, ESS {least_ess(summary):.0f}, "
                f"R-hat {check(summary, 'r_hat')['value']:.3f}, "
                f"{check(summary, 'divergences')['value']:.0f} divergences, "
                f"health {summary['health']['verdict']}",
                flush=True,
            )
