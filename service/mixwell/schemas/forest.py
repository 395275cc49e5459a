"""Settings of the forest family."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from mixwell.schemas.base import Schema
from mixwell.schemas.model import ModelSettings

Estimator = Literal["random_forest", "extra_trees", "lightgbm"]
Objective = Literal["rmse", "rssd"]

TreeCount = Annotated[int, Field(ge=1, le=1_000)]
Depth = Annotated[int, Field(ge=1, le=16)]
LeafRows = Annotated[int, Field(ge=1, le=1_000_000)]
SplitRows = Annotated[int, Field(ge=2, le=1_000_000)]
Penalty = Annotated[float, Field(ge=0)]
Part = Annotated[float, Field(gt=0, le=1)]


class TreeSpace(Schema):
    """Each setting is a fixed value, or a pair of the lowest and highest values to search."""

    n_estimators: TreeCount | tuple[TreeCount, TreeCount] | None = None
    """Trees in one forest. Without the preset, a fit averages up to 20 such forests."""
    max_depth: Depth | tuple[Depth, Depth] | None = None
    min_samples_leaf: LeafRows | tuple[LeafRows, LeafRows] | None = None
    min_samples_split: SplitRows | tuple[SplitRows, SplitRows] | None = None
    """Not for LightGBM."""
    ccp_alpha: Penalty | tuple[Penalty, Penalty] | None = None
    """Cost-complexity pruning, in squared units of the target. Not for LightGBM."""
    bootstrap: StrictBool | tuple[StrictBool, StrictBool] | None = None
    """Whether each tree sees a resample of the rows. `[false, true]` searches both."""
    max_features: Part | tuple[Part, Part] | None = None
    """The part of the features that each split may choose from."""
    learning_rate: Part | tuple[Part, Part] | None = None
    """Only for LightGBM."""

    @model_validator(mode="after")
    def _has_ranges_in_order(self) -> Self:
        for name in TreeSpace.model_fields:
            setting = getattr(self, name)
            if isinstance(setting, tuple) and setting[0] > setting[1]:
                raise ValueError(f"A range of `{name}` must give its lower end first.")
        return self


class ForestModel(TreeSpace, ModelSettings):
    """Trees on adstocked channels, with settings that Optuna searches."""

    family: Literal["forest"]
    estimator: Estimator | None = None
    """Extra trees by default, and a random forest for the preset."""
    trials: int | None = Field(None, ge=1, le=20_000)
    """200 by default, 2,000 for the preset, and 1 where every setting is fixed."""
    time_budget: float | None = Field(None, gt=0)
    """Seconds after which no new trial starts. The result then depends on the machine's speed."""
    objectives: list[Objective] = Field(["rmse"], max_length=2)
    """With `rssd` as well, the search finds a Pareto front."""
    folds: int | None = Field(None, ge=1, le=20)
    """Each fold is tested on periods that follow all those that it learned from."""
    test_size: int | None = Field(None, ge=1)
    """Periods in each fold's test."""
    holdout: int | None = Field(None, ge=0)
    """Final periods that the search never sees, and on which the headline error is measured."""
    counts: bool | None = None
    """Treat the target as counts: never negative, and noisier where it is higher."""
    tree_weight: float | None = Field(None, ge=0, le=2)
    """How much of the trees' correction is added to the smooth stage; 0 leaves that stage alone.
    Null lets the fit learn it from periods that the trees did not see. Not for the preset."""

    @field_validator("objectives")
    @classmethod
    def _has_an_error_first(cls, objectives: list[Objective]) -> list[Objective]:
        if "rmse" not in objectives:
            raise ValueError('`objectives` must be ["rmse"] or ["rmse", "rssd"].')
        return sorted(set(objectives))
