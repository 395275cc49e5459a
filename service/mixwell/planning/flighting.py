"""When and where spend may go: what the user rules out, and what the data cannot speak for."""

import numpy as np
import polars as pl
from scipy import sparse

from mixwell.ingest.findings import Findings
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.constraints import Constraints
from mixwell.planning.situation import Situation, check_channels, rows_of
from mixwell.planning.spending import Spending
from mixwell.schemas.allocations import AllocationRequest, Flighting, Span
from mixwell.schemas.problems import invalid

MOST_CELLS = 20_000
# A channel is national if less than this part of it departs from fixed shares of the groups.
NATIONAL = 0.02
RARE = 0.1


def cells_of(request: AllocationRequest, situation: Situation) -> Spending:
    """The amounts that this request leaves to be chosen."""
    flighting, paid = _flighting(request), situation.panel.paid
    by_period = bool(request.flighting) and flighting.across != "groups"
    local = np.zeros(len(paid), dtype=bool)
    if len(np.unique(situation.panel.group[situation.counted])) > 1:
        if request.group_bounds or (request.flighting and flighting.across != "periods"):
            local = ~_is_national(situation.fitted)
            local |= not local.any() and bool(request.group_bounds)
        for span in (*flighting.limits, *flighting.blackouts, *flighting.committed):
            local |= [bool(span.groups) and span.channel in (None, name) for name in paid]
    is_whole = not (situation.has_plan or request.window or request.flighting or local.any())
    spending = Spending(situation, is_whole, by_period, tuple(np.flatnonzero(local).tolist()))
    if (cells := len(spending.current)) > MOST_CELLS:
        message = (
            f"This would choose {cells:,} amounts, and the limit is {MOST_CELLS:,}. Shorten the "
            "window, name fewer `groups`, or set `flighting.across` to `periods` or `groups`."
        )
        raise invalid("too_many_cells", message, "flighting")
    return spending


def stated_flights(
    request: AllocationRequest, spending: Spending, findings: Findings
) -> list[Constraints]:
    flighting, panel, found = _flighting(request), spending.situation.panel, []

    def chosen(kind: str, index: int, span: Span) -> Mask:
        field = f"flighting.{kind}[{index}]"
        check_channels(filter(None, [span.channel]), panel.paid, field, findings, "paid ")
        rows = rows_of(panel, span, span.groups, field) & spending.situation.counted
        if not rows.any():
            message = f"The window has no row within the dates and groups of `{field}`."
            findings.error("empty_span", message, field)
        return np.outer(rows, [span.channel in (None, name) for name in panel.paid])

    for index, limit in enumerate(flighting.limits):
        cells = chosen("limits", index, limit)
        periods = np.unique(panel.period[cells.any(axis=1)])
        sums = spending.sums(cells, np.searchsorted(periods, panel.period)[:, None], len(periods))
        found.append(Constraints.of(sums, *np.array([limit.min, limit.max], dtype=float)))
    for index, blackout in enumerate(flighting.blackouts):
        found.append(Constraints.of(spending.sums(chosen("blackouts", index, blackout)), 0.0, 0.0))
    for index, commitment in enumerate(flighting.committed):
        cells = chosen("committed", index, commitment)
        if commitment.spend is None:
            sums = sparse.eye_array(len(spending.current), format="csr")[
                np.unique(spending.cell[cells])
            ]
            found.append(Constraints.of(sums, sums @ spending.current))
        else:
            found.append(Constraints.of(spending.sums(cells), commitment.spend))
    return found


def within_data(spending: Spending) -> tuple[Floats, Constraints]:
    """For cells by period: the least that is usual for each, and limits on the most.

    A model knows little of its rarest periods, which are often one season's. So a period's exposure
    and its adstock stay within what is common in the group, unless the current plan's do not.
    """
    situation, cells = spending.situation, len(spending.current)
    panel, counted, past = situation.panel, situation.counted, situation.given & ~situation.planned

    def quantile(values: Floats, rows: Mask, part: float) -> Floats:
        """[counted row] Within its group. A new group is the median one."""
        seen = pl.DataFrame({"group": panel.group[rows], "value": values[rows]})
        found = seen.group_by("group").agg(pl.col("value").quantile(part, "linear"))
        by_group = np.full(len(panel.group_names), np.median(found["value"]) if rows.any() else 0.0)
        by_group[panel.group[past]] = 0
        by_group[found["group"]] = found["value"]
        return by_group[panel.group[counted]]

    least, most, limits = np.full(cells, np.inf), np.full(cells, np.inf), []
    for channel, weights in enumerate(spending.carryover(situation.given)):
        exposure, stock = panel.exposure[:, channel], np.zeros(len(panel))
        stock[situation.given] = weights @ exposure
        cell, bought = spending.cell[counted, channel], spending.bought[counted, channel]
        active, buys = past & (exposure > 0), bought > 0
        for ends, rows, part in ((least, past, RARE), (most, active, 1 - RARE)):
            np.minimum.at(ends, cell[buys], quantile(exposure, rows, part)[buys] / bought[buys])
        weights = weights[counted[situation.given]]
        room = quantile(stock, active, 1 - RARE) - weights @ (exposure * ~counted)
        limits.append(Constraints.of(weights @ spending.exposure(channel), upper=room))
    least[np.isinf(least)], most[np.isinf(most)] = 0, 0
    each = Constraints.of(sparse.eye_array(cells, format="csr"), upper=most)
    return least, sum(limits, each).admitting(spending.current)


def _flighting(request: AllocationRequest) -> Flighting:
    return request.flighting if isinstance(request.flighting, Flighting) else Flighting()


def _is_national(fitted: Panel) -> Mask:
    """[paid channel] Whether it is bought for all groups at once, so that it cannot be steered."""
    national = []
    for exposure in fitted.exposure[:, : len(fitted.paid)].T:
        by_group, by_period = (
            np.bincount(own, exposure)[own] for own in (fitted.group, fitted.period)
        )
        departure = np.abs(exposure - by_group * by_period / (exposure.sum() or 1)).sum()
        national.append(departure <= NATIONAL * exposure.sum())
    return np.array(national)
