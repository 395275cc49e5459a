"""The check of a fit."""

from mixwell.models.preparation import Prepared, prepare
from mixwell.panel.conventions import with_conventions
from mixwell.planning.sources import Sources
from mixwell.schemas.fits import FitRequest


def prepare_fit(request: FitRequest, sources: Sources) -> Prepared:
    table = sources.table(request.dataset_id)
    return prepare(table, with_conventions(table, request), sources.limits)
