"""Fits to compare, and the rolling-origin folds that all of them are judged on."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from mixwell.ingest.findings import counted
from mixwell.models.forest import resolve_forest
from mixwell.models.preparation import resolve
from mixwell.panel.panel import Mask, Panel
from mixwell.planning.differences import matched_channels
from mixwell.planning.situation import rows_of
from mixwell.planning.sources import Child, Sources
from mixwell.schemas.base import Window, settled
from mixwell.schemas.comparisons import ComparisonRequest, FoldRequest
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError, Problem, invalid
from mixwell.schemas.results import FitSummary

NO_REFIT = "Set `folds` to 0 to compare them without refitting."


@dataclass(frozen=True)
class Refit:
    """One fit on one fold."""

    request: FitRequest
    training: Panel
    """Every row, with no target from the fold's origin on."""
    tested: Mask


@dataclass(frozen=True)
class Contender:
    fit_id: str
    label: str
    summary: FitSummary
    panel: Panel
    window: Mask
    refits: list[Refit]
    channels: dict[str, str]
    """What the comparison calls each."""


@dataclass(frozen=True)
class Comparison:
    request: ComparisonRequest
    """Every default resolved."""
    contenders: list[Contender]
    warnings: list[Problem]
    children: list[Child[FoldRequest]]
    """Each contender's folds in turn."""


def prepare_comparison(request: ComparisonRequest, sources: Sources) -> Comparison:
    stored = [sources.fit(own, f"fit_ids[{at}]") for at, own in enumerate(request.fit_ids)]
    fits, panels = [fit.summary for fit in stored], [fit.panel for fit in stored]
    first = fits[0].request
    defaults: dict[str, object] = {
        "window": request.window or first.window,
        "interval": request.interval or first.interval,
    }
    if request.folds:
        defaults["test_size"] = request.test_size or _usual_test_size(panels[0], request.folds)
    request = request.model_copy(update=defaults)
    tests = (
        last_spans(panels[0], request.folds, settled(request.test_size)) if request.folds else []
    )
    given = (sources.job(own, "fit", "fit_ids").name or "" for own in request.fit_ids)
    names = ["".join(filter(str.isprintable, name)) for name in given]
    labels = _labels(
        [name or fit.request.model.family for name, fit in zip(names, fits, strict=True)]
    )
    contenders, channels = [], matched_channels([fit.request for fit in fits])
    for index, (fit_id, fit, panel) in enumerate(zip(request.fit_ids, fits, panels, strict=True)):
        field = f"fit_ids[{index}]"
        window = rows_of(panel, request.window, None, "window")
        if not window.any():
            raise invalid("empty_window", f"The fit `{fit_id}` has no row in the window.", "window")
        if tests and not _have_same_targets(panel, panels[0], Window(start=tests[0].start)):
            message = (
                f"The fits `{request.fit_ids[0]}` and `{fit_id}` differ in their rows or targets "
                f"from {tests[0].start} on, so their errors cannot be compared. {NO_REFIT}"
            )
            raise invalid("different_targets", message, field)
        refits = [refit_on(fit.request, panel, test, field) for test in tests]
        contenders.append(
            Contender(fit_id, labels[index], fit, panel, window, refits, channels[index])
        )
    children = [
        Child(
            "fold",
            f"{own.label}, fold {number}",
            FoldRequest(fit_id=own.fit_id, test=test, interval=request.interval),
        )
        for own in contenders
        for number, test in enumerate(tests, 1)
    ]
    return Comparison(request, contenders, _warnings(contenders), children)


def _labels(names: list[str]) -> list[str]:
    labels: list[str] = []
    for name in names:
        numbered = (f"{name} {number}" for number in count(1))
        free = (own for own in numbered if own not in labels + names)
        labels.append(name if names.count(name) == 1 else next(free))
    return labels


def _usual_test_size(panel: Panel, folds: int) -> int:
    rows = np.unique(panel.period[panel.observed], return_counts=True)[1]
    tenth = int(np.sum(np.cumsum(rows[::-1]) <= rows.sum() / 10))
    return max(min(tenth, len(rows) // (3 * folds)), 1)


def last_spans(panel: Panel, folds: int, size: int) -> list[Window]:
    """The last periods that have a target, in spans of `size`."""
    periods = np.unique(panel.period[panel.observed])
    if folds * size > len(periods) // 2:
        message = (
            f"{counted(folds, 'fold')} of {counted(size, 'period')} would leave less than half of "
            f"the {len(periods):,} periods to learn from. Lower `folds` or `test_size`."
        )
        raise invalid("too_little_data", message, "folds")
    tests = []
    for own in periods[-folds * size :].reshape(folds, size):
        times = panel.time[np.isin(panel.period, own)]
        tests.append(Window(start=times.min().item(), end=times.max().item()))
    return tests


def _have_same_targets(one: Panel, other: Panel, window: Window) -> bool:
    if one.has_dates != other.has_dates:
        return False
    one, other = (panel.take(panel.rows_in(window) & panel.observed) for panel in (one, other))
    return one.keys().equals(other.keys()) and np.array_equal(one.target, other.target)


def refit_on(fit: FitRequest, panel: Panel, test: Window, field: str = "fit_id") -> Refit:
    """The fit's own settings, less all that looks past the origin."""
    hidden = panel.rows_in(Window(start=test.start))
    training = replace(panel, target=np.where(hidden, np.nan, panel.target))
    tests = fit.model.lift_tests
    earlier = [own for own in tests if not hidden[panel.rows_in(own, own.groups)].any()]
    model = fit.model.model_copy(update={"holdout": 0, "lift_tests": earlier})
    request = fit.model_copy(update={"model": model, "window": None})
    if model.family == "bayes":
        # A fit of an earlier release lacks the settings that were added since.
        request = resolve(request, panel)
    else:
        # A shorter series may have room for fewer of the search's own folds.
        for folds in range(settled(model.folds), 0, -1):
            try:
                request = resolve_forest(
                    request, model.model_copy(update={"folds": folds}), training
                )
                break
            except InvalidInputError as error:
                if folds == 1:
                    message = f"This forest cannot be refitted on the periods before {test.start}."
                    raise invalid("too_little_data", f"{message} {error}", field) from None
    return Refit(request, training, panel.rows_in(test) & panel.observed)


def _warnings(contenders: list[Contender]) -> list[Problem]:
    warnings = []
    spends: dict[str, float] = {}
    for own in contenders:
        columns, first = own.summary.request.columns, contenders[0].summary.request.columns
        paid = [own.channels[name] for name in own.panel.paid]
        spend = dict(zip(paid, own.panel.spend[own.window].sum(axis=0), strict=True))
        spends = spends or spend
        if (columns.target, columns.value) != (first.target, first.value):
            fact = "has another target or `value`, so its contributions and ROI are in other units"
        elif spend.keys() != spends.keys():
            fact = "has other paid channels, so its shares are of another whole"
        elif not np.allclose([spend[name] for name in spends], list(spends.values()), atol=0):
            fact = "has other spend within the window, so its figures are about other data"
        else:
            continue
        message = f"Compared with the first fit, `{own.fit_id}` ({own.label}) {fact}."
        warnings.append(Problem(code="unlike_fits", message=message))
    return warnings
