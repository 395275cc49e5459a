"""Which variants of a fit an audit runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from mixwell.ingest.findings import counted, listed, shortened
from mixwell.panel.panel import Panel
from mixwell.planning.comparisons import last_spans
from mixwell.planning.sources import Child, Sources, StoredFit
from mixwell.planning.variants import refit_of
from mixwell.schemas.audits import AuditRequest, Variant, VariantRequest
from mixwell.schemas.problems import InvalidInputError, invalid

MOST_CONTROLS, MOST_PLANTINGS = 3, 4
# So many times, this part of the periods is taken away.
CUTS, CUT = 2, 1 / 8


@dataclass(frozen=True)
class Audit:
    request: AuditRequest
    fit: StoredFit
    children: list[Child[VariantRequest]]
    skipped: list[Variant]
    """Those that this model or this data cannot have."""


def prepare_audit(request: AuditRequest, sources: Sources) -> Audit:
    return audit_of(request, sources.fit(request.fit_id))


def audit_of(request: AuditRequest, fit: StoredFit) -> Audit:
    if not fit.summary.channels:
        raise invalid("no_channels", "This fit has no channels, so none can be graded.", "fit_id")
    if getattr(fit.request.model, "prior_only", False):
        message = "A `prior_only` run ignored the target, so all of it is assumed. Audit a fit."
        raise invalid("prior_only", message, "fit_id")
    children, skipped = [], []
    for name, variant in _variants(request.fit_id, fit):
        try:
            refit_of(variant, fit)
        except InvalidInputError as error:
            skipped.append(Variant(name=name, probe=variant.probe, skipped=str(error)))
        else:
            children.append(Child("variant", name, variant))
    return Audit(request, fit, children, skipped)


def _variants(fit_id: str, fit: StoredFit) -> Iterator[tuple[str, VariantRequest]]:
    variant, panel = partial(VariantRequest, fit_id=fit_id), fit.panel
    yield "a stiffer baseline", variant(probe="baseline", stiffer=True)
    yield "a looser baseline", variant(probe="baseline")
    yield "a wider prior", variant(probe="prior")
    yield "another kernel", variant(probe="kernel")
    yield "the other family", variant(probe="family")
    for column in _entangled_controls(panel)[:MOST_CONTROLS]:
        yield f"leaving out `{shortened(column)}`", variant(probe="control", columns=[column])
    periods = len(np.unique(panel.period[panel.observed]))
    if size := int(periods * CUT):
        for cuts, test in enumerate(last_spans(panel, CUTS, size)[::-1], 1):
            name = f"leaving out the last {counted(cuts * size, 'period')}"
            yield name, variant(probe="history", test=test)
    yield "adding decoys", variant(probe="decoy")
    # A lift test would deny whatever was planted in its channel.
    tested = {name for test in fit.request.model.lift_tests for name in test.channels}
    by_width = sorted(
        fit.summary.channels, key=lambda own: own.contribution.lower - own.contribution.upper
    )
    names = [own.channel for own in by_width if own.channel not in tested]
    for first in range(min(len(names), MOST_PLANTINGS)):
        some = names[first::MOST_PLANTINGS]
        yield f"planting an effect of {listed(some, 2)}", variant(probe="planted", columns=some)


def _entangled_controls(panel: Panel) -> list[str]:
    """Those that move most closely with some channel come first."""
    centred = [
        own - panel.group_means(own)[panel.group] for own in (panel.controls, panel.exposure)
    ]
    controls, exposure = (own / (np.linalg.norm(own, axis=0) + 1e-300) for own in centred)
    order = np.argsort(-np.abs(controls.T @ exposure).max(axis=1), kind="stable")
    return list(dict.fromkeys(panel.control_terms[at].column for at in order))
