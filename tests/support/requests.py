"""Fits of a small simulation that take a moment, a second or two, or longer than any test."""

SMALL = {"sites": 8, "min_periods": 40, "max_periods": 40}


def fit_request(simulation, **model):
    return {
        "dataset_id": simulation["dataset_id"],
        "columns": simulation["columns"],
        "model": {"family": "bayes", "likelihood": "poisson", **model},
    }


def brief_fit(simulation):
    return fit_request(simulation, chains=1, draws=100, warmup=100, max_lag=4)


def lasting_fit(simulation):
    return fit_request(simulation, chains=1, draws=200, warmup=1500)


def endless_fit(simulation):
    return fit_request(simulation, chains=16, draws=20_000, warmup=5_000)
