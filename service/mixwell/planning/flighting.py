"""When and where spend may go: what the user rules out, and what the data cannot speak for."""

from dataclasses import dataclass, replace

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
    steered = tuple(np.flatnonzero(local).tolist())
    spending = Spending(situation, is_whole, by_period, steered, request.best_frequency)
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


@dataclass(frozen=True)
class Seen:
    """What the fit saw of each cell's exposure and of each row's adstock, for cells by period.

    A model knows little of its rarest periods, which are often one season's. So spend may move
    anywhere within what is common in a group, but go further only where the current plan does.
    """

    least: Floats
    """[cell] The low end of what is common."""
    common: Constraints
    largest: Floats
    """[limit] The upper ends of `common`, had they been set by the largest period."""

    @classmethod
    def of(cls, spending: Spending) -> Seen:
        situation, cells = spending.situation, len(spending.current)
        panel, counted, given = situation.panel, situation.counted, situation.given
        past, highs = given & ~situation.planned, (1 - RARE, 1.0)
        ends, sums, room = np.full((3, cells), np.inf), [sparse.eye_array(cells)], []
        for channel, weights in enumerate(spending.carryover(given)):
            exposure, stock = panel.exposure[:, channel], np.zeros(len(panel))
            stock[given], weights = weights @ exposure, weights[counted[given]]
            active, bought = past & (exposure > 0), spending.bought[:, channel]
            levels = [_quantile(panel, exposure, past, past, RARE)]
            levels += [_quantile(panel, exposure, past, active, part) for part in highs]
            buys = bought > 0
            for end, level in zip(ends, levels, strict=True):
                np.minimum.at(end, spending.cell[buys, channel], level[buys] / bought[buys])
            sums.append(weights @ spending.exposure(channel))
            stocks = [_quantile(panel, stock, past, active, part)[counted] for part in highs]
            room.append(stocks - weights @ (exposure * ~counted))
        ends[np.isinf(ends)] = 0
        common, largest = np.hstack([ends[1:], *room])
        return cls(
            ends[0], Constraints.of(sparse.vstack(sums, format="csr"), upper=common), largest
        )

    def limits(self, shrunk: Floats, current: Floats, grown: Floats) -> Constraints:
        """Each is [cell]: the current calendar, and the same at its channel's two ends."""
        scaled = np.minimum(self.common.matrix @ grown, self.largest)
        most = replace(self.common, upper=np.maximum(self.common.upper, scaled))
        cells = sparse.eye_array(len(current), format="csr")
        return most.admitting(current) + Constraints.of(cells, np.minimum(self.least, shrunk))


def _quantile(panel: Panel, values: Floats, past: Mask, rows: Mask, part: float) -> Floats:
    """[row] Of these rows within its group. A group with no past is the median one."""
    seen = pl.DataFrame({"group": panel.group[rows], "value": values[rows]})
    found = seen.group_by("group").agg(pl.col("value").quantile(part, "linear"))
    by_group = np.full(len(panel.group_names), np.median(found["value"]) if rows.any() else 0.0)
    by_group[panel.group[past]] = 0
    by_group[found["group"]] = found["value"]
    return by_group[panel.group]  # type: ignore[no-any-return]


def _flighting(request: AllocationRequest) -> Flighting:
    return request.flighting if isinstance(request.flighting, Flighting) else Flighting()


def _is_national(fitted: Panel) -> Mask:
    """[paid channel] Whether it is bought for all groups at once, so that it cannot be steered."""
    national = []
    for exposure in fitted.impressions[:, : len(fitted.paid)].T:
        by_group, by_period = (
            np.bincount(own, exposure)[own] for own in (fitted.group, fitted.period)
        )
        departure = np.abs(exposure - by_group * by_period / (exposure.sum() or 1)).sum()
        national.append(departure <= NATIONAL * exposure.sum())
    return np.array(national)
