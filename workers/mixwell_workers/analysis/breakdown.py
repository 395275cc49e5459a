"""A breakdown's summary and tables."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.breakdowns import Breakdown
from mixwell.schemas.base import settled
from mixwell.schemas.breakdowns import Against, BreakdownSummary, DueTo
from mixwell_workers.analysis.decomposition import Decomposition, Sums
from mixwell_workers.analysis.estimates import band, estimate, returns
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.features.parts import Part, Parts
from mixwell_workers.work import Result

# The draws of about this many sums are held at a time, however many periods there are.
MOST_CELLS = 3_000_000


def run_breakdown(model: FittedModel, breakdown: Breakdown, cores: int = 1) -> Result:
    request, panel, rows = breakdown.request, breakdown.fit.panel, breakdown.rows
    columns, interval = breakdown.fit.request.columns, settled(request.interval)
    decomposition = Decomposition(model, panel, columns.categories, cores)
    pieces: dict[str, list[pl.DataFrame]] = {"parts": [], "returns": []}

    def stretches() -> Iterator[Sums]:
        lines = len(decomposition.parts) + len(decomposition.members)
        step = max(MOST_CELLS // (lines * model.draws), 1)
        for first in range(0, breakdown.buckets.height, step):
            buckets, bucket = breakdown.buckets[first : first + step], breakdown.bucket - first
            inside = rows & (bucket >= 0) & (bucket < step)
            sums = decomposition.sums(inside, bucket)
            bands = [pl.DataFrame(band(own, interval)) for own in sums.parts.values()]
            pieces["parts"].append(_table(buckets, sums.parts, bands))
            if panel.channels:
                spend = decomposition.spend(inside, bucket, buckets.height)
                pieces["returns"].append(_returns(buckets, sums.lost, spend, interval))
            yield _merged(sums)

    whole = reduce(_merged, stretches())
    tables = {name: pl.concat(own) for name, own in pieces.items() if own}
    if columns.group and panel.channels:
        groups = pl.DataFrame({"group": panel.group_names})
        spend = decomposition.spend(rows, panel.group, groups.height)
        counted = pl.col("group").is_in(panel.take(rows).group_names)
        tables["group_returns"] = _returns(groups, whole.lost_by_group, spend, interval).filter(
            counted
        )
    against = None
    if (before := breakdown.against) is not None:
        due_to = _due_to(
            panel, (rows, before), whole.parts, decomposition.sums(before).parts, interval
        )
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


def _merged(*stretches: Sums) -> Sums:
    """With one bucket in the place of all of theirs."""

    def added(each: list[Parts]) -> Parts:
        return {part: np.vstack([own[part] for own in each]).sum(0)[None] for part in each[0]}

    by_group = [own.lost_by_group for own in stretches]
    return Sums(
        added([own.parts for own in stretches]),
        added([own.lost for own in stretches]),
        {part: reduce(np.add, (own[part] for own in by_group)) for part in by_group[0]},
        np.hstack([own.gaps for own in stretches]).sum(keepdims=True),
    )


def _facts(panel: Panel, rows: Mask) -> dict[str, object]:
    times, actual = panel.time[rows], np.nansum((panel.target * panel.value)[rows])
    return {"start": times.min().item(), "end": times.max().item(), "actual": actual}


def _table(buckets: pl.DataFrame, parts: Parts, figures: list[pl.DataFrame]) -> pl.DataFrame:
    """A line for each bucket and part, from each part's figures in every bucket."""
    kinds, terms = zip(*parts, strict=True)
    keys = buckets.join(
        pl.DataFrame({"term": terms, "kind": kinds}), how="cross", maintain_order="left_right"
    )
    order = np.arange(keys.height).reshape(len(parts), -1).T.ravel()
    return keys.hstack(pl.concat(figures)[order])


def _returns(buckets: pl.DataFrame, lost: Parts, spend: Floats, interval: float) -> pl.DataFrame:
    figures = [returns(*own, interval) for own in zip(lost.values(), spend, strict=True)]
    return _table(buckets, lost, figures)


def _due_to(
    panel: Panel, windows: tuple[Mask, Mask], now: Parts, before: Parts, interval: float
) -> list[DueTo]:
    """Spend is valued at the return of both windows together. That of either alone is wild
    where it spent next to nothing and carryover came in."""
    amounts = np.hstack([panel.spend, panel.exposure[:, len(panel.paid) :]])
    later, earlier = (amounts[rows & panel.observed].sum(axis=0) for rows in windows)
    growth = (later - earlier) / np.where(later + earlier > 0, later + earlier, 1)
    grown = {Part("channel", name): own for name, own in zip(panel.channels, growth, strict=True)}
    found = []
    for part in now:
        change, split = (now[part] - before[part])[0], {}
        if part in grown:
            from_spend = grown[part] * (now[part] + before[part])[0]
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
