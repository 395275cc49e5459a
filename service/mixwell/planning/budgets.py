"""How far each channel's spend may move, and the plan that a set of spends stands for."""

from dataclasses import dataclass

import numpy as np

from mixwell.ingest.findings import Findings, listed
from mixwell.panel.panel import Floats, Panel
from mixwell.planning.headroom import headroom
from mixwell.planning.scenarios import scaled
from mixwell.planning.situation import Situation, check_channels
from mixwell.schemas.allocations import AllocationRequest, Bounds
from mixwell.schemas.problems import invalid

LEAST_SCALE, MOST_SCALE = 0.5, 1.5
NOTABLY_HELD = 0.5


@dataclass(frozen=True)
class Spending:
    """One number per paid channel: its spend within the window. Each keeps its own pattern over
    periods and groups, and its cost per exposure."""

    situation: Situation
    scales_whole: bool
    """Whether channels are scaled in every period and their history, not just in the window."""
    current: Floats
    usual: Floats
    """`current` or, where that is zero, what the window would cost at the fit's mean rate."""
    even: Floats
    """[row] How a channel with no spend in the window is spread. It adds up to 1."""

    @classmethod
    def of(cls, situation: Situation, scales_whole: bool) -> "Spending":
        panel, fitted, counted = situation.panel, situation.fitted, situation.counted
        past = situation.given & ~situation.planned
        # Large groups get more. A new group is taken to be an average one.
        rows = np.bincount(panel.group[past], minlength=len(panel.group_names))
        spent = np.bincount(panel.group[past], panel.spend[past].sum(axis=1), len(rows))
        overall = spent.sum() / rows.sum()
        weight = np.where(rows > 0, spent / np.maximum(rows, 1), overall)[panel.group] * counted
        weight = weight / overall if weight.any() else counted * 1.0
        current = panel.spend[counted].sum(axis=0)
        usual = np.where(current > 0, current, fitted.spend.mean(axis=0) * weight.sum())
        return cls(situation, scales_whole, current, usual, weight / weight.sum())

    def plan(self, spend: Floats) -> Panel:
        situation = self.situation
        scales = np.ones(len(situation.panel.channels))
        np.divide(spend, self.current, out=scales[: len(spend)], where=self.current > 0)
        moving = situation.changeable if self.scales_whole else situation.counted
        whole = self.scales_whole & np.bincount(situation.panel.group, moving).astype(bool)
        plan = scaled(
            situation.panel,
            np.where(moving[:, None], scales, 1.0),
            np.where(whole[:, None], scales, 1.0),
        )
        for channel in np.flatnonzero((self.current == 0) & (spend > 0)):
            fitted = situation.fitted
            bought = fitted.exposure[:, channel].sum() / fitted.spend[:, channel].sum()
            plan.spend[:, channel] += spend[channel] * self.even
            plan.exposure[:, channel] += spend[channel] * self.even * bought
        return plan


@dataclass(frozen=True)
class Budget:
    spending: Spending
    lower: Floats
    upper: Floats
    total: float | None
    """Null where the aim decides how much is spent."""


def prepare_budget(
    request: AllocationRequest, situation: Situation, freedom: Floats, findings: Findings
) -> Budget:
    """`freedom` [paid channel] is the part of the default range that the evidence allows."""
    names = situation.panel.paid
    if not names:
        raise invalid("no_channels", "The fit has no paid channel to allocate to.", "fit_id")
    check_channels(request.bounds, names, "bounds", findings, "paid ")
    findings.raise_errors()
    spending = Spending.of(situation, not situation.has_plan and request.window is None)
    lower, upper = _stated(request, spending, findings)
    findings.raise_errors()
    total = request.budget
    if total is None and request.target is None and request.marginal_roi is None:
        total = float(spending.current.sum())
    if total is not None:
        _check_total(total, lower, upper, names, "")
    is_bounded = np.isin(names, list(request.bounds)) | (request.default_bounds is not None)
    freedom = np.where(is_bounded | ~np.isnan(lower), 1.0, freedom)
    if (held := freedom < NOTABLY_HELD).any():
        message = (
            f"The fit cannot weigh the return of {listed(np.array(names)[held].tolist())} against "
            "the others', so that spend stays close to its part of the budget. Set `bounds` or "
            "`default_bounds` to free it."
        )
        findings.warn("unlearned_return", message)
    lower, upper = _near_observed(spending, lower, upper, freedom, total)
    if total is not None:
        advice = (
            " An end that is not stated stays near the observed spend: set `bounds` or "
            "`default_bounds` to go further."
        )
        _check_total(total, lower, upper, names, advice)
    return Budget(spending, lower, upper, total)


def _stated(request: AllocationRequest, spending: Spending, findings: Findings) -> Floats:
    """[lower or upper, paid channel] NaN where the request leaves an end open."""
    fitted = spending.situation.fitted
    ends = np.full((2, len(fitted.paid)), np.nan)
    for index, (name, current) in enumerate(zip(fitted.paid, spending.current, strict=True)):
        field = f"bounds.{name}" if name in request.bounds else "default_bounds"
        own = request.bounds.get(name) or request.default_bounds or Bounds()
        amounts = np.array([own.min, own.max], dtype=float)
        relative = np.array([own.min_scale, own.max_scale], dtype=float) * current
        low, high = np.fmax(amounts[0], relative[0]), np.fmin(amounts[1], relative[1])
        if low > high:
            message = f"`{name}` must get at least {low:,.2f} and at most {high:,.2f}."
            findings.error("impossible_bounds", message, field)
        elif not (fitted.exposure[:, index].any() and fitted.spend[:, index].any()):
            unknown = f"`{name}` had no spend or no exposure in the fit, so its return is unknown."
            if low > current:
                advice = "Try it first and fit again, or set its money aside from the budget."
                findings.error("unknown_return", f"{unknown} {advice}", field)
            low = high = np.fmin(current, high)
            findings.warn("unknown_return", f"{unknown} It is held at {low:,.2f}.", name)
        elif not current and name in request.bounds and own.max_scale:
            message = (
                f"`{name}` has no spend within the window, so any multiple of it is zero. "
                "Give it a `max` instead of a `max_scale`."
            )
            findings.warn("nothing_to_scale", message, name)
        ends[:, index] = low, high
    return ends


def _near_observed(
    spending: Spending, lower: Floats, upper: Floats, freedom: Floats, total: float | None
) -> tuple[Floats, Floats]:
    """Closes the open ends. They stretch as far as the total makes every channel grow or shrink,
    but never stretch a mean active period beyond the largest that was observed."""
    situation, current = spending.situation, spending.current
    growth = 1.0 if total is None else _growth(current, lower, upper, total)
    room = headroom(situation.panel, situation.counted, situation.fitted)[: len(current)]
    room = np.where(np.isfinite(room), room, 1)
    most = np.maximum(MOST_SCALE, np.minimum(MOST_SCALE * growth, room))
    high = most * spending.usual
    low = LEAST_SCALE * min(growth, 1) * current
    in_step = np.minimum(growth * current, high)
    low, high = (freedom * end + (1 - freedom) * in_step for end in (low, high))
    return (
        np.where(np.isnan(lower), np.fmin(low, upper), lower),
        np.where(np.isnan(upper), np.fmax(high, lower), upper),
    )


def _growth(current: Floats, lower: Floats, upper: Floats, total: float) -> float:
    """The one factor on current spend that meets the total, as far as the stated bounds let it."""
    if not (used := current > 0).any():
        return 1.0
    lower, upper = np.nan_to_num(lower), np.nan_to_num(upper, nan=total)
    corners = np.unique(np.r_[0, lower[used] / current[used], upper[used] / current[used]])
    sums = np.clip(corners[:, None] * current, lower, upper).sum(axis=1)
    return float(np.interp(total, sums, corners))


def _check_total(
    total: float, lower: Floats, upper: Floats, names: tuple[str, ...], advice: str
) -> None:
    slack = min(1e-9 * total, 0.001)
    if (least := np.nansum(lower)) > total + slack:
        bound = listed(np.array(names)[lower > 0].tolist())
        fact = f"The lower bounds of {bound} add up to {least:,.2f}, which is more than"
    elif (most := upper.sum()) < total - slack:
        fact = f"The upper bounds add up to {most:,.2f}, which is less than"
    else:
        return
    raise invalid("impossible_bounds", f"{fact} the budget of {total:,.2f}.{advice}", "bounds")
