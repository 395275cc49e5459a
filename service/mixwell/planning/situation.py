"""The rows that a question is about: the fit's own, a plan's, and those that follow the end."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixwell.ingest.findings import Findings, did_you_mean, listed
from mixwell.ingest.periods import Times
from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.planning.headroom import headroom
from mixwell.planning.plans import with_plan
from mixwell.planning.sources import Sources, StoredFit
from mixwell.schemas.base import Time, Window, settled
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError, Problem, invalid
from mixwell.schemas.results import FitSummary
from mixwell.schemas.scenarios import Question


@dataclass(frozen=True)
class Situation:
    fit: FitRequest
    fitted: Panel
    """What the fit saw."""
    panel: Panel
    """The base plan: the fit's rows, the plan's, and then periods for carryover to fall in."""
    given: Mask
    """The rows of the fit and the plan."""
    planned: Mask
    in_groups: Mask
    """The rows of the groups that were asked about."""
    changeable: Mask
    """Those of them in the plan or, without one, in the fit's data."""
    counted: Mask
    """Those of them within the window."""
    warnings: list[Problem]

    @property
    def has_plan(self) -> bool:
        return bool(self.planned.any())

    @property
    def start(self) -> Time:
        return self.panel.time[self.counted].min().item()  # type: ignore[no-any-return]

    @property
    def end(self) -> Time:
        return self.panel.time[self.counted].max().item()  # type: ignore[no-any-return]

    @property
    def lags(self) -> int:
        """How many later periods an exposure reaches."""
        return settled(self.fit.model.max_lag) - 1

    @cached_property
    def later(self) -> Mask:
        """The rows that follow their group's last counted one."""
        return self.panel.period > last_period(self.panel, self.counted)[self.panel.group]

    @cached_property
    def after_end(self) -> Mask:
        """Those that exposure within the window reaches."""
        last = last_period(self.panel, self.counted)[self.panel.group]
        return self.later & (self.panel.period <= last + self.lags)

    def valued(self, count_after_end: bool) -> Mask:
        """The rows whose total an allocation maximises."""
        return self.counted | self.after_end if count_after_end else self.counted

    def ended(self, plan: Panel) -> Panel:
        """The plan, giving way to the base plan after the window."""
        exposure = np.where(self.later[:, None], self.panel.exposure, plan.exposure)
        return replace(plan, exposure=exposure)

    def extrapolated(self, changed: Panel) -> Mask:
        """[channel] Whether a group's mean active period exceeds its largest in the fit."""
        return headroom(changed, self.counted, self.fitted) < 1


def situate(question: Question, stored: StoredFit, sources: Sources) -> Situation:
    fit, fitted = stored.request, stored.panel
    panel, planned = fitted, np.zeros(len(fitted), dtype=bool)
    warnings: list[Problem] = []
    if question.dataset_id:
        panel, planned, warnings = with_plan(stored, sources.table(question.dataset_id))
        _check_new_groups(fit, fitted, panel)
    going_on = _in_last_period(panel) if not planned.any() else planned
    panel, source, given = _with_tail(panel, going_on, settled(fit.model.max_lag) - 1)
    planned = planned[source] & given
    in_groups = rows_of(panel, None, question.groups, "groups")
    changeable = in_groups & (planned if question.dataset_id else given)
    window = question.window or (None if question.dataset_id else fit.window)
    counted = changeable & rows_of(panel, window, None, "window")
    if not counted.any():
        holder = "plan" if question.dataset_id else "fit's data"
        times = panel.time[planned if question.dataset_id else given]
        message = (
            f"The {holder} has no row in this window and these groups. It runs from "
            f"{times.min()} to {times.max()}. For future periods, send a plan as `dataset_id`."
        )
        raise invalid("empty_window", message, "window")
    return Situation(fit, fitted, panel, given, planned, in_groups, changeable, counted, warnings)


def rows_of(panel: Panel, window: Window | None, groups: list[str] | None, field: str) -> Mask:
    """`Panel.rows_in`, whose errors name this part of the request."""
    try:
        return panel.rows_in(window, groups)
    except InvalidInputError as error:
        located = [problem.model_copy(update={"field": field}) for problem in error.problems]
        raise InvalidInputError(located) from None


def check_channels(
    names: Iterable[str], known: tuple[str, ...], field: str, findings: Findings, kind: str = ""
) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) if known else "It has none."
            findings.error(
                "unknown_channel", f"The fit has no {kind}channel `{name}`. {hint}", field
            )


def failed_checks(fit: FitSummary) -> str:
    """Why the fit's health verdict is `fail`. Empty if it is not."""
    return " ".join(check.message for check in fit.health.checks if check.verdict == "fail")


def health_warnings(fit: FitSummary) -> list[Problem]:
    reasons = failed_checks(fit)
    message = f"The fit's health verdict is `fail`, so do not rely on this. {reasons}"
    return [Problem(code="failed_fit", message=message, field="fit_id")] if reasons else []


def last_period(panel: Panel, rows: Mask) -> Floats:
    """[group] Its last among these rows. NaN if it has none, which fails every comparison."""
    last = np.full(len(panel.group_names), np.nan)
    np.fmax.at(last, panel.group[rows], panel.period[rows])
    return last


def _check_new_groups(fit: FitRequest, fitted: Panel, panel: Panel) -> None:
    new = sorted(set(panel.group_names) - set(fitted.group_names))
    if new and fit.model.family == "bayes" and not fit.model.is_count and not fit.columns.size:
        message = (
            f"The fit never saw {listed(new)}, and without `columns.size` it cannot tell how large "
            "a new group is. Fit again with a size column."
        )
        raise invalid("unknown_group", message, "dataset_id")


def _in_last_period(panel: Panel) -> Mask:
    """The rows with which the data ends. A group that has none has closed."""
    return moved(panel, panel.time, 1) > panel.time.max()  # type: ignore[no-any-return]


def _with_tail(panel: Panel, going_on: Mask, periods: int) -> tuple[Panel, Ints, Mask]:
    """Repeats a group's last row, if that is among `going_on`, with no exposure and no target.

    Also gives each row's source in the old panel, and which rows are that source itself.
    """
    is_last = np.diff(panel.group, append=-1) != 0
    copies = 1 + periods * (is_last & going_on)
    source = np.repeat(np.arange(len(panel)), copies)
    ahead = np.arange(len(source)) - (np.cumsum(copies) - copies)[source]
    given = ahead == 0
    longer = replace(
        panel,
        group=panel.group[source],
        period=panel.period[source] + ahead,
        time=moved(panel, panel.time[source], ahead),
        target=np.where(given, panel.target[source], np.nan),
        exposure=panel.exposure[source] * given[:, None],
        spend=panel.spend[source] * given[:, None],
        controls=panel.controls[source],
        size=None if panel.size is None else panel.size[source],
        value=panel.value[source],
    )
    return longer, source, given


def moved(panel: Panel, times: Times, periods: Ints | int) -> Times:
    """So many of the panel's periods later."""
    grid = panel.grid
    if grid.unit == "fiscal month":
        return times + np.rint(periods * grid.length / 7).astype(np.int64) * np.timedelta64(7, "D")  # type: ignore[return-value]
    steps = np.asarray(periods * grid.step)
    if grid.unit != "month":
        return times + (steps.astype("m8[D]") if grid.unit == "day" else steps)  # type: ignore[no-any-return]
    month = times.astype("datetime64[M]")
    later = month + steps.astype("m8[M]")
    last_day = (later + np.timedelta64(1, "M")).astype(times.dtype) - np.timedelta64(1, "D")
    return np.minimum(times + (later.astype(times.dtype) - month), last_day)  # type: ignore[no-any-return]
