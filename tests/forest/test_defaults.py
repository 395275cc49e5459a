import pytest
from pydantic import ValidationError

from mixwell.models.preparation import prepare
from mixwell.schemas.problems import InvalidInputError
from tests.support.forests import SHOP, forest_request, resolve, shop


def test_the_preset_has_the_articles_folds_and_search_space():
    model = resolve(shop(208), SHOP, preset="published").request.model

    assert (model.folds, model.test_size, model.trials, model.holdout) == (3, 20, 2000, 0)
    assert (model.n_estimators, model.max_depth) == ((5, 100), (4, 7))
    assert (model.min_samples_leaf, model.min_samples_split) == ((1, 20), (2, 20))
    assert (model.ccp_alpha, model.bootstrap) == ((0, 0.3), (False, True))
    assert (model.estimator, model.history, model.max_lag) == ("random_forest", "zero", 208)


@pytest.mark.parametrize(("periods", "folds", "size"), [(156, 4, 15), (30, 4, 3), (15, 2, 1)])
def test_folds_follow_the_length_of_the_data(periods, folds, size):
    model = resolve(shop(periods), SHOP).request.model

    assert (model.folds, model.test_size, model.holdout) == (folds, size, size)


@pytest.mark.parametrize("model", [{}, {"preset": "published"}, {"estimator": "lightgbm"}])
def test_a_resolved_request_resolves_to_itself(model):
    request = resolve(shop(), SHOP, **model).request
    stored = type(request).model_validate_json(request.model_dump_json())

    assert prepare(shop(), stored).request == request


def test_too_little_data_says_how_much_is_needed_and_that_much_is_enough():
    with pytest.raises(InvalidInputError, match=r"has 9 periods with a target.* needs 14"):
        resolve(shop(9), SHOP)

    assert resolve(shop(14), SHOP).request.model.folds == 1


@pytest.mark.parametrize(
    ("columns", "model", "message"),
    [
        ({}, {"folds": 10, "test_size": 20}, "lower `folds`"),
        ({}, {"learning_rate": 0.1}, "`learning_rate` is not a setting of `extra_trees`"),
        ({}, {"estimator": "lightgbm", "ccp_alpha": 0.1}, "not a setting of `lightgbm`"),
        ({}, {"preset": "published", "tree_weight": 1}, "no smooth stage"),
        ({}, {"holidays": "XX"}, "No holidays are known"),
        ({"channels": ["ads"]}, {"objectives": ["rmse", "rssd"]}, "needs two channels"),
        ({"channels": [{"name": "ads", "saturation": "hill"}]}, {}, "the `bayes` family"),
        (
            {"channels": [{"name": "ads", "kernel": "delayed"}]},
            {"preset": "published"},
            "geometric",
        ),
        ({"channels": [{"name": "ads", "retention": [0.6, 0.2]}]}, {}, "lower end first"),
        ({"channels": [{"name": "ads", "kernel": "delayed", "retention": 0}]}, {}, "0.1 or more"),
    ],
)
def test_settings_that_cannot_hold_are_refused_by_name(columns, model, message):
    with pytest.raises(InvalidInputError, match=message):
        resolve(shop(), SHOP | columns, **model)


def test_the_preset_refuses_a_window_that_ends_too_early_to_learn_from():
    with pytest.raises(InvalidInputError, match="There are 5, and it needs 12"):
        resolve(shop(), SHOP, {"window": {"end": "2022-01-31"}}, preset="published")


@pytest.mark.parametrize("model", [{"max_depth": [7, 3]}, {"objectives": ["rssd"]}, {"chains": 2}])
def test_malformed_settings_are_refused_before_the_data_is_read(model):
    with pytest.raises(ValidationError):
        forest_request(SHOP, **model)
