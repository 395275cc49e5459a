"""How far each control, the trend, the season and holidays move a baseline from its level."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixwell.panel.panel import Floats, Ints, Panel
from mixwell_workers.features.calendar import Calendar
from mixwell_workers.features.movement import Movement


class Part(NamedTuple):
    kind: str
    term: str


TREND, SEASON, HOLIDAY = (Part(kind, kind) for kind in ("trend", "season", "holiday"))
CALENDAR_PARTS = {"trend": TREND, "trend_bend": TREND, "holiday": HOLIDAY}
CALENDAR_PARTS |= dict.fromkeys(("season", "weekday", "length"), SEASON)

Parts = dict[Part, Floats]
"""Each is [row, draw]."""


def with_usual_controls(panel: Panel) -> Panel:
    """A control whose lowest value is zero, like a flag or a markdown, is absent. Any other, like
    a price, is at its group's mean. A text is its first category, unless another is over twice as
    common, as `none` is beside the names of rare events."""
    means = panel.group_means(panel.controls) * (panel.controls.min(axis=0) != 0)
    for column in {term.column for term in panel.control_terms if term.level is not None}:
        own = np.flatnonzero([term.column == column for term in panel.control_terms])
        shares = panel.controls[:, own].mean(axis=0)
        means[:, own[shares.argmax()]] = shares.max() > 2 * (1 - shares.sum())
    return replace(panel, controls=means[panel.group])


class Departures:
    """The additive parts of a baseline on a model's own scale.

    Each is zero in an ordinary period: with usual controls, the trend where it began, an average
    day of an average season, and no holiday. What is in no part belongs to the level.
    """

    def __init__(
        self,
        panel: Panel,
        calendar: Calendar,
        controls: Callable[[Panel], Floats],
        slopes: Floats,
        movements: list[Movement],
    ) -> None:
        """`controls` gives [row, control term] as the model sees them. `slopes` [column, draw]
        are those of the calendar's terms, then of the controls."""
        weekdays = np.array([term.name == "weekday" for term in calendar.terms])
        moved = controls(panel) - controls(with_usual_controls(panel))
        self.columns = np.hstack([calendar.columns(panel) - weekdays / 7, moved])
        parts = [CALENDAR_PARTS.get(term.name) for term in calendar.terms]
        parts += [Part("control", control.column) for control in panel.control_terms]
        self._places: dict[Part, list[int]] = defaultdict(list)
        for place, part in enumerate(parts):
            if part:
                self._places[part].append(place)
        self._slopes = slopes
        self._movements = [_lasting(own).on(panel, slopes.shape[1]) for own in movements]

    def of(self, rows: Ints) -> Parts:
        columns = self.columns[rows]
        parts = {part: columns[:, at] @ self._slopes[at] for part, at in self._places.items()}
        for movement in self._movements:
            parts[TREND] = parts.get(TREND, 0) + movement.level(rows)
            parts[SEASON] = parts.get(SEASON, 0) + movement.season(rows)
        return parts


def _lasting(movement: Movement) -> Movement:
    """Its shifts since the first period. Wandering fades within weeks, so it is no trend."""
    still = {name: 0 * getattr(movement, name) for name in ("wander", "step_sd", "last_error")}
    return replace(movement, shifts=movement.shifts - movement.shifts[:, :1], **still)
