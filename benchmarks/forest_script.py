"""The published forest search as a plain script, on Prophet, scikit-learn and Optuna alone.

It shares no code with Mixwell, so that it can be timed against it and can judge its winners.
"""

import logging
import os
from unittest.mock import patch

import holidays
import numpy as np
import optuna
import pandas as pd
from scipy.signal import lfilter
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import TimeSeriesSplit

RETENTION = {
    "tv_S": (0.3, 0.8),
    "ooh_S": (0.1, 0.4),
    "print_S": (0.1, 0.4),
    "facebook_S": (0.0, 0.4),
    "search_S": (0.0, 0.3),
    "newsletter": (0.1, 0.4),
}
TREE_SETTINGS = (
    "n_estimators", "min_samples_leaf", "min_samples_split", "max_depth", "ccp_alpha", "bootstrap",
)  # fmt: skip
FEATURES = ["trend", "season", "holiday", "competitor_sales_B", "events", *RETENTION]


# Prophet points CMDSTAN at a stub of its own, which a later Bayesian fit would try to use.
@patch.dict(os.environ)
def decomposed(path) -> pd.DataFrame:
    """Robyn's demo data, with Prophet's components as further columns."""
    logging.getLogger("prophet.plot").disabled = logging.getLogger("cmdstanpy").disabled = True
    from prophet import Prophet

    data = pd.read_csv(path, parse_dates=["DATE"], keep_default_na=False)
    days = pd.Series(holidays.country_holidays("DE", years=range(2015, 2020))).sort_index()
    weeks = days.groupby(pd.to_datetime(days.index).to_period("W-SUN").start_time).agg("#".join)
    events = pd.get_dummies(data["events"], drop_first=True, dtype=float)
    prophet = Prophet(
        yearly_seasonality=True,
        holidays=pd.DataFrame({"ds": weeks.index, "holiday": weeks.to_numpy()}),
        uncertainty_samples=0,
    )
    for name in events:
        prophet.add_regressor(name)
    table = events.assign(ds=data["DATE"], y=data["revenue"])
    parts = prophet.fit(table).predict(table)
    return data.assign(
        trend=parts["trend"],
        season=parts["yearly"],
        holiday=parts["holidays"],
        events=parts["extra_regressors_additive"],
    )


def cv_rmse(data: pd.DataFrame, chosen: dict, forest_seed: int = 0) -> float:
    stocks = {
        name: lfilter([1], [1, -chosen[f"retention_{name}"]], data[name]) for name in RETENTION
    }
    features, target = data.assign(**stocks)[FEATURES].to_numpy(), data["revenue"].to_numpy()
    settings = {name: chosen[name] for name in TREE_SETTINGS}
    errors = []
    for training, test in TimeSeriesSplit(n_splits=3, test_size=20).split(features):
        forest = RandomForestRegressor(random_state=forest_seed, **settings)
        predicted = forest.fit(features[training], target[training]).predict(features[test])
        errors.append(np.sqrt(np.mean((target[test] - predicted) ** 2)))
    return float(np.mean(errors))


def search(data: pd.DataFrame, trials: int, seed: int) -> optuna.trial.FrozenTrial:
    def objective(trial: optuna.Trial) -> float:
        for name, ends in RETENTION.items():
            trial.suggest_float(f"retention_{name}", *ends)
        trial.suggest_int("n_estimators", 5, 100)
        trial.suggest_int("min_samples_leaf", 1, 20)
        trial.suggest_int("min_samples_split", 2, 20)
        trial.suggest_int("max_depth", 4, 7)
        trial.suggest_float("ccp_alpha", 0, 0.3)
        trial.suggest_categorical("bootstrap", [False, True])
        return cv_rmse(data, trial.params)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=trials)
    return study.best_trial
