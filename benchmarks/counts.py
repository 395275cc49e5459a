"""The count article's simulation, submit to result, beside PyMC with nutpie."""

import tempfile

from benchmarks.harness import (
    check,
    least_ess,
    peak_memory,
    run_peer,
    saved_csv,
    service,
    timed_fit,
)


def main():
    with service() as api, tempfile.TemporaryDirectory() as folder:
        article = api.simulate()
        path = saved_csv(api, article, folder)
        for likelihood in ("poisson", "negative_binomial"):
            seconds, summary = timed_fit(
                api, article, likelihood=likelihood, draws=1000, autocorrelation=False
            )
            run_peer("pymc_counts.py", path, likelihood, 10)  # Warms its compile cache.
            peer = run_peer("pymc_counts.py", path, likelihood, 1000)
            ess = least_ess(summary)
            print(
                f"{likelihood}: {seconds:.1f} s, ESS {ess:.0f}; PyMC {peer['seconds']:.1f} s "
                f"({peer['compiling']:.1f} compiling), ESS {peer['ess']:.0f}; "
                f"{ess / seconds / (peer['ess'] / peer['seconds']):.1f}x its ESS per second",
                flush=True,
            )
        hard_cases(api)


def hard_cases(api):
    usual = None
    for label, settings in (
        ("plain random intercept", {}),
        ("defaults", {}),
        *((f"no MSL effect, seed {n}", {"msl_effect": 0, "seed": n}) for n in (9, 1, 2, 3)),
        ("ten times the sites", {"sites": 1000}),
    ):
        dataset = api.simulate(**settings)
        with peak_memory() as peak:
            seconds, summary = timed_fit(api, dataset, autocorrelation="plain" not in label)
        usual = usual or seconds
        msl = summary["channels"][1]["roi"]
        print(
            f"{label}: {dataset['rows']:,} rows, {seconds:.1f} s ({seconds / usual:.1f}x), "
            f"ESS {least_ess(summary):.0f}, R-hat {check(summary, 'r_hat')['value']:.3f}, "
            f"{peak[0]:.0f} MB in the largest process, "
            f"screens per MSL visit {msl['lower']:.3f} to {msl['upper']:.3f}",
            flush=True,
        )
