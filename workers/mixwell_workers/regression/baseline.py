"""The baseline as a mixed model: its columns, and what is known of their sizes beforehand."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell_workers.features.calendar import Calendar
from mixwell_workers.features.lags import follows_previous
from mixwell_workers.features.movement import (
    WEEKLY_FADE,
    WEEKS,
    Movement,
    part_of_year,
    tents,
    weeks_per_period,
)
from mixwell_workers.regression.mixed import Batch, Errors, batches

# Prior sds, in sds of the target within groups.
FIXED_SD = {"trend": 3.0, "weekday": 1.0, "length": 1.0}
# First guesses at sds that are learned, in the target's usual change from one period to the next.
GUESSED_SD = {"trend_bend": 2.0, "season": 1.0, "holiday": 1.0, "start_up": 0.3, "region": 3.0}
SHIFT, WANDER, SHARP_SEASON = 0.1, 0.2, 0.5
SEASON_DECAY = 1.0
MOST_KNOTS, MOST_OWN_KNOTS = 220, 30
OWN_HARMONICS = 3
# In groups that are shorter on average, autocorrelated errors are all the movement that shows.
FEWEST_OWN_ROWS = 8


@dataclass(frozen=True)
class Terms:
    """Columns, whose coefficients have priors around zero. The other arrays are [column]."""

    columns: Floats
    """[row, column]"""
    kind: np.ndarray
    """Text. The columns of one kind share a factor on their `sd`, if that is `learned`."""
    sd: Floats
    learned: Mask
    heavy_tails: Mask
    """Whether a few may be far larger than the rest."""

    @classmethod
    def of(
        cls,
        columns: Floats,
        kind: str | list[str],
        sd: Floats | float,
        learned: Mask | bool = False,
        heavy_tails: Mask | bool = False,
    ) -> Self:
        each = (
            np.broadcast_to(value, columns.shape[1]) for value in (kind, sd, learned, heavy_tails)
        )
        return cls(columns, *each)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            *(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(cls))
        )

    def take(self, kept: slice) -> Self:
        return type(self)(*(getattr(self, field.name)[..., kept] for field in fields(self)))

    def with_last(self, sd: float, learned: bool) -> Self:
        """With another prior for the last column."""
        return replace(self, sd=np.r_[self.sd[:-1], sd], learned=np.r_[self.learned[:-1], learned])

    def where(self, kind: str) -> Ints:
        return np.flatnonzero(self.kind == kind)


@dataclass(frozen=True)
class Paths:
    """How the coefficients of a movement make its broken lines. Each is [knot, coefficient]."""

    spacing: int
    fade: float
    shifts: Floats
    wander: Floats
    season: Floats
    waves: Floats
    """A smooth season, where the calendar has none."""

    @classmethod
    def of(cls, seen: Panel, calendar: Calendar, own: bool) -> Self:
        """Shared lines are finer than the groups' own, whose autocorrelated errors do the rest."""
        weeks = weeks_per_period(seen)
        last = calendar.last_period if calendar.trend else 0
        spacing = max(-(-last // (MOST_OWN_KNOTS if own else MOST_KNOTS)), 1)
        knots = -(-last // spacing) + 1
        age = np.arange(knots)[:, None] - np.arange(knots)
        fade = WEEKLY_FADE ** (weeks * spacing)
        wander = (age >= 0) * fade ** np.abs(age)
        wander[:, 0] /= np.sqrt(1 - fade**2)
        has_season = bool(calendar.seasons) or (calendar.trend and not seen.has_dates)
        points = max(min(round(WEEKS / weeks), WEEKS), 1) if has_season else 1
        harmonics = np.arange(1, 1 + OWN_HARMONICS * (points > 1 and (own or not calendar.seasons)))
        angle = 2 * np.pi * np.outer(np.arange(points) / points, harmonics)
        return cls(
            spacing,
            fade,
            shifts=(age[:, 1:] >= 0) - (age[:, 1:] >= 0).mean(axis=0),
            wander=wander[:, : knots * (knots > 1 and not own)],
            season=(np.eye(points) - 1 / points)[:, : points * (points > 1)],
            waves=np.hstack([np.sin(angle), np.cos(angle)]) / np.tile(harmonics, 2) ** SEASON_DECAY,
        )

    @classmethod
    def shifting(cls, last: int, most_knots: int) -> Self:
        """A level that only shifts, up to this period."""
        spacing = max(-(-last // most_knots), 1)
        steps = np.tri(-(-last // spacing) + 1)[:, 1:]
        none = np.empty((1, 0))
        return cls(spacing, 0.0, steps - steps.mean(axis=0), steps[:, :0], none, none)

    def steps(self, seen: Panel, sd: float, kind: str = "shift") -> Terms:
        """`sd` is a guess at one period's."""
        in_time = tents(seen.period / self.spacing, len(self.shifts))
        return Terms.of(in_time @ self.shifts, kind, sd * np.sqrt(self.spacing), True, True)

    def terms(self, seen: Panel, change: float) -> Terms:
        knots, points = len(self.shifts), len(self.season)
        in_time = tents(seen.period / self.spacing, knots)
        in_year = tents(part_of_year(seen) * points, points)
        return Terms.joined(
            [
                self.steps(seen, SHIFT * change),
                Terms.of(in_time @ self.wander, "wander", WANDER * change, True),
                Terms.of(in_year @ self.season, "sharp_season", SHARP_SEASON * change, True, True),
                Terms.of(in_year @ self.waves, "wave", SHARP_SEASON * change, True),
            ]
        )

    def movement(
        self, terms: Terms, coefficients: Floats, sd: Floats, groups: tuple[str, ...]
    ) -> Movement:
        """`coefficients` is [line, column, draw], and their prior `sd` [line, column]."""
        shift, wander, sharp, wave = (
            coefficients[:, terms.where(kind)]
            for kind in ("shift", "wander", "sharp_season", "wave")
        )
        variances = [sd[:, terms.where(kind)] ** 2 for kind in ("shift", "wander")]
        return Movement(
            groups=np.array(groups, dtype=str),
            spacing=np.array(self.spacing, dtype=float),
            fade=np.array(self.fade),
            shifts=(self.shifts @ shift).astype(np.float32),
            wander=(self.wander @ wander).astype(np.float32),
            step_sd=np.sqrt([steps.sum(axis=1) / max(steps.shape[1], 1) for steps in variances]),
            season=(self.season @ sharp + self.waves @ wave).astype(np.float32),
            last_period=np.zeros(len(sd), dtype=np.int64),
            last_error=np.zeros(len(sd)),
            autocorrelation=np.array(0.0),
            regional=np.array(False),
        )


@dataclass(frozen=True)
class Baseline:
    """Of the rows that have a target."""

    seen: Panel
    target: Floats
    """[row] In the average group's units."""
    precision: Floats
    """[row] Relative."""
    shared: Terms
    own: Terms
    """Each group has its own coefficients of these. The last is its intercept."""
    paths: list[Paths]
    """The shared ones and, with several groups, their own. None where nothing moves."""
    errors: Errors | None
    """Where they are known, and not learned from the residuals."""

    @classmethod
    def of(
        cls, seen: Panel, target: Floats, calendar: Calendar, columns: list[Terms], moves: bool
    ) -> Self:
        """`columns` come first among the shared terms, and the common intercept last."""
        ones, groups = np.ones((len(seen), 1)), len(seen.group_names)
        level_sd = 2 * (np.abs(target).mean() + target.std()) or 1
        change = usual_change(seen, target)
        has_own = groups > 1 and len(seen) >= FEWEST_OWN_ROWS * groups
        paths = [Paths.of(seen, calendar, own) for own in (False, True)[: moves * (1 + has_own)]]
        moving = [lines.terms(seen, change) for lines in paths]
        shared = [*columns, *moving[:1], Terms.of(ones, "intercept", level_sd)]
        own = [*moving[1:], Terms.of(ones * (groups > 1), "intercept", level_sd)]
        return cls(seen, target, ones[:, 0], Terms.joined(shared), Terms.joined(own), paths, None)

    def relinearised(self, coefficients: Floats, channels: Floats) -> Self:
        """Around these shared coefficients [column], and the channels' effect [row]."""
        return self

    @cached_property
    def follows(self) -> Mask:
        return follows_previous(self.seen)

    @cached_property
    def batches(self) -> list[Batch]:
        return batches(self.seen.group)


def within_sd(seen: Panel, target: Floats) -> float:
    """Of the target around its groups' means."""
    means = seen.group_means(target)
    return float((target - means[seen.group]).std() or target.std() or np.abs(target).max() or 1)


def usual_change(seen: Panel, target: Floats) -> float:
    """The mean size of the target's change from one row of a group to the next."""
    changes = np.diff(target)[np.diff(seen.group) == 0]
    return float(np.abs(changes).mean() if changes.any() else within_sd(seen, target))


def calendar_terms(seen: Panel, target: Floats, calendar: Calendar) -> Terms:
    within, change, terms = within_sd(seen, target), usual_change(seen, target), calendar.terms
    sd = [
        within * FIXED_SD[term.name]
        if term.name in FIXED_SD
        else change * GUESSED_SD[term.name] / max(term.harmonic, 1) ** SEASON_DECAY
        for term in terms
    ]
    learned = np.array([term.name in GUESSED_SD for term in terms], dtype=bool)
    heavy = np.array([term.name in ("season", "holiday") for term in terms], dtype=bool)
    return Terms.of(calendar.columns(seen), [t.name for t in terms], np.array(sd), learned, heavy)


def control_sd(controls: Floats, whole: Floats, spread: float) -> Floats:
    """[control] The prior sd of each slope: two spreads of the target per sd of the control.

    `whole` has the held-out rows too, for a control that moves only in those.
    """
    # A rare indicator has a tiny sd, which would give it an absurdly wide prior.
    scale = np.maximum(controls.std(axis=0), np.ptp(controls, axis=0) / 4)
    moves = scale > 1e-12 * np.abs(controls).max(axis=0) + 1e-300
    span = np.ptp(whole, axis=0)
    return 2 * spread / np.where(moves, scale, np.where(span > 0, span, 1))
