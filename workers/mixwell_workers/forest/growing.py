"""Trees grown by scikit-learn or LightGBM."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
lazy import lightgbm

from mixwell.panel.panel import Floats
from mixwell.schemas.forest import Estimator
from mixwell_workers.forest.candidates import TreeSettings
from mixwell_workers.forest.trees import Trees

LARGEST_SEED = np.iinfo(np.int32).max


def grow(
    estimator: Estimator, settings: TreeSettings, features: Floats, target: Floats, seed: int
) -> Trees:
    """One member, from features [row, feature]."""
    inputs = np.asfortranarray(features, dtype=np.float32)
    if estimator == "lightgbm":
        return _boosted(settings, inputs, target, seed)
    return _bagged(
        "random" if estimator == "extra_trees" else "best", settings, inputs, target, seed
    )


def _bagged(splitter: str, settings: TreeSettings, inputs: Any, target: Floats, seed: int) -> Trees:
    """The very trees of `RandomForestRegressor` or `ExtraTreesRegressor` with this seed.

    On a few hundred rows those classes spend most of their time cloning and checking, so one
    tree estimator is fitted again and again instead.
    """
    random = np.random.RandomState(seed)
    learner = DecisionTreeRegressor(
        splitter=splitter,
        max_depth=settings.max_depth,
        min_samples_leaf=settings.min_samples_leaf,
        min_samples_split=settings.min_samples_split,
        max_features=float(settings.max_features),
        ccp_alpha=settings.ccp_alpha,
        random_state=random,
    )
    grown, rows = [], len(target)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for own_seed in random.randint(LARGEST_SEED, size=settings.n_estimators):
            weights = None
            if settings.bootstrap:
                random.seed(own_seed)
                weights = np.bincount(random.randint(0, rows, rows), minlength=rows).astype(float)
            random.seed(own_seed)
            grown.append(learner.fit(inputs, target, weights, check_input=False).tree_)
    sizes = [tree.node_count for tree in grown]
    roots = np.cumsum([0, *sizes[:-1]])

    def of_all(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in grown])

    children = np.column_stack([of_all("children_left"), of_all("children_right")])
    node_id, root = np.arange(len(children))[:, None], np.repeat(roots, sizes)[:, None]
    return Trees(
        children=np.where(children < 0, node_id, children + root),
        feature=np.maximum(of_all("feature"), 0),
        threshold=of_all("threshold"),
        value=of_all("value").ravel() / len(grown),
        cover=of_all("weighted_n_node_samples"),
        roots=roots,
        members=np.array([0]),
        depth=np.array([tree.max_depth for tree in grown]),
    )


def _boosted(settings: TreeSettings, inputs: Any, target: Floats, seed: int) -> Trees:
    parameters = {
        "objective": "regression",
        "learning_rate": settings.learning_rate,
        "max_depth": settings.max_depth,
        "num_leaves": min(2**settings.max_depth, 1024),
        "min_data_in_leaf": settings.min_samples_leaf,
        "min_data_in_bin": 1,
        "feature_fraction_bynode": settings.max_features,
        # The share of the rows that a bootstrap resample holds.
        "bagging_fraction": 0.632 if settings.bootstrap else 1.0,
        "bagging_freq": 1,
        "feature_pre_filter": False,
        "use_missing": False,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(inputs, target), settings.n_estimators)
    nodes: list[tuple[int, int, int, float, float, float]] = []

    def add(node: dict[str, Any]) -> int:
        """Appends the node and those below it, and gives their depth."""
        node_id = len(nodes)
        nodes.append(
            (node_id, node_id, 0, 0.0, node.get("leaf_value", 0.0), node.get("leaf_count") or 1)
        )
        if "leaf_value" in node:
            return 0
        left_depth, right = add(node["left_child"]), len(nodes)
        split = (node["split_feature"], node["threshold"])
        nodes[node_id] = (
            node_id + 1,
            right,
            *split,
            node["internal_value"],
            node["internal_count"],
        )
        return 1 + max(left_depth, add(node["right_child"]))

    placed = [
        (len(nodes), add(tree["tree_structure"])) for tree in booster.dump_model()["tree_info"]
    ]
    roots, depth = np.array(placed).T
    table = np.array(nodes)
    return Trees(
        children=table[:, :2].astype(np.int64),
        feature=table[:, 2].astype(np.int64),
        threshold=table[:, 3].copy(),
        value=table[:, 4].copy(),
        cover=table[:, 5].copy(),
        roots=roots,
        members=np.array([0]),
        depth=depth,
    )
