"""The only place that knows which families there are."""

from mixwell.data.panel import Panel
from mixwell.schemas.fits import FitRequest
from mixwell_workers.analysis.family import FamilyFit
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.bayes.fit import fit_bayes
from mixwell_workers.bayes.model import BayesFitted
from mixwell_workers.work import Workspace


def fit_family(panel: Panel, request: FitRequest, workspace: Workspace) -> FamilyFit:
    """The request is resolved. Rows whose target is missing are not learned from."""
    return fit_bayes(panel, request, request.model, workspace)


def load_model(request: FitRequest, archive: bytes) -> FittedModel:
    """The reverse of `FittedModel.to_bytes`."""
    return BayesFitted.from_bytes(archive)
