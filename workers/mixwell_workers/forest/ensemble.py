"""The default method's model: the finalists' trees, and replicates of the smooth stage."""

from dataclasses import dataclass, fields

import numpy as np

from mixwell.models.resolved import ResolvedForest
from mixwell.panel.panel import Floats, Ints
from mixwell_workers.analysis.checks import units_check
from mixwell_workers.analysis.lift import lift_checks
from mixwell_workers.analysis.peaks import late_peak_checks
from mixwell_workers.forest.blocks import random_blocks
from mixwell_workers.forest.candidates import Candidate
from mixwell_workers.forest.method import Built
from mixwell_workers.forest.model import DRAWS, MEMBERS, Context, ForestFitted
from mixwell_workers.forest.noise import learned_noise
from mixwell_workers.forest.parallel import each
from mixwell_workers.forest.screening import grow_on_residuals
from mixwell_workers.forest.shapes import Shapes
from mixwell_workers.forest.smooth import Fit, SmoothStage
from mixwell_workers.forest.trees import Trees
from mixwell_workers.regression.peaks import late_peak_scores

CROSS_FITS = 4
FORESTS = MEMBERS // CROSS_FITS
ROWS_PER_MEMBER = 20_000
TREE_WEIGHTS = (0.05, 1.5)
BACKFITS, WEIGHT_WORTH_A_BACKFIT = 3, 0.2


@dataclass(frozen=True)
class _Forest:
    """Members that each leave out a different part of the blocks."""

    trees: Trees
    residuals: Floats
    """[row] Of the smooth stage."""
    unseen: Floats
    """[row] The correction by the member that did not see the row."""


def ensemble(
    whole: SmoothStage, finalists: list[Candidate], settings: ResolvedForest, seed: int, cores: int
) -> Built:
    """With fewer finalists than forests, they take turns."""
    finalists = [finalists[index % len(finalists)] for index in range(FORESTS)]
    stage, shapes = whole, whole.refined([finalist.retention for finalist in finalists])
    context = tree_context(stage, stage.fit(shapes[0], stage.adstock.at(shapes[0])))
    shared = context.features(stage.columns, stage.seen.period)
    taken_off = np.zeros(len(stage.seen))

    def grow_forest(index: int) -> _Forest:
        random = np.random.default_rng([seed, 2, index])
        stock = stage.adstock.at(shapes[index])
        features = np.hstack([shared, stock])
        residuals = stage.fit(shapes[index], stock).residuals + taken_off
        return _cross_fit(
            settings,
            finalists[index],
            features,
            residuals,
            random_blocks(whole.seen, random),
            whole.visibility,
            random,
        )

    for backfit in range(BACKFITS + 1):
        forests = each(grow_forest, range(FORESTS), cores)
        residuals = np.mean([forest.residuals for forest in forests], axis=0)
        unseen = np.mean([forest.unseen for forest in forests], axis=0)
        stated = settings.tree_weight
        weight = _tree_weight(whole, residuals, unseen) if stated is None else stated
        if backfit == BACKFITS or weight < WEIGHT_WORTH_A_BACKFIT:
            break
        # What the trees have found was bending the smooth stage, which is now fitted without it.
        stage, taken_off = stage.without(weight * unseen - taken_off), weight * unseen
        shapes = stage.refined([finalist.retention for finalist in shapes])

    # These are too few to leave to the seed, which would then move the advice.
    smooth, movements, evidence = stage.draws(np.random.default_rng(0), DRAWS)
    model = ForestFitted(
        frame=whole.frame,
        smooth=smooth,
        movements=movements,
        context=context,
        forests=[forest.trees.times(weight) for forest in forests],
        forest_shapes=_stacked(shapes),
        mix=np.tile(np.eye(MEMBERS), DRAWS // MEMBERS),
        noise=learned_noise(stage, residuals - weight * unseen, seed),
    )
    checks = units_check(whole.apart) + lift_checks(stage.lifts.tests, stage.landmarks.surprises())
    checks += late_peak_checks(stage.seen.channels, late_peak_scores(stage.pilot))
    return Built(model, weight, evidence, checks)


def tree_context(stage: SmoothStage, fit: Fit) -> Context:
    """The season, holidays and controls. Trees cannot extend a trend, so they do not get it."""
    terms, controls = stage.frame.calendar.terms, stage.seen.control_terms
    loadings = np.zeros((stage.columns.shape[1], 2 + len(controls)))
    for index, term in enumerate(terms):
        if term.name in ("season", "weekday", "holiday", "length"):
            loadings[index, int(term.name == "holiday")] = fit.baseline.shared[index, 0]
    loadings[:, :2] /= np.maximum(np.abs(loadings[:, :2]).max(axis=0, initial=0), 1e-100)
    loadings[len(terms) :, 2:] = np.eye(len(controls))
    names = np.array(["season", "holiday", *(control.column for control in controls)])
    return Context(names, np.arange(len(names)) >= 2, loadings, np.zeros((2, 1)))


def _cross_fit(
    settings: ResolvedForest,
    finalist: Candidate,
    features: Floats,
    residuals: Floats,
    block: Ints,
    visibility: Floats,
    random: np.random.Generator,
) -> _Forest:
    part = random.permutation(block.max() + 1)[block] % CROSS_FITS
    members, unseen = [], np.zeros_like(residuals)
    for left_out in part == np.arange(CROSS_FITS)[:, None]:
        rows = random.permutation(np.flatnonzero(~left_out))[:ROWS_PER_MEMBER]
        seed = int(random.integers(2**31))
        trees = grow_on_residuals(
            settings.estimator,
            finalist.trees,
            features[rows],
            residuals[rows],
            seed,
            visibility,
        )
        unseen[left_out] = trees.predict(features[left_out])[0]
        members.append(trees)
    return _Forest(Trees.joined(members), residuals, unseen)


def _tree_weight(stage: SmoothStage, residuals: Floats, unseen: Floats) -> float:
    """The slope of the residuals on their unseen corrections, shrunk where it may be chance."""
    wanted, offered = stage.pilot.model.errors.whitened(np.column_stack([residuals, unseen])).T
    size = offered @ offered or 1
    slope = offered @ wanted / size
    block = random_blocks(stage.seen, np.random.default_rng(0))
    variance = np.sum(np.bincount(block, offered * (wanted - slope * offered)) ** 2) / size**2
    shrunk = slope - 2 * variance / slope if slope > 0 else 0
    return float(np.clip(shrunk, *TREE_WEIGHTS))


def _stacked(shapes: list[Shapes]) -> Shapes:
    return Shapes(
        *(np.stack([getattr(one, field.name) for one in shapes], -1) for field in fields(Shapes))
    )
