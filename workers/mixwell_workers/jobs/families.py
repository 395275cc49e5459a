"""The only place that knows which families there are.

Each is imported when it is asked for: a job pays for one family's libraries, and a stored model
loads without any of them.
"""

from mixwell.models.resolved import ResolvedBayes
from mixwell.panel.panel import Panel
from mixwell.schemas.fits import FitRequest
from mixwell_workers.analysis.family import FamilyFit
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.work import Workspace
lazy from mixwell_workers.bayes.fit import fit_bayes, sample_posterior
lazy from mixwell_workers.bayes.model import BayesFitted
lazy from mixwell_workers.forest.fit import fit_forest
lazy from mixwell_workers.forest.model import ForestFitted


def fit_family(panel: Panel, request: FitRequest, workspace: Workspace) -> FamilyFit:
    """The request is resolved. Rows whose target is missing are not learned from."""
    if request.model.family == "forest":
        return fit_forest(panel, request, workspace)
    return fit_bayes(panel, request, workspace)


def fit_model(panel: Panel, request: FitRequest, workspace: Workspace) -> FittedModel:
    """The model alone, for a refit whose checks and files nobody reads."""
    if request.model.family == "forest":
        return fit_family(panel, request, workspace).model
    return sample_posterior(panel, ResolvedBayes.of(request), request.seed, workspace).model()


def load_model(request: FitRequest, archive: bytes) -> FittedModel:
    """The reverse of `FittedModel.to_bytes`."""
    if request.model.family == "forest":
        return ForestFitted.from_bytes(archive)
    return BayesFitted.from_bytes(archive)
