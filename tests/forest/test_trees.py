import lightgbm
import numpy as np
import pytest
import shap
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from mixwell_workers.forest.candidates import TreeSettings
from mixwell_workers.forest.growing import grow
from mixwell_workers.forest.screening import promising
from mixwell_workers.forest.tree_shap import tree_shap
from mixwell_workers.forest.trees import Trees

RANDOM = np.random.default_rng(0)
FEATURES, NEW = RANDOM.normal(size=(2, 150, 6))
TARGET = FEATURES[:, 0] * FEATURES[:, 1] + (FEATURES[:, 2] > 0) + RANDOM.normal(0, 0.2, 150)
SETTINGS = {"n_estimators": 9, "max_depth": 5, "min_samples_leaf": 2, "max_features": 0.7}


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize(
    ("estimator", "library"),
    [("random_forest", RandomForestRegressor), ("extra_trees", ExtraTreesRegressor)],
)
def test_trees_predict_and_explain_as_scikit_learns_own_forest_does(estimator, library, bootstrap):
    settings = SETTINGS | {"bootstrap": bootstrap, "ccp_alpha": 0.002, "min_samples_split": 6}
    trees = grow(estimator, TreeSettings(**settings), FEATURES, TARGET, seed=7)
    forest = library(random_state=7, **settings).fit(FEATURES, TARGET)

    assert trees.predict(NEW)[0] == pytest.approx(forest.predict(NEW))
    assert tree_shap(trees, NEW)[0] == pytest.approx(shap.TreeExplainer(forest).shap_values(NEW))


def test_boosted_trees_predict_and_explain_as_lightgbm_does(monkeypatch):
    boosters, train = [], lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *a: boosters.append(train(*a)) or boosters[0])
    trees = grow("lightgbm", TreeSettings(**SETTINGS, bootstrap=True), FEATURES, TARGET, seed=7)
    new = NEW.astype(np.float32)

    assert trees.predict(NEW)[0] == pytest.approx(boosters[0].predict(new))
    values, base = tree_shap(trees, NEW)
    own = boosters[0].predict(new, pred_contrib=True)
    assert np.column_stack([values, np.full(len(new), base)]) == pytest.approx(own)


@pytest.mark.parametrize("estimator", ["random_forest", "lightgbm"])
def test_trees_that_cannot_split_predict_the_mean(estimator):
    settings = TreeSettings(**SETTINGS | {"min_samples_leaf": 500}, bootstrap=False)
    trees = grow(estimator, settings, FEATURES, TARGET, seed=7)

    assert trees.predict(NEW)[0] == pytest.approx(TARGET.mean())
    assert tree_shap(trees, NEW)[1] == pytest.approx(TARGET.mean())


def test_joined_members_keep_their_own_predictions():
    settings = TreeSettings(**SETTINGS, bootstrap=True)
    parts = [grow("random_forest", settings, FEATURES, TARGET, seed) for seed in range(3)]

    joined = Trees.joined(parts).predict(NEW)

    assert joined == pytest.approx(np.vstack([part.predict(NEW) for part in parts]))


def test_screening_finds_a_pair_that_acts_together_and_a_step():
    noise = np.random.default_rng(1).normal(0, 0.3, 150)
    step = (FEATURES[:, 4] > 0) - 0.4 * FEATURES[:, 4]

    assert promising(FEATURES, FEATURES[:, 1] * FEATURES[:, 3] + noise).tolist() == [1, 3]
    assert 4 in promising(FEATURES, step + noise)
