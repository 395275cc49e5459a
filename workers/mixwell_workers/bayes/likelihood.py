"""The log likelihood of each row in each draw, from which ArviZ estimates leave-one-out error."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from scipy.stats import nbinom, poisson

from mixwell.panel.panel import Floats, Ints
from mixwell_workers.analysis.model import evenly
from mixwell_workers.bayes.model import Draws
from mixwell_workers.bayes.posterior import Posterior

# Chains are thinned to about so many rows x draws, which are worked out so many at a time.
MOST_CELLS, CELLS_AT_ONCE = 40_000_000, 1_000_000


def log_likelihood(posterior: Posterior) -> xr.Dataset:
    design, (chains, length) = posterior.design, posterior.sampled.values["lp__"].shape
    panel, is_count = design.panel, design.structure.is_count
    kept = evenly(length, MOST_CELLS // len(panel) // chains)
    draws = (length * np.arange(chains)[:, None] + kept).ravel()
    of_draws = posterior.log_density or partial(_of_plain_counts, posterior)
    # Densities are of the target in its own units, so that models on any scale can be compared.
    scale = panel.target if design.structure.log_amounts else design.multiplier
    jacobian = 0 if is_count else -np.log(scale)
    values = np.empty((len(draws), len(panel)), dtype=np.float32)
    for some in np.array_split(np.arange(len(draws)), values.size // CELLS_AT_ONCE + 1):
        values[some] = of_draws(draws[some]).T + jacobian
    given = (
        "the other rows, with the baseline integrated out"
        if not is_count
        else "the group's earlier rows"
        if posterior.log_density
        else "the draw alone, its group's intercept included"
    )
    keys = {"group": ("row", np.array(panel.group_names)[panel.group]), "time": ("row", panel.time)}
    return xr.Dataset(
        {"target": (("chain", "draw", "row"), values.reshape(chains, len(kept), -1))},
        {"chain": np.arange(chains), "draw": kept, **keys},
        {"conditional_on": given},
    )


def _of_plain_counts(posterior: Posterior, draws: Ints) -> Floats:
    """[row, draw]"""
    some = Draws(**{name: array[..., draws] for name, array in vars(posterior.draws).items()})
    whole, counts = posterior.design.whole, posterior.design.panel.target[:, None]
    predictor = replace(posterior.model(), posterior=some).on(whole)
    [mean] = predictor.expected(np.flatnonzero(whole.observed), np.ones((1, len(whole.channels))))
    if posterior.design.model.likelihood == "poisson":
        return poisson.logpmf(counts, mean)  # type: ignore[no-any-return]
    return nbinom.logpmf(counts, some.noise[3], some.noise[3] / (some.noise[3] + mean))  # type: ignore[no-any-return]
