"""A table and a request become a checked panel and a request with no default left open."""

from dataclasses import dataclass

import polars as pl

from mixwell.data.assembly import assemble
from mixwell.data.defaults.bayes import resolve_bayes
from mixwell.data.panel import Panel
from mixwell.schemas.base import settled
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import Problem


@dataclass(frozen=True)
class Prepared:
    panel: Panel
    request: FitRequest
    warnings: list[Problem]


def prepare(table: pl.DataFrame, request: FitRequest) -> Prepared:
    """Raises `InvalidInputError` with every problem. A resolved request resolves to itself."""
    panel, warnings = assemble(table, request.columns)
    request = resolve_bayes(request, request.model, panel)
    if request.model.history == "steady":
        panel = panel.with_steady_history(settled(request.model.max_lag))
    return Prepared(panel, request, warnings)
