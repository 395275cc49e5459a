"""How far spend may move: what a request states, and defaults that stay near the data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mixwell.ingest.findings import Findings, did_you_mean, listed
from mixwell.panel.panel import Floats
from mixwell.planning.constraints import BINDING, Constraints, membership
from mixwell.planning.flighting import Seen, cells_of, stated_flights
from mixwell.planning.headroom import headroom
from mixwell.planning.situation import Situation, check_channels
from mixwell.planning.spending import Spending
from mixwell.schemas.allocations import AllocationRequest, Bounds
from mixwell.schemas.problems import invalid

LEAST_SCALE, MOST_SCALE = 0.5, 1.5
NOTABLY_HELD = 0.5


@dataclass(frozen=True)
class Budget:
    allowance: Allowance
    lower: Floats
    """[paid channel]"""
    upper: Floats
    constraints: Constraints
    """All of them but the total."""
    total: float | None
    """Null where the aim decides how much is spent."""

    @property
    def spending(self) -> Spending:
        return self.allowance.spending

    def nearest(self, spend: Floats) -> Floats | None:
        """To this spend, once it is scaled to the total."""
        return _nearest(self.constraints, spend, self.total, self.spending)


@dataclass(frozen=True)
class Allowance:
    """What a request allows, whatever its total."""

    spending: Spending
    channels: Spending
    """With one cell for each channel."""
    stated: Floats
    """[lower or upper, paid channel] NaN where the request leaves an end open."""
    freedom: Floats
    """[paid channel] The part of the default range that the evidence allows."""
    joint: list[Constraints]
    """What else the request states."""

    @property
    def is_plain(self) -> bool:
        return self.spending.is_by_channel and not self.joint

    def budget(self, total: float | None, findings: Findings) -> Budget:
        spending, names = self.spending, self.spending.situation.panel.paid
        if total is not None:
            _check_total(total, self.stated[0], self.stated[1], names, "")
        lower, upper = _near_observed(self.channels, self.stated, self.freedom, total)
        if total is not None:
            advice = (
                " An end that is not stated stays near the observed spend: set `bounds` or "
                "`default_bounds` to go further."
            )
            _check_total(total, lower, upper, names, advice)
        by_channel = membership(spending.channel, len(names))
        if self.is_plain:
            return Budget(self, lower, upper, Constraints.of(by_channel, lower, upper), total)

        # The defaults give way to what is stated: first the channels' ends, then the data's.
        stated = sum(self.joint, Constraints.of(by_channel, *self.stated))
        near, ends = self._near_data(lower, upper, total), Constraints.of(by_channel, lower, upper)
        for limits in (stated + near + ends, stated + near, stated):
            if (start := _nearest(limits, spending.current, total, spending)) is not None:
                break
        else:
            within = "" if total is None else f" with a budget of {total:,.2f}"
            message = (
                f"No plan{within} meets all of the bounds, limits, blackouts and committed spend. "
                "Loosen one, or change the `budget`."
            )
            raise invalid("impossible_bounds", message, "bounds")
        if limits is stated:
            message = (
                "To meet this budget and these limits, some periods or groups must get more or "
                "less than the fit saw. There the plan rests on the model's shape and not on data."
            )
            findings.warn("extrapolated", message)
            # The solver needs some room around the one plan that is known to fit.
            near = near.admitting(0.99 * start).admitting(1.01 * start)
        needed = by_channel @ start
        eased = np.fmax(needed * (1 - self.freedom * (1 - LEAST_SCALE)), self.stated[0])
        lower = np.where(needed < lower * (1 - BINDING), eased, lower)
        upper = np.where(needed > upper * (1 + BINDING), needed, upper)
        limits = stated + near.admitting(start) + Constraints.of(by_channel, lower, upper)
        return Budget(self, lower, upper, limits, total)

    def _near_data(self, lower: Floats, upper: Floats, total: float | None) -> Constraints:
        """The default limits of periods and groups, given the channels' ends."""
        spending, panel = self.spending, self.spending.situation.panel
        cells = sparse.eye_array(len(spending.current), format="csr")
        if spending.is_by_channel:
            return Constraints.of(cells)
        shrunk = (lower / self.channels.unit)[spending.channel] * spending.current
        grown = (upper / self.channels.unit)[spending.channel]
        if not spending.by_period:
            grown = np.maximum(grown, MOST_SCALE)
            is_unused = self.channels.current[spending.channel] == 0
            most = grown * np.where(is_unused, spending.usual, spending.current)
            return Constraints.of(cells, np.minimum(shrunk, LEAST_SCALE * spending.current), most)
        limits = self._seen.limits(shrunk, spending.current, grown * spending.current)
        if spending.local:
            groups = spending.sums(np.array(True), panel.group[:, None], len(panel.group_names))
            now = groups @ spending.current
            if total is None:
                low, high = groups @ shrunk, groups @ (grown * spending.current)
            else:
                low, high = np.outer([LEAST_SCALE, MOST_SCALE], now * total / (now.sum() or 1))
            ends = np.minimum(low, LEAST_SCALE * now), np.maximum(high, MOST_SCALE * now)
            limits += Constraints.of(groups, *np.where(now > 0, ends, np.nan))
        return limits

    @cached_property
    def _seen(self) -> Seen:
        return Seen.of(self.spending)


def prepare_budget(
    request: AllocationRequest, situation: Situation, freedom: Floats, findings: Findings
) -> Budget:
    """`freedom` [paid channel] is the part of the default range that the evidence allows."""
    names = situation.panel.paid
    if not names:
        raise invalid("no_channels", "The fit has no paid channel to allocate to.", "fit_id")
    if request.best_frequency and not situation.stored.summary.best_frequencies:
        message = "The fit has no best frequency. That takes a paid channel with a `frequency`."
        findings.error("no_frequency", message, "best_frequency")
    check_channels(request.bounds, names, "bounds", findings, "paid ")
    findings.raise_errors()
    spending = cells_of(request, situation)
    channels = spending if spending.is_by_channel else replace(spending, by_period=False, local=())
    stated = _stated(request, channels, findings)
    joint = _joint(request, spending, findings) + stated_flights(request, spending, findings)
    findings.raise_errors()
    total = request.budget
    if total is None and request.aim == "budget":
        total = float(channels.current.sum())
    is_bounded = np.isin(names, list(request.bounds)) | (request.default_bounds is not None)
    freedom = np.where(is_bounded | ~np.isnan(stated[0]), 1.0, freedom)
    if (held := freedom < NOTABLY_HELD).any():
        message = (
            f"The fit cannot weigh the return of {listed(np.array(names)[held].tolist())} against "
            "the others', so that spend stays close to its part of the budget. Set `bounds` or "
            "`default_bounds` to free it."
        )
        findings.warn("unlearned_return", message)
    return Allowance(spending, channels, stated, freedom, joint).budget(total, findings)


def _nearest(
    limits: Constraints, spend: Floats, total: float | None, spending: Spending
) -> Floats | None:
    if total is not None:
        spend = spend if spend.any() else spending.unit
        spend = spend * total / spend.sum()
    return limits.adding_up_to(total).nearest(spend, spending.unit)


def _ends(bounds: Bounds, current: float, name: str, field: str, findings: Findings) -> Floats:
    """[lower or upper] NaN where it is open."""
    amounts = np.array([bounds.min, bounds.max], dtype=float)
    relative = np.array([bounds.min_scale, bounds.max_scale], dtype=float) * current
    low, high = np.fmax(amounts[0], relative[0]), np.fmin(amounts[1], relative[1])
    if low > high:
        message = f"`{name}` must get at least {low:,.2f} and at most {high:,.2f}."
        findings.error("impossible_bounds", message, field)
    return np.array([low, high])


def _joint(request: AllocationRequest, spending: Spending, findings: Findings) -> list[Constraints]:
    panel, found = spending.situation.panel, []
    categories = spending.situation.fit.columns.categories
    for kind, known, bounds in (
        ("category", list(categories), request.category_bounds),
        ("group", list(filter(None, panel.group_names)), request.group_bounds),
    ):
        for name, own in bounds.items():
            field = f"{kind}_bounds.{name}"
            if name not in known:
                hint = did_you_mean(name, known) if known else "It has none."
                findings.error(f"unknown_{kind}", f"The fit has no {kind} `{name}`. {hint}", field)
                continue
            sums = spending.sums(
                np.isin(panel.paid, categories[name])
                if kind == "category"
                else panel.rows_in(None, [name])[:, None]
            )
            ends = _ends(own, (sums @ spending.current)[0], name, field, findings)
            found.append(Constraints.of(sums, *ends))
    return found


def _stated(request: AllocationRequest, spending: Spending, findings: Findings) -> Floats:
    """[lower or upper, paid channel] NaN where the request leaves an end open."""
    fitted = spending.situation.fitted
    ends = np.full((2, len(fitted.paid)), np.nan)
    for index, (name, current) in enumerate(zip(fitted.paid, spending.current, strict=True)):
        field = f"bounds.{name}" if name in request.bounds else "default_bounds"
        own = request.bounds.get(name) or request.default_bounds or Bounds()
        low, high = _ends(own, current, name, field, findings)
        if not (fitted.exposure[:, index].any() and fitted.spend[:, index].any()):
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
    spending: Spending, stated: Floats, freedom: Floats, total: float | None
) -> tuple[Floats, Floats]:
    """Closes the open ends. They stretch as far as the total makes every channel grow or shrink,
    but never stretch a mean active period beyond the largest that was observed."""
    situation, current, (lower, upper) = spending.situation, spending.current, stated
    growth = 1.0 if total is None else _growth(current, lower, upper, total)
    room = headroom(spending.plan(current), situation.counted, situation.fitted)[: len(current)]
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
