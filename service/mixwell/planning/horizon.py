"""A plan that is built from the fit's own past, and overridden by what the user's plan has."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.ingest.findings import Findings, counted, listed
from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.planning.columns import Input, inputs_of, keys_of
from mixwell.planning.overrides import overridden
from mixwell.planning.paths import Cycles, Path, control_path, origins, spend_path
from mixwell.planning.plans import in_last_period, moved
from mixwell.planning.sources import StoredFit
from mixwell.schemas.problems import Problem, invalid
from mixwell.schemas.scenarios import Assumption, Basis

MOST_ROWS, MOST_VISITS_IN_A_ROW = 1_000_000, 20
REMEMBERED_QUARTERS, REPLAYS = 16, 12

_WORDS: dict[Basis, str] = {
    "plan": "is as in your plan",
    "last_year": "repeats the same periods of last year",
    "last_year_shifted": "repeats last year, moved to its present level",
    "last_week": "repeats its last week",
    "recent_level": "goes on at its recent level",
    "usual_level": "returns to its usual level",
    "held": "stays at its last value",
    "course": "continues its course in time",
    "cost": "follows from your plan, at the usual cost per exposure",
}


@dataclass(frozen=True)
class Assumed:
    column: Input
    path: Path
    cells: Mask
    """[group, period] Those that the user did not give."""

    def undecided(self, panel: Panel, base: Panel, rows: Ints) -> Mask:
        """Less those that a scenario changes. A zero that is scaled counts as changed."""
        values, before = self.column.values(panel)[rows], self.column.values(base)[rows]
        same = values == before
        return self.cells & same & ((values != 0) | same.all())


@dataclass(frozen=True)
class Horizon:
    table: pl.DataFrame
    """A whole plan."""
    groups: list[str]
    """Those that go on."""
    periods: Ints
    """[group, period] Their numbers."""
    assumed: list[Assumed]
    assumptions: list[Assumption]
    warnings: list[Problem]

    def replays(self, panel: Panel, base: Panel) -> Iterator[tuple[Panel, Panel]]:
        """From each of several past origins: the panel with what would have been assumed then,
        and with what came. `base` is the panel before a scenario changed it."""
        if not self.assumed:
            return
        stride = panel.period.max() + 1
        group = np.searchsorted(panel.group_names, self.groups)[:, None]
        rows = np.searchsorted(panel.group * stride + panel.period, group * stride + self.periods)
        periods = rows.shape[1]
        undecided = [own.undecided(panel, base, rows) for own in self.assumed]
        for origin in origins(self.assumed[0].path.past.shape[1], periods, REPLAYS):
            pair = [panel, panel]
            for own, is_open in zip(self.assumed, undecided, strict=True):
                values = np.full((2, len(panel)), np.nan)
                values[:, rows[is_open]] = own.path.replay(origin, periods)[:, is_open]
                if not np.allclose(values[0], values[1], rtol=1e-4, atol=0, equal_nan=True):
                    pair = list(map(own.column.put, pair, values, strict=True))
            if pair[0] is not panel:
                yield pair[0], pair[1]


def build_horizon(
    fit: StoredFit, periods: int, groups: list[str] | None, plan: pl.DataFrame | None
) -> Horizon:
    """`groups` were asked about, so they go on even if they seem to have closed."""
    panel, columns, findings = fit.panel, fit.request.columns, Findings()
    ends = np.cumsum(np.bincount(panel.group)) - 1
    is_open = in_last_period(panel)[ends] | (not columns.time)
    is_open |= np.isin(panel.group_names, groups or [])
    if is_open.sum() * periods > MOST_ROWS:
        message = (
            f"{counted(periods, 'period')} of {counted(int(is_open.sum()), 'group')} are more than "
            f"the limit of {MOST_ROWS:,} rows. Shorten the `horizon`."
        )
        raise invalid("too_many_rows", message, "horizon")
    names, steps = np.array(panel.group_names)[is_open].tolist(), np.arange(1, periods + 1)
    inputs, paths = inputs_of(fit), _paths(fit, ends, is_open)
    built = {name: path.ahead(periods) for name, path in paths.items()}
    times = moved(panel, panel.time[ends[is_open], None], steps)
    keys = keys_of(panel)[np.repeat(ends[is_open], periods)].with_columns(time=times.ravel())
    table, given = overridden(fit, keys, built, plan, findings)

    assumed, assumptions = [], []
    for name, column in inputs.items():
        basis, cells = given.get(name, ("plan", np.zeros(times.shape, dtype=bool)))
        assumptions.append(_assumption(name, paths[name].basis, basis, cells))
        if column.field not in ("spend", "value"):
            assumed.append(Assumed(column, paths[name], ~cells))
    if not (is_open.all() or groups):
        closed = np.array(panel.group_names)[~is_open].tolist()
        message = (
            f"{counted(len(closed), 'group')} of {len(is_open):,} had no row in the last period, "
            f"and the horizon leaves them out as closed: {listed(closed, 5)}. Name all that go on "
            "in `groups` to forecast each from its own last row."
        )
        findings.warn("closed_groups", message, columns.group)
    numbers = panel.period[ends[is_open], None] + steps
    return Horizon(table, names, numbers, assumed, assumptions, findings.warnings)


def are_visits(exposure: Floats) -> bool:
    return not (exposure % 1).any() and float(exposure.max()) <= MOST_VISITS_IN_A_ROW


def _paths(fit: StoredFit, ends: Ints, is_open: Mask) -> dict[str, Path]:
    panel, cycles = fit.panel, Cycles.of(fit.panel)
    back = panel.period[ends][panel.group] - panel.period
    rows = is_open[panel.group] & (back < REMEMBERED_QUARTERS * cycles.quarter)
    place = (np.cumsum(is_open) - 1)[panel.group[rows]], -1 - back[rows]
    paths: dict[str, Path] = {}
    for name, column in inputs_of(fit).items():
        past = np.full((is_open.sum(), back[rows].max() + 1), np.nan)
        past[place] = column.values(panel)[rows]
        if column.field == "ad_frequency":
            paths[name] = paths[panel.channels[column.places[0]]].weighing(past)
            continue
        if not column.is_amount:
            paths[name] = control_path(past, cycles, bool(column.levels))
            continue
        [channel] = column.places
        visits = are_visits(panel.exposure[:, channel]) and panel.per_person[:, channel].max() == 1
        if column.field == "spend" and visits:
            cost = panel.spend[:, channel].sum() / (panel.exposure[:, channel].sum() or 1)
            paths[name] = paths[panel.channels[channel]].times(cost)
        else:
            paths[name] = spend_path(past, cycles, visits)
    return paths


def _assumption(name: str, built: Basis, given: Basis, cells: Mask) -> Assumption:
    """`cells` have the basis `given`, and the others `built`."""
    basis = given if cells.all() else built
    words = _WORDS[basis]
    if cells.any() and not cells.all():
        words = f"{_WORDS[given]} in {counted(int(cells.sum()), 'row')}, and elsewhere {words}"
    return Assumption(column=name, basis=basis, message=f"`{name}` {words}.")
