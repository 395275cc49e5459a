"""The rows that a question is about: the fit's own, a plan's, and those that follow the end."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from mixwell.ingest.findings import Findings, did_you_mean, listed
from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.planning.columns import plan_table
from mixwell.planning.headroom import headroom
from mixwell.planning.horizon import Horizon, build_horizon
from mixwell.planning.plans import in_last_period, moved, with_plan
from mixwell.planning.sources import Sources, StoredFit
from mixwell.schemas.base import Window, settled
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError, Problem, invalid
from mixwell.schemas.results import FitSummary
from mixwell.schemas.scenarios import Question


@dataclass(frozen=True)
class Situation:
    stored: StoredFit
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
    horizon: Horizon | None
    costs: Floats
    """[channel] The factor on the plan's cost per exposure, which `panel` has taken in."""
    priced: Mask
    """[paid channel] Whether the user's plan says what its exposure costs, row by row."""
    warnings: list[Problem]

    @property
    def fit(self) -> FitRequest:
        return self.stored.request

    @property
    def fitted(self) -> Panel:
        """What the fit saw."""
        return self.stored.panel

    @property
    def has_plan(self) -> bool:
        return bool(self.planned.any())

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
        arrays: dict[str, Any] = {
            name: np.where(self.later[:, None], base, getattr(plan, name))
            for name in ("exposure", "ad_frequency", "controls")
            if (base := getattr(self.panel, name)) is not None
        }
        return replace(plan, **arrays)

    def future(self, plan: Panel) -> dict[str, pl.DataFrame]:
        """The table `future`, if the question is about one."""
        if not self.has_plan:
            return {}
        return {"future": plan_table(self.stored, plan, self.planned, self.costs)}

    def answer(self, warnings: list[Problem]) -> dict[str, Any]:
        """The fields of `Answer`, with these warnings."""
        return {
            "warnings": warnings,
            "causal_doubts": self.stored.summary.health.causal_doubts,
            "assumptions": self.horizon.assumptions if self.horizon else [],
            "target": self.fit.columns.target,
            "start": self.panel.time[self.counted].min().item(),
            "end": self.panel.time[self.counted].max().item(),
        }

    def extrapolated(self, changed: Panel) -> Mask:
        """[channel] Whether a group's mean active period exceeds its largest in the fit."""
        return headroom(changed, self.counted, self.fitted) < 1


def situate(
    question: Question, stored: StoredFit, sources: Sources, going_on: list[str] | None
) -> Situation:
    """A horizon builds the groups in `going_on` too, though they may seem to have closed."""
    fit, fitted = stored.request, stored.panel
    panel, planned = fitted, np.zeros(len(fitted), dtype=bool)
    warnings = health_warnings(stored.summary)
    plan = sources.table(question.dataset_id) if question.dataset_id else None
    uploaded, horizon = set() if plan is None else set(plan.columns), None
    if question.horizon:
        horizon = build_horizon(stored, question.horizon, going_on, plan)
        plan, warnings = horizon.table, warnings + horizon.warnings
    if plan is not None:
        panel, planned, found = with_plan(stored, plan)
        warnings = warnings + found
        _check_new_groups(fit, fitted, panel)
    costs = _costs(question, panel, plan is not None)
    panel = replace(panel, exposure=panel.exposure / np.where(planned[:, None], costs, 1.0))
    is_open = in_last_period(panel) if plan is None else planned
    panel, source, given = _with_tail(panel, is_open, settled(fit.model.max_lag) - 1)
    planned = planned[source] & given
    in_groups = rows_of(panel, None, question.groups, "groups")
    about = given if plan is None else planned
    window = question.window or (fit.window if plan is None else None)
    counted = in_groups & about & rows_of(panel, window, None, "window")
    if not counted.any():
        holder = "fit's data" if plan is None else "plan"
        message = (
            f"The {holder} has no row in this window and these groups. It runs from "
            f"{panel.time[about].min()} to {panel.time[about].max()}. For future periods, set "
            "`horizon` or send a plan as `dataset_id`."
        )
        raise invalid("empty_window", message, "window")
    paid = fit.columns.all_channels[: len(panel.paid)]
    priced = np.array([{own.name, own.spend or own.name} <= uploaded for own in paid], dtype=bool)
    masks = given, planned, in_groups, in_groups & about, counted
    return Situation(stored, panel, *masks, horizon, costs, priced, warnings)


def _costs(question: Question, panel: Panel, has_plan: bool) -> Floats:
    findings = Findings()
    check_channels(question.cost_scale, panel.paid, "cost_scale", findings, "paid ")
    if question.cost_scale and not has_plan:
        message = "`cost_scale` is about future costs. Set `horizon`, or send a plan."
        findings.error("no_future", message, "cost_scale")
    findings.raise_errors()
    return np.array([question.cost_scale.get(name, 1.0) for name in panel.channels])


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
    messages = {}
    if reasons := failed_checks(fit):
        verdict = "The fit's health verdict is `fail`, so do not rely on this."
        messages["failed_fit"] = f"{verdict} {reasons}"
    if doubts := fit.health.causal_doubts:
        messages["causal_doubt"] = (
            "The fit may have taken cause for effect, so a change of plan may not bring what is "
            f"predicted here: see its check {listed(check.name for check in doubts)}."
        )
    return [Problem(code=code, message=own, field="fit_id") for code, own in messages.items()]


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
        ad_frequency=None if panel.ad_frequency is None else panel.ad_frequency[source],
    )
    return longer, source, given
