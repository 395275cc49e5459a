"""The actual target, split draw by draw into channels, the baseline's parts and the rest."""

from typing import NamedTuple, TypedDict

import numpy as np
from scipy import sparse

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.schemas.results import Cost, PartResult, Total
from mixwell_workers.analysis.counterfactual import overlap_weights
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.model import BLOCK_CELLS, FittedModel, in_blocks
from mixwell_workers.features.parts import HOLIDAY, SEASON, TREND, Part

LEVEL, UNEXPLAINED, TOTAL = (Part(kind, kind) for kind in ("level", "unexplained", "total"))


class Sums(NamedTuple):
    """Of the target times its value."""

    parts: Floats
    """[bucket, part, draw] Over the rows that have a target, to which they add up."""
    lost: Floats
    """[bucket, member, draw] What is lost without each member, over all rows."""
    gaps: Floats
    """[bucket] The mean that is expected in the rows that have no target."""
    lost_by_group: Floats
    """[group, member, draw]"""

    def plus(self, other: Sums) -> Sums:
        """With one bucket in the place of all of theirs."""
        pairs = zip(self[:3], other[:3], strict=True)
        merged = ((ours.sum(axis=0) + theirs.sum(axis=0))[None] for ours, theirs in pairs)
        return Sums._make([*merged, self.lost_by_group + other.lost_by_group])


class Whole(TypedDict):
    """What the summaries of fits and breakdowns share."""

    parts: list[PartResult]
    total: Total | None
    categories: dict[str, Total]


class Decomposition:
    def __init__(
        self, model: FittedModel, panel: Panel, categories: dict[str, list[str]], cores: int = 1
    ) -> None:
        self.panel, self.draws, self._cores = panel, model.draws, cores
        self._predictor, self._observed = model.on(panel), panel.observed
        members = {Part("channel", name): [name] for name in panel.channels}
        members |= {Part("category", name): own for name, own in categories.items()}
        members |= {TOTAL: list(panel.paid)} if panel.paid else {}
        self.members = list(members)
        """Each channel, each category and the total."""
        inside = [np.isin(panel.channels, own) for own in members.values()]
        self._holds = np.array(inside, dtype=bool).reshape(len(members), len(panel.channels))
        controls = [Part("control", term.column) for term in panel.control_terms]
        baseline = dict.fromkeys([LEVEL, TREND, SEASON, HOLIDAY, *controls])
        self.parts = [*baseline, *self.members[: len(panel.channels)], UNEXPLAINED]
        """Every fit has them all, whether or not they are zero."""

    def empty(self, buckets: int = 1) -> Sums:
        return Sums(
            np.zeros((buckets, len(self.parts), self.draws)),
            np.zeros((buckets, len(self.members), self.draws)),
            np.zeros(buckets),
            np.zeros((len(self.panel.group_names), len(self.members), self.draws)),
        )

    def sums(self, rows: Mask, bucket: Ints | None = None) -> Sums:
        """`bucket` [row] numbers the buckets of `rows` from zero. By default there is one."""
        bucket = np.zeros(len(rows), dtype=np.int64) if bucket is None else bucket
        whole = self.empty(int(bucket[rows].max()) + 1)
        size = min(self._predictor.block_rows, BLOCK_CELLS // self.draws)
        for block in in_blocks(size, rows, self._cores, lambda own: self._block(own, bucket[own])):
            for total, (places, added) in zip(whole, block, strict=True):
                for place, line in zip(places, added, strict=True):
                    total[place] += line
        return whole

    def spend(self, rows: Mask, bucket: Ints, count: int) -> Floats:
        """[bucket, member] NaN for an organic channel."""
        paid = self._holds[:, : len(self.panel.paid)]
        spent = np.zeros((count, len(self.panel.paid)))
        np.add.at(spent, bucket[rows], self.panel.spend[rows])
        return np.where(paid.any(axis=1), spent @ paid.T, np.nan)

    def whole(self, rows: Mask, sums: Sums, interval: float) -> Whole:
        """From these rows' `sums`, which have one bucket."""
        target = np.nansum((self.panel.target * self.panel.value)[rows]) + sums.gaps[0]
        spends = self.spend(rows, np.zeros(len(rows), dtype=np.int64), 1)[0]

        def together(member: Part) -> Total:
            place = self.members.index(member)
            gained, spend = sums.lost[0, place], spends[place]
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
                PartResult(**part._asdict(), **dict(estimate(own, interval)))
                for part, own in zip(self.parts, sums.parts[0], strict=True)
            ],
            total=together(TOTAL) if self.panel.paid else None,
            categories={own.term: together(own) for own in self.members if own.kind == "category"},
        )

    def _block(self, rows: Ints, bucket: Ints) -> list[tuple[Ints, Floats]]:
        """For each field of `Sums`, the lines that these rows add to, and what they add."""
        panel, count = self.panel, len(self.panel.channels)
        value, seen = panel.value[rows], self._observed[rows]
        buckets, of_seen = _adder(bucket, value * seen)
        of_all, (groups, of_groups) = _adder(bucket, value)[1], _adder(panel.group[rows], value)
        scales = np.vstack([np.ones(count), np.zeros(count), ~self._holds])
        expected, baseline, *lost = self._predictor.expected(rows, scales)
        lost = [np.subtract(expected, without, out=without) for without in lost]

        parts = np.zeros((len(buckets), len(self.parts), self.draws))
        place = {part: at for at, part in enumerate(self.parts)}
        for part, own in self._predictor.parts(rows, baseline).items():
            parts[:, place[part]] = of_seen @ own
        parts[:, place[LEVEL]] = of_seen @ baseline - parts.sum(axis=1)
        overlap = expected - baseline - sum(lost[:count])
        means = np.array([own.mean(axis=1) for own in lost[:count]]).reshape(count, len(rows))
        for part, own, weight in zip(self.members, lost, overlap_weights(means), strict=False):
            parts[:, place[part]] = of_seen @ (own + weight[:, None] * overlap)
        actual = np.nan_to_num(panel.target[rows, None])
        parts[:, place[UNEXPLAINED]] = of_seen @ (actual - expected)

        def added_up(adder: sparse.csr_array) -> Floats:
            shape = (len(lost), adder.shape[0], self.draws)
            return np.array([adder @ own for own in lost]).reshape(shape).swapaxes(0, 1)

        gaps = of_all @ (expected.mean(axis=1) * ~seen)
        by_bucket = [(buckets, own) for own in (parts, added_up(of_all), gaps)]
        return [*by_bucket, (groups, added_up(of_groups))]


def _adder(bucket: Ints, weight: Floats) -> tuple[Ints, sparse.csr_array]:
    """The buckets that are present, and a matrix [bucket, row] that adds rows up into them."""
    present, place = np.unique(bucket, return_inverse=True)
    return present, sparse.csr_array((weight, (place, np.arange(len(place)))))
