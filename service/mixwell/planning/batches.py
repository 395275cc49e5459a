"""A batch's splits, each checked as its own fit would be."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from mixwell.ingest.findings import Findings, counted, listed
from mixwell.panel.roles import Roles
from mixwell.planning.fits import check_fit
from mixwell.planning.parts import Part
from mixwell.planning.sources import Child, Sources
from mixwell.schemas.batches import BatchRepeat, BatchRequest
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.jobs import Job
from mixwell.schemas.problems import InvalidInputError, Problem, invalid

MOST_SPLITS = 1_000
_MOST_PROBLEMS = 200


@dataclass(frozen=True)
class Batch:
    request: BatchRequest
    children: list[Child[FitRequest]]
    kept_ids: list[str]
    """The batches whose fits a rerun keeps."""


def prepare_batch(request: BatchRequest | BatchRepeat, sources: Sources) -> Batch:
    is_repeat = isinstance(request, BatchRepeat)
    if isinstance(request, BatchRepeat):
        request = _repeated(request, sources)
    table, findings = sources.table(request.fit.dataset_id), Findings()
    values = split_values(request, table, findings)
    kept = fitted_splits(request.rerun_of, request, sources, "rerun_of")
    earlier = fitted_splits(request.refresh_of, request, sources, "refresh_of")
    if findings.errors and not values:
        # The fit's own faults show in the whole table too.
        whole = _child("", request.fit, table, sources).problems
        findings.errors += [own for own in _within_fit(whole) if own.code == "unknown_column"]
        findings.raise_errors()
    children = []
    for value in (value for value in values if value not in kept):
        fit, before = request.fit, earlier.get(value)
        settings = sources.predecessor(before.id).request if before and is_repeat else fit
        own = {
            "dataset_id": fit.dataset_id,
            "where": (fit.where or {}) | {request.split_by: value},
            "refresh_of": before and before.id,
        }
        name = f"{fit.name}: {value}" if fit.name else value
        children.append(_child(name, settings.model_copy(update=own), table, sources))
    if not children:
        message = "Every split of that batch has succeeded, so there is nothing to run again."
        findings.error("nothing_failed", message, "rerun_of")
    elif all(child.problems for child in children):
        findings.errors += _of_every_split(children)
    findings.raise_errors()
    return Batch(request, children, list(_reruns(request, sources)))


def split_values(request: BatchRequest, table: pl.DataFrame, findings: Findings) -> list[str]:
    """Sorted. Empty if the column cannot be used."""
    name, roles = request.split_by, Roles(Part.of(table, request.fit).table, findings)
    columns = request.fit.columns
    if request.fit.refresh_of:
        message = "To refresh a batch, give `refresh_of` beside `fit`, with the batch's id."
        findings.error("extra_forbidden", message, "fit.refresh_of")
    if name in (columns.target, columns.time, columns.group, *columns.labels):
        message = f"`{name}` has a role in the fit, but would have one value in each split."
        findings.error("column_reused", message, "split_by", name)
    elif (labels := roles.labels(name, "split_by")) is not None:
        values = labels.unique().sort()
        roles.warn_of_look_alikes(name, values)
        if 0 < len(values) <= MOST_SPLITS:
            return values.to_list()
        message = f"`{name}` has {counted(len(values), 'value')}. A batch has 1 to {MOST_SPLITS:,}."
        findings.error("too_many_splits", message, "split_by", name)
    return []


def with_kept(request: BatchRequest, children: list[Job], sources: Sources) -> dict[str, Job]:
    """The fit of each split: a batch's own children, and those that a rerun keeps."""
    own = {child.request["where"][request.split_by]: child for child in children}
    return dict(sorted((fitted_splits(request.rerun_of, request, sources) | own).items()))


def fitted_splits(
    batch_id: str | None, request: BatchRequest, sources: Sources, field: str = "rerun_of"
) -> dict[str, Job]:
    """Those of an earlier batch that succeeded."""
    if batch_id is None:
        return {}
    job = sources.job(batch_id, "batch", field)
    earlier = BatchRequest.model_validate(job.request)
    if not job.has_ended:
        raise invalid("not_ended", f"The batch `{batch_id}` is still {job.state}.", field)
    if earlier.split_by != request.split_by:
        message = f"The batch `{batch_id}` is split by `{earlier.split_by}`."
        raise invalid("different_columns", message, "split_by")
    fits = with_kept(earlier, sources.children(batch_id), sources)
    return {value: fit for value, fit in fits.items() if fit.state == "succeeded"}


def _reruns(request: BatchRequest, sources: Sources) -> Iterator[str]:
    batch_id = request.rerun_of
    while batch_id:
        yield batch_id
        batch_id = sources.job(batch_id, "batch", "rerun_of").request["rerun_of"]


def _repeated(repeat: BatchRepeat, sources: Sources) -> BatchRequest:
    field = "rerun_of" if repeat.rerun_of else "refresh_of"
    job = sources.job(getattr(repeat, field), "batch", field)
    earlier = BatchRequest.model_validate(job.request)
    changes = {
        "fit": earlier.fit.model_copy(
            update={"dataset_id": repeat.dataset_id or earlier.fit.dataset_id}
        ),
        "rerun_of": repeat.rerun_of,
        "refresh_of": repeat.refresh_of or earlier.refresh_of,
    }
    return earlier.model_copy(update=changes | repeat.inheriting(job))


def _child(name: str, fit: FitRequest, table: pl.DataFrame, sources: Sources) -> Child[FitRequest]:
    try:
        return Child("fit", name, check_fit(fit, table, sources).request)
    except InvalidInputError as error:
        return Child("fit", name, fit, error.problems)


def _within_fit(problems: list[Problem]) -> list[Problem]:
    return [own.model_copy(update={"field": own.field and f"fit.{own.field}"}) for own in problems]


def _of_every_split(children: list[Child[FitRequest]]) -> list[Problem]:
    """Each problem once, with the splits that have it unless that is all of them."""
    splits: dict[Problem, list[str]] = {}
    for child in children:
        for problem in _within_fit(child.problems):
            splits.setdefault(problem, []).append(child.name)
    return [
        problem.model_copy(update={"message": f"In {listed(names, 3)}: {problem.message}"})
        if len(names) < len(children) or len(names) == 1
        else problem
        for problem, names in sorted(splits.items(), key=lambda own: -len(own[1]))[:_MOST_PROBLEMS]
    ]
