"""How a baseline moves beyond its calendar: a level that shifts and wanders, and a sharp season.

Each is a broken line: the level through knots in time, and the season through points of the year.
"""

import zlib
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from mixwell.panel.panel import Floats, Ints, Panel
from mixwell_workers.features.calendar import YEAR

WEEKS = 52
# Of the level's wandering, this part is left a week later.
WEEKLY_FADE = 0.65


def weeks_per_period(panel: Panel) -> float:
    """Numbered periods are taken for weeks. Where they are not, no yearly pattern is learned."""
    return (panel.days_per_period or 7) / 7


def part_of_year(panel: Panel) -> Floats:
    """[row] From 0 to 1."""
    days = panel.time.astype(np.int64) if panel.has_dates else 7 * panel.period
    return days / YEAR % 1


def neighbours(place: Floats, count: int) -> tuple[Ints, Ints, Floats]:
    """The points on either side of each place on a ring, and the weight of the later one."""
    before = np.floor(place).astype(np.int64)
    return before % count, (before + 1) % count, place - before


def tents(place: Floats, count: int) -> Floats:
    """[row, point] The weights with which a broken line through the points is read."""
    before, after, weight = neighbours(place, count)
    weights, rows = np.zeros((len(place), count)), np.arange(len(place))
    weights[rows, before] = 1 - weight
    weights[rows, after] += weight
    return weights


@dataclass(frozen=True)
class Movement:
    """Draws of one baseline's movement, or of each group's own. They may be fewer than the
    model's, and are then used in turn."""

    groups: Any
    """[line] Text. Empty where there is one line, which all groups share."""
    spacing: Floats
    """Periods between knots. The first is at period 0."""
    fade: Floats
    """The part of `wander` that is left one knot later."""
    shifts: Floats
    """[line, knot, draw]"""
    wander: Floats
    """[line, knot, draw]"""
    step_sd: Floats
    """[shifts or wander, line] Of each further knot's change."""
    season: Floats
    """[line, point of the year, draw]"""
    last_period: Ints
    last_error: Floats
    """[line] What was left unexplained when it was last seen."""
    autocorrelation: Floats
    """The part of that error which is left a period later."""
    regional: Any
    """Whether `groups` are regions."""

    def on(self, panel: Panel, draws: int) -> Moving:
        return Moving(self, panel, draws)

    def level(self, knots: int) -> Floats:
        """[line, knot, draw] Going on from where it was last seen, to at least so many knots."""
        lines, known, draws = self.shifts.shape
        level = np.empty((lines, max(knots, known), draws))
        level[:, :known] = self.shifts + self.wander
        shifts, wander = self.shifts[:, -1], self.wander[:, -1]
        random = np.random.default_rng(len(self.groups))
        for knot in range(known, knots):
            # Each change has its opposite, so that they widen forecasts without moving them.
            half = random.standard_normal((2, lines, draws // 2)) * self.step_sd[..., None]
            change = np.concatenate([half, -half, np.zeros((2, lines, draws % 2))], axis=-1)
            shifts, wander = shifts + change[0], self.fade * wander + change[1]
            level[:, knot] = shifts + wander
        return level


class Moving:
    """A movement, bound to a panel."""

    def __init__(self, movement: Movement, panel: Panel, draws: int) -> None:
        place, points = panel.period / movement.spacing, movement.season.shape[1]
        self._level = movement.level(int(place.max()) + 2)
        self._season, self._group = movement.season, panel.group
        self._in_time = neighbours(place, self._level.shape[1])
        self._in_year = neighbours(part_of_year(panel) * points, points)
        self._turns = np.arange(draws) % self._season.shape[2]
        known = {name: line for line, name in enumerate(movement.groups.tolist())}
        names = panel.regions if movement.regional else panel.group_names
        self._line = np.array([known.get(name, -1) if known else 0 for name in names])
        line = self._line[panel.group]
        later = (panel.period - movement.last_period[line]) * (line >= 0)
        kept = movement.autocorrelation ** np.maximum(later, 1)
        self._carried = np.where(later > 0, movement.last_error[line] * kept, 0)
        for group in np.flatnonzero(self._line < 0).tolist():
            self._borrow(group, names[group], len(known))

    def _borrow(self, group: int, name: str, fitted: int) -> None:
        """A new group moves as another fitted one in each draw, the same in every scenario."""
        draw = np.arange(self._season.shape[2])
        lender = np.random.default_rng(zlib.crc32(name.encode())).integers(fitted, size=len(draw))
        self._line[group] = len(self._level)
        self._level, self._season = (
            np.concatenate([paths, paths[lender, :, draw].T[None]])
            for paths in (self._level, self._season)
        )

    def level(self, rows: Ints) -> Floats:
        """[row, draw]"""
        return self._read(self._level, self._in_time, rows) + self._carried[rows, None]

    def season(self, rows: Ints) -> Floats:
        """[row, draw]"""
        return self._read(self._season, self._in_year, rows)

    def _read(self, paths: Floats, places: tuple[Ints, Ints, Floats], rows: Ints) -> Floats:
        line, (before, after, weight) = self._line[self._group[rows]], places
        values = paths[line, before[rows]].astype(float)
        if weight[rows].any():
            values += weight[rows, None] * (paths[line, after[rows]] - values)
        return values if values.shape[1] == len(self._turns) else values[:, self._turns]


def packed(movements: list[Movement], kind: str = "movement") -> dict[str, Any]:
    """Arrays for a model's archive."""
    return {
        f"{kind}{index}.{name}": array
        for index, movement in enumerate(movements)
        for name, array in vars(movement).items()
    }


def unpacked(archive: Any, kind: str = "movement") -> list[Movement]:
    count = sum(name.startswith(kind) and name.endswith(".groups") for name in archive)
    return [
        Movement(*(archive[f"{kind}{index}.{field.name}"] for field in fields(Movement)))
        for index in range(count)
    ]
