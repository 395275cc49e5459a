"""The actual target, split draw by draw into channels, the baseline's parts and the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np
from scipy import sparse

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.schemas.results import Cost, PartResult, Total
from mixwell_workers.analysis.counterfactual import overlap_weights
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.model import BLOCK_CELLS, FittedModel, in_blocks
from mixwell_workers.features.parts import HOLIDAY, SEASON, TREND, Part, Parts

LEVEL, UNEXPLAINED, TOTAL = (Part(kind, kind) for kind in ("level", "unexplained", "total"))


@dataclass(frozen=True)
class Sums:
    """Of the target times its value. Each array is [bucket, draw]."""

    parts: Parts
    """Over the rows that have a target, to which they add up."""
    lost: Parts
    """Over all rows: what is lost without each channel alone, each category, or all paid media."""
    lost_by_group: Parts
    """The same, with a bucket for each of the panel's groups."""
    gaps: Floats
    """[bucket] The mean that is expected in the rows that have no target."""


class Whole(TypedDict):
    """What the summaries of fits and breakdowns share."""

    parts: list[PartResult]
    total: Total | None
    categories: dict[str, Total]


class _Block(NamedTuple):
    buckets: Ints
    groups: Ints
    sums: Sums


class Decomposition:
    def __init__(
        self, model: FittedModel, panel: Panel, categories: dict[str, list[str]], cores: int = 1
    ) -> None:
        self.panel, self.draws, self._cores = panel, model.draws, cores
        self._predictor, self._observed = model.on(panel), panel.observed
        members = {Part("channel", name): [name] for name in panel.channels}
        members |= {Part("category", name): own for name, own in categories.items()}
        members |= {TOTAL: list(panel.paid)} if panel.paid else {}
        self.members = {part: np.isin(panel.channels, own) for part, own in members.items()}
        """[channel] Of each channel, each category and the total."""
        controls = [Part("control", term.column) for term in panel.control_terms]
        baseline = dict.fromkeys([LEVEL, TREND, SEASON, HOLIDAY, *controls])
        self.parts = [*baseline, *list(members)[: len(panel.channels)], UNEXPLAINED]
        """Every fit has them all, whether or not they are zero."""

    def sums(self, rows: Mask, bucket: Ints | None = None) -> Sums:
        """`bucket` [row] numbers the buckets of `rows` from zero. By default there is one."""
        bucket = np.zeros(len(rows), dtype=np.int64) if bucket is None else bucket
        buckets, groups = bucket[rows].max() + 1, len(self.panel.group_names)
        whole = Sums(
            {part: np.zeros((buckets, self.draws)) for part in self.parts},
            {part: np.zeros((buckets, self.draws)) for part in self.members},
            {part: np.zeros((groups, self.draws)) for part in self.members},
            np.zeros(buckets),
        )
        size = min(self._predictor.block_rows, BLOCK_CELLS // self.draws)
        for at, present, own in in_blocks(
            size, rows, self._cores, lambda block: self._block(block, bucket[block])
        ):
            whole.gaps[at] += own.gaps
            for part, added in own.parts.items():
                whole.parts[part][at] += added
            for part in self.members:
                whole.lost[part][at] += own.lost[part]
                whole.lost_by_group[part][present] += own.lost_by_group[part]
        return whole

    def whole(self, rows: Mask, sums: Sums, interval: float) -> Whole:
        """Over all the buckets of these rows' `sums`."""
        panel = self.panel
        target = np.nansum((panel.target * panel.value)[rows]) + sums.gaps.sum()

        def together(part: Part) -> Total:
            gained = sums.lost[part].sum(axis=0)
            spend = panel.spend[rows].sum(axis=0) @ self.members[part][: len(panel.paid)]
            roi = estimate(gained / spend, interval) if spend else None
            return Total(
                target=target,
                spend=spend,
                contribution=estimate(gained, interval),
                roi=roi,
                share=estimate(gained / target, interval) if target > 0 else None,
                cost_per_outcome=Cost.of(roi),
            )

        return Whole(
            parts=[
                PartResult(**part._asdict(), **dict(estimate(own.sum(axis=0), interval)))
                for part, own in sums.parts.items()
            ],
            total=together(TOTAL) if panel.paid else None,
            categories={own.term: together(own) for own in self.members if own.kind == "category"},
        )

    def spend(self, rows: Mask, bucket: Ints, count: int) -> Floats:
        """[member, bucket] NaN for an organic channel."""
        paid = np.array([own[: len(self.panel.paid)] for own in self.members.values()])
        spent = np.zeros((count, len(self.panel.paid)))
        np.add.at(spent, bucket[rows], self.panel.spend[rows])
        return np.where(paid.any(axis=1, keepdims=True), paid @ spent.T, np.nan)

    def _block(self, rows: Ints, bucket: Ints) -> _Block:
        panel, count = self.panel, len(self.panel.channels)
        value, seen = panel.value[rows], self._observed[rows]
        buckets, of_seen = _adder(bucket, value * seen)
        of_all, (groups, of_groups) = _adder(bucket, value)[1], _adder(panel.group[rows], value)
        variants = self._variants(rows)
        expected, baseline = next(variants), next(variants)
        lost = {part: expected - own for part, own in zip(self.members, variants, strict=True)}

        parts = {part: of_seen @ own for part, own in self._predictor.parts(rows, baseline).items()}
        parts[LEVEL] = of_seen @ baseline - sum(parts.values())
        alone = list(lost.items())[:count]
        overlap = expected - baseline - sum(own for _, own in alone)
        means = np.array([own.mean(axis=1) for _, own in alone]).reshape(count, len(rows))
        for (part, own), weight in zip(alone, overlap_weights(means), strict=True):
            parts[part] = of_seen @ own + (of_seen * weight) @ overlap
        parts[UNEXPLAINED] = of_seen @ (np.nan_to_num(panel.target[rows, None]) - expected)
        by_bucket, by_group = (
            {part: adder @ own for part, own in lost.items()} for adder in (of_all, of_groups)
        )
        gaps = of_all @ (expected.mean(axis=1) * ~seen)
        return _Block(buckets, groups, Sums(parts, by_bucket, by_group, gaps))

    def _variants(self, rows: Ints) -> Iterator[Floats]:
        """The mean as it is, with no channel, and without each of `members`."""
        count = len(self.panel.channels)
        scales = np.vstack(
            [np.ones(count), np.zeros(count), *(~own for own in self.members.values())]
        )
        return self._predictor.expected(rows, scales)


def _adder(bucket: Ints, weight: Floats) -> tuple[Ints, sparse.csr_array]:
    """The buckets that are present, and a matrix [bucket, row] that adds rows up into them."""
    present, place = np.unique(bucket, return_inverse=True)
    return present, sparse.csr_array((weight, (place, np.arange(len(place)))))
