import numpy as np
import pytest

from mixwell.models.preparation import prepare
from mixwell.models.resolved import ResolvedBayes
from mixwell.schemas.fits import FitRequest
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.regression.landmarks import Landmarks
from tests.support.forests import revenue


@pytest.mark.parametrize(("geos", "kernel"), [(1, "geometric"), (1, "delayed"), (12, "geometric")])
def test_a_few_rows_give_the_effects_in_all_to_well_within_the_noise(geos, kernel):
    made = revenue(geos=geos, seed=geos)
    model = {"family": "bayes", "kernel": kernel}
    ready = prepare(made.table, FitRequest(dataset_id="x", columns=made.columns, model=model))
    problem = Problem.of(Design.of(ready.panel, ResolvedBayes.of(ready.request)))
    pilot, landmarks = problem.pilot, Landmarks.of(problem.pilot, problem.measurements)

    normals = landmarks.draws(np.random.default_rng(1), 40)
    missed = sum(pilot.media.effects(normals)) - landmarks.curves @ landmarks.values(normals)

    assert np.diff(landmarks.ends).max() <= 64
    # Over all rows together, where the noise comes to the root of their number.
    assert np.linalg.norm(pilot.model.unexplained(missed), axis=0).mean() < 0.6
