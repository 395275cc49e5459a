"""A breakdown's summary and tables."""

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.breakdowns import Breakdown
from mixwell.schemas.base import settled
from mixwell.schemas.breakdowns import Against, BreakdownSummary, DueTo
from mixwell_workers.analysis.decomposition import Decomposition, Sums
from mixwell_workers.analysis.estimates import band, estimate, returns
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.features.parts import Part
from mixwell_workers.work import Result

# The draws of about this many sums are held at a time, however many periods there are.
MOST_CELLS = 3_000_000


def run_breakdown(model: FittedModel, breakdown: Breakdown, cores: int = 1) -> Result:
    request, panel, rows = breakdown.request, breakdown.fit.panel, breakdown.rows
    columns, interval = breakdown.fit.request.columns, settled(request.interval)
    decomposition = Decomposition(model, panel, columns.categories, cores)
    whole, tables = _over_time(decomposition, breakdown)
    if columns.group and panel.channels:
        groups = pl.DataFrame({"group": panel.group_names})
        spend = decomposition.spend(rows, panel.group, groups.height)
        figures = returns(whole.lost_by_group.reshape(-1, model.draws), spend.ravel(), interval)
        table = _keys(groups, decomposition.members).hstack(figures)
        tables["group_returns"] = table.filter(pl.col("group").is_in(panel.take(rows).group_names))
    against = None
    if (before := breakdown.against) is not None:
        sums = np.vstack([whole.parts, decomposition.sums(before).parts])
        due_to = _due_to(decomposition, (rows, before), sums, interval)
        against = Against(**_facts(panel, before), due_to=due_to)
        tables["due_to"] = _due_to_table(due_to)
    summary = BreakdownSummary(
        request=request,
        warnings=breakdown.warnings,
        target=columns.target,
        **_facts(panel, rows),
        **decomposition.whole(rows, whole, interval),
        against=against,
    )
    return Result(summary, tables=tables)


def _over_time(
    decomposition: Decomposition, breakdown: Breakdown
) -> tuple[Sums, dict[str, pl.DataFrame]]:
    """The sums of the whole window, and the tables by bucket."""
    rows, buckets, draws = breakdown.rows, breakdown.buckets, decomposition.draws
    interval, members = settled(breakdown.request.interval), decomposition.members
    spend = decomposition.spend(rows, breakdown.bucket, buckets.height)
    step = max(MOST_CELLS // (len(decomposition.parts + members) * draws), 1)
    whole, parts, gains = decomposition.empty(), [], []
    for first in range(0, buckets.height, step):
        bucket, spent = breakdown.bucket - first, spend[first : first + step]
        sums = decomposition.sums(rows & (bucket >= 0) & (bucket < step), bucket)
        parts.append(pl.DataFrame(band(sums.parts.reshape(-1, draws), interval)))
        gains.append(returns(sums.lost.reshape(-1, draws), spent.ravel(), interval))
        whole = whole.plus(sums)
    tables = {"parts": _keys(buckets, decomposition.parts).hstack(pl.concat(parts))}
    if members:
        tables["returns"] = _keys(buckets, members).hstack(pl.concat(gains))
    return whole, tables


def _facts(panel: Panel, rows: Mask) -> dict[str, object]:
    times, actual = panel.time[rows], np.nansum((panel.target * panel.value)[rows])
    return {"start": times.min().item(), "end": times.max().item(), "actual": actual}


def _keys(buckets: pl.DataFrame, parts: list[Part]) -> pl.DataFrame:
    """A line for each bucket and part."""
    names = pl.DataFrame(parts).select("term", "kind")
    return buckets.join(names, how="cross", maintain_order="left_right")


def _due_to(
    decomposition: Decomposition, windows: tuple[Mask, Mask], sums: Floats, interval: float
) -> list[DueTo]:
    """`sums` is [window, part, draw].

    Spend is valued at the return of both windows together. That of either alone is wild
    where it spent next to nothing and carryover came in."""
    panel = decomposition.panel
    amounts = np.hstack([panel.spend, panel.exposure[:, len(panel.paid) :]])
    later, earlier = (amounts[rows & panel.observed].sum(axis=0) for rows in windows)
    growth = (later - earlier) / np.where(later + earlier > 0, later + earlier, 1)
    grown = {Part("channel", name): own for name, own in zip(panel.channels, growth, strict=True)}
    found = []
    for part, now, before in zip(decomposition.parts, *sums, strict=True):
        change, split = now - before, {}
        if part in grown:
            from_spend = grown[part] * (now + before)
            split = {"from_spend": from_spend, "from_return": change - from_spend}
        estimates = {name: estimate(own, interval) for name, own in split.items()}
        found.append(DueTo(**part._asdict(), **dict(estimate(change, interval)), **estimates))
    return found


def _due_to_table(due_to: list[DueTo]) -> pl.DataFrame:
    table = pl.DataFrame([own.model_dump(exclude={"from_spend", "from_return"}) for own in due_to])
    return table.select("term", "kind", "mean", "lower", "upper").with_columns(
        pl.Series(
            f"{name}_{end}".removesuffix("_mean"),
            [getattr(getattr(own, name), end, None) for own in due_to],
            pl.Float64,
        )
        for name in ("from_spend", "from_return")
        for end in ("mean", "lower", "upper")
    )
