"""The check of a fit, which may be of part of a dataset, or a refresh of an earlier fit."""

from dataclasses import replace

import polars as pl

from mixwell.models.preparation import Prepared, prepare
from mixwell.panel.conventions import with_conventions
from mixwell.planning.parts import Part
from mixwell.planning.refresh import Succession
from mixwell.planning.sources import Sources
from mixwell.schemas.fits import FitRequest, RefreshRequest


def prepare_fit(request: FitRequest | RefreshRequest, sources: Sources) -> Prepared:
    table = sources.table(request.dataset_id)
    if isinstance(request, RefreshRequest):
        earlier = sources.predecessor(request.refresh_of)
        names = request.inheriting(sources.job(request.refresh_of, "fit", "refresh_of"))
        ids = {"dataset_id": request.dataset_id, "refresh_of": request.refresh_of}
        request = earlier.request.model_copy(update=names | ids)
    return check_fit(request, table, sources)


def check_fit(request: FitRequest, table: pl.DataFrame, sources: Sources) -> Prepared:
    part = Part.of(table, request)
    with part.renumbering():
        prepared = prepare(part.table, with_conventions(part.table, request), sources.limits)
        if request.refresh_of:
            earlier = sources.predecessor(request.refresh_of)
            Succession.of(earlier, prepared.request, prepared.panel, part.table)
    return replace(prepared, warnings=part.renumbered(prepared.warnings))
