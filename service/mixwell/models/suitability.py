"""Whether a panel can bear the model that is asked for."""

import numpy as np

from mixwell.ingest.findings import Findings, counted
from mixwell.models.baseline import LARGEST_COUNT
from mixwell.panel.panel import Panel
from mixwell.panel.roles import Roles
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError

FIELD = "columns.target"


def check_suitability(roles: Roles, panel: Panel, request: FitRequest) -> None:
    """The request may still have open defaults, if other errors kept it from being resolved."""
    findings, model, name = roles.findings, request.model, request.columns.target
    if not {"columns.time", "columns.group", "window"} & {error.field for error in findings.errors}:
        _check_window(panel, request, findings)
    target = panel.target[panel.observed]
    if not len(target):
        return
    if not panel.value[panel.observed].any():
        value = request.columns.value
        message = f"`{value}` is zero in every row, so every result would be. Leave it out."
        findings.error("zero_value", message, "columns.value", value)
    is_count = model.family == "bayes" and (
        model.is_count or bool(model.preset and not model.likelihood)
    )
    if is_count and _refuse_non_counts(roles, name):
        return
    if model.family == "bayes" and model.link == "log" and not is_count:
        target_column = roles.or_unknown(roles.numbers(name, FIELD))
        advice = "A log link needs amounts above zero. Leave those cells blank, or drop `link`."
        fault = "is zero or negative"
        roles.refuse(target_column <= 0, "target_not_positive", name, FIELD, fault, advice)
    # A prior-only run learns nothing, but an amount's priors still scale with its variation.
    is_prior_only = model.family == "bayes" and model.prior_only
    if is_prior_only and is_count:
        return
    # A forest's folds ask for more rows, and it says so itself.
    if model.family == "bayes" and not is_prior_only:
        _check_rows(len(target), panel, findings)
    least_events = 5 + len(panel.channels)
    if is_count and target.sum() < least_events:
        message = (
            f"`{name}` has {counted(int(target.sum()), 'event')} in all, and this model needs at "
            f"least {least_events}. Add data."
        )
        findings.error("too_few_events", message, FIELD, name)
    elif len(target) > 1 and np.ptp(target) == 0:
        message = f"`{name}` is {target[0]:g} in every row, which leaves nothing to explain."
        findings.error("constant_target", message, FIELD, name)
    elif model.family == "bayes" and not (is_count or findings.errors or panel.target_varies):
        message = (
            f"`{name}` is a fixed multiple of `{request.columns.size}`, which leaves nothing to "
            "explain."
            if request.columns.size
            else f"`{name}` never changes within a group, which leaves nothing to explain. Add "
            "periods, or set `columns.size` to compare groups with each other."
        )
        findings.error("constant_target", message, FIELD, name)


def _refuse_non_counts(roles: Roles, name: str) -> bool:
    target = roles.or_unknown(roles.numbers(name, FIELD))
    advice = "A count is a whole number from zero. For amounts, set `likelihood` to `normal`."
    faults = (
        (target < 0, "negative_count", "is negative"),
        (target % 1 > 0, "fractional_count", "is not a whole number"),
        (target > LARGEST_COUNT, "count_too_large", "is too large for a count"),
    )
    refused = [roles.refuse(rows, code, name, FIELD, fault, advice) for rows, code, fault in faults]
    return any(refused)


def _check_rows(rows: int, panel: Panel, findings: Findings) -> None:
    """A row for each slope and three to spare. Priors see to the calendar and to curves."""
    needed = 4 + len(panel.channels) + len(panel.control_terms)
    if rows < needed:
        message = (
            f"The data has {counted(rows, 'row')} with a target. A model of "
            f"{counted(len(panel.channels), 'channel')} and "
            f"{counted(len(panel.control_terms), 'control term')} needs at least {needed}. Add "
            "data, or ask for less."
        )
        findings.error("too_few_rows", message, "dataset_id")


def _check_window(panel: Panel, request: FitRequest, findings: Findings) -> None:
    try:
        is_empty = not panel.rows_in(request.window).any()
    except InvalidInputError as error:
        findings.errors = [problem for problem in findings.errors if problem not in error.problems]
        findings.error(error.problems[0].code, str(error), "window")
        return
    if is_empty:
        span = f"{panel.time.min()} to {panel.time.max()}"
        findings.error(
            "empty_window", f"The window holds no rows. The data spans {span}.", "window"
        )
