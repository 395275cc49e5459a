"""SHAP's TreeExplainer, on trees that are stored as arrays."""

import numpy as np
from shap import TreeExplainer

from mixwell.panel.panel import Floats
from mixwell_workers.forest.trees import Trees


def tree_shap(trees: Trees, features: Floats) -> tuple[Floats, float]:
    """Values [row, feature] and a base, which add up to the sum of the members' predictions."""
    explainer = _explainer(trees)
    values = explainer.shap_values(features, check_additivity=False)
    return values, float(np.sum(explainer.expected_value))


def tree_interactions(trees: Trees, features: Floats) -> Floats:
    """[row, feature, feature] Each pair's interaction is split between its two places."""
    return _explainer(trees).shap_interaction_values(features)  # type: ignore[no-any-return]


def _explainer(trees: Trees) -> TreeExplainer:
    described = []
    for start, stop in zip(trees.roots, [*trees.roots[1:], len(trees.value)], strict=True):
        is_leaf = trees.children[start:stop, 0] == np.arange(start, stop)
        left, right = np.where(is_leaf, -1, trees.children[start:stop].T - start)
        described.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": left,
                "features": np.where(is_leaf, -2, trees.feature[start:stop]),
                "thresholds": trees.threshold[start:stop],
                "values": trees.value[start:stop, None],
                "node_sample_weight": trees.cover[start:stop],
            }
        )
    return TreeExplainer({"trees": described, "input_dtype": np.float32})
