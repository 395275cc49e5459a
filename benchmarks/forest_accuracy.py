"""The default forest and the published method, against the truth of simulated revenue."""

import numpy as np

from benchmarks.harness import holds, mean_and_error, service, timed_fit, wrong_channel_points

SEEDS = range(1, 41)
PATTERN_SEEDS = range(1, 17)
PATTERNS = ("threshold", "interaction")
# The preset's own 2,000 would make this run ten times as long.
PUBLISHED_TRIALS = 200


def main() -> None:
    with service() as api:
        print_attribution([attribution(api, seed) for seed in SEEDS])
        for pattern in PATTERNS:
            print_gain(pattern, [holdout_ratio(api, pattern, seed) for seed in PATTERN_SEEDS])


def attribution(api, seed):
    dataset = api.simulate(simulator="revenue", seed=seed)
    truth = dataset["truth"]["channels"]
    true_shares = [channel["effect_share"] for channel in truth]
    _, default = timed_fit(api, dataset, "forest")
    _, published = timed_fit(api, dataset, "forest", preset="published", trials=PUBLISHED_TRIALS)
    gained = np.array([channel["contribution"]["mean"] for channel in default["channels"]])
    shares = api.result(published["id"], "shares")["channels"]
    pairs = list(zip(default["channels"], truth, strict=True))
    return {
        "default": wrong_channel_points(gained / gained.sum(), true_shares),
        "published": wrong_channel_points([own["shap_share"] for own in shares], true_shares),
        "spend": wrong_channel_points([own["spend_share"] for own in shares], true_shares),
        "roi_error": np.mean([abs(own["roi"]["mean"] - true["roi"]) for own, true in pairs]),
        "held": np.mean([holds(own["roi"], true["roi"]) for own, true in pairs]),
        "forecasts_held": default["metrics"]["holdout_coverage"],
    }


def holdout_ratio(api, pattern, seed):
    """The holdout error of the default fit, over that of a whole fit with no trees."""
    dataset = api.simulate(simulator="revenue", pattern=pattern, seed=seed)
    both, alone = (timed_fit(api, dataset, "forest", tree_weight=weight)[1] for weight in (None, 0))
    return both["metrics"]["holdout_rmse"] / alone["metrics"]["holdout_rmse"]


def print_attribution(runs):
    scores = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    default, published = scores["default"], scores["published"]
    print(f"wrong-channel points, {len(runs)} datasets (mean ± standard error)")
    print(f"  default: {mean_and_error(default)} (target 10)")
    print(f"  published, {PUBLISHED_TRIALS} trials, SHAP shares: {mean_and_error(published)}")
    print(f"  spend shares: {mean_and_error(scores['spend'])}")
    print(f"  default over published: {default.mean() / published.mean():.2f} (target 0.33)")
    print(f"  default less a third of published: {mean_and_error(default - published / 3)}")
    print(f"ROI error: {mean_and_error(scores['roi_error'])}")
    print(f"90% ROI intervals that hold the truth: {mean_and_error(scores['held'])} (target 0.8)")
    print(f"90% forecast intervals, on the holdout: {mean_and_error(scores['forecasts_held'])}")


def print_gain(pattern, ratios):
    wins = f"lower in {np.sum(np.less(ratios, 1))} of {len(ratios)}"
    print(f"{pattern}: holdout RMSE over the smooth stage's: {mean_and_error(ratios, 3)}, {wins}")
