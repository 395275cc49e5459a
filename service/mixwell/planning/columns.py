"""A panel's inputs under the names of the user's own columns."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.sources import StoredFit


@dataclass(frozen=True)
class Input:
    """One column of a plan. A category is held as its place among `levels`."""

    name: str
    field: Literal["exposure", "spend", "ad_frequency", "controls", "size", "value"]
    places: list[int]
    """Its columns of that field. A category has one for each level that has a term."""
    levels: list[str]

    @property
    def is_amount(self) -> bool:
        return self.field in ("exposure", "spend")

    def values(self, panel: Panel) -> Floats:
        """[row]"""
        own: Floats = getattr(panel, self.field).reshape(len(panel), -1)[:, self.places]
        if not self.levels:
            return own[:, 0]
        codes = self._codes(panel)
        # Levels with no term have one effect, so the first stands for them all.
        plain = np.setdiff1d(np.arange(len(self.levels)), codes)[0]
        return np.where(own.any(axis=1), own @ codes, plain)  # type: ignore[no-any-return]

    def put(self, panel: Panel, values: Floats) -> Panel:
        """The panel with these values [row], where they are not NaN."""
        whole, rows = getattr(panel, self.field).copy(), np.flatnonzero(~np.isnan(values))
        own = values[rows, None] == self._codes(panel) if self.levels else values[rows, None]
        whole.reshape(len(panel), -1)[rows[:, None], self.places] = own
        return replace(panel, **{self.field: whole})

    def cells(self, values: Floats) -> pl.Series:
        """As the user writes them."""
        numbers = pl.Series(values, nan_to_null=True)
        return pl.Series(self.levels).gather(numbers.cast(pl.Int64)) if self.levels else numbers

    def _codes(self, panel: Panel) -> Floats:
        terms = [panel.control_terms[place] for place in self.places]
        return np.array([self.levels.index(str(term.level)) for term in terms], dtype=float)


def inputs_of(fit: StoredFit) -> dict[str, Input]:
    """Every column that a plan needs, but those that say where a row belongs."""
    columns, found = fit.request.columns, []
    for index, channel in enumerate(columns.all_channels):
        found.append(Input(channel.name, "exposure", [index], []))
        if channel.spend not in (None, channel.name):
            found.append(Input(str(channel.spend), "spend", [index], []))
        if channel.frequency:
            found.append(Input(channel.frequency, "ad_frequency", [index], []))
    places: dict[str, list[int]] = {}
    for index, term in enumerate(fit.panel.control_terms):
        places.setdefault(term.column, []).append(index)
    found += [
        Input(name, "controls", own, fit.data.levels.get(name, [])) for name, own in places.items()
    ]
    found += [Input(columns.size, "size", [0], [])] if columns.size else []
    found += [Input(columns.value, "value", [0], [])] if columns.value else []
    return {own.name: own for own in found}


def keys_of(panel: Panel) -> pl.DataFrame:
    """Each row's `group`, `time` and `region`."""
    regions = pl.Series(panel.regions or [""] * len(panel.group_names))
    return panel.keys().with_columns(
        pl.col("group").fill_null(""), region=regions.gather(panel.group)
    )


def key_columns(fit: StoredFit, keys: pl.DataFrame) -> dict[str, pl.Series]:
    """Those that the fit has, by their names."""
    names = {key: getattr(fit.request.columns, key) for key in ("group", "region", "time")}
    return {name: keys[key] for key, name in names.items() if name}


def plan_table(fit: StoredFit, panel: Panel, rows: Mask, costs: Floats) -> pl.DataFrame:
    """These rows as a plan that can be uploaded. `costs` [channel] is undone in its exposure."""
    part = panel.take(rows)
    part = replace(part, exposure=part.exposure * costs)
    cells = {name: own.cells(own.values(part)) for name, own in inputs_of(fit).items()}
    named = key_columns(fit, keys_of(part))
    return pl.DataFrame(named | {name: own for name, own in cells.items() if name not in named})
