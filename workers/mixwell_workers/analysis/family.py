"""What a family hands to the shared analysis."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from mixwell.panel.panel import Floats
from mixwell.schemas.results import CarryoverCurve, Check, Parameter, ShapDependence
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.model import FittedModel


@dataclass(frozen=True)
class FamilyFit:
    """A fitted model, and the results that only its own family can give."""

    model: FittedModel
    parameters: list[Parameter]
    carryover: list[CarryoverCurve]
    checks: list[Check]
    evidence: Floats | None
    """[channel] How much of its estimate is the data's. None for a method with no prior."""
    residual_checks: Callable[[FittedRows], list[Check]] = lambda fitted: []
    """Checks that need the fitted values of every row."""
    learned: bool = True
    """False for a run that ignored the target."""
    metrics: dict[str, float | None] = field(default_factory=dict)
    """These come first, and replace in-sample errors of the same name."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    shap_shares: dict[str, float] = field(default_factory=dict)
    shap_dependence: list[ShapDependence] = field(default_factory=list)
