"""An earlier fit's rows beside newer data: which are shared, which are new, and what differs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from mixwell.ingest.findings import Findings
from mixwell.panel.controls import control_values
from mixwell.panel.conventions import respelled
from mixwell.panel.layout import lay_out
from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.panel.roles import Roles
from mixwell.planning.plans import joined
from mixwell.planning.situation import last_period
from mixwell.planning.sources import StoredFit
from mixwell.schemas.columns import Columns
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError, invalid
from mixwell.schemas.refresh import Restatement


@dataclass(frozen=True)
class Succession:
    old: Panel
    new: Panel
    source: Ints
    """[new row] The old row of the same group and time, or -1."""
    carried: Panel
    """What the old model can be asked about: its own rows as they now stand, and later ones."""
    shared: Mask
    """[carried row] Those that both have."""
    unseen: Mask
    """[carried row] Those with a target, after the last that the old fit had for their group."""

    @classmethod
    def of(cls, fit: StoredFit, request: FitRequest, new: Panel, table: pl.DataFrame) -> Succession:
        """`new` is the panel that `request` makes of `table`."""
        old = fit.panel
        source = _sources(old, fit.request.columns, new, request.columns)
        keys = request.columns.time, request.columns.group
        roles = Roles(respelled(table, request, Findings()), Findings(), *keys)
        controls = control_values(roles, old.control_terms)[lay_out(roles).order]
        if roles.findings.errors:
            raise InvalidInputError(roles.findings.errors)
        anchor = int(np.argmax(source >= 0))
        period = new.period + old.period[source[anchor]] - new.period[anchor]
        starts = dict(zip(old.group_names, old.first_period, strict=True))
        is_known = (
            period >= np.array([starts.get(own, np.inf) for own in new.group_names])[new.group]
        )
        seen = replace(new, period=period, controls=controls).take(is_known)

        both, is_new = joined(old, seen)
        is_shared = np.zeros(len(both), dtype=bool)
        is_shared[is_new] = source[is_known] >= 0
        is_kept = is_new.copy()
        is_kept[~is_new] = ~np.isin(np.arange(len(old)), source)
        carried = replace(both, history=old.history).take(is_kept)
        is_later = ~(carried.period <= last_period(old, old.observed)[carried.group])
        return cls(old, new, source, carried, is_shared[is_kept], is_later & carried.observed)

    @property
    def dropped(self) -> Mask:
        """[old row]"""
        return ~np.isin(np.arange(len(self.old)), self.source)

    def restated(self, columns: Columns) -> Iterator[Restatement]:
        before, after = self.old.take(~self.dropped), self.carried.take(self.shared)
        # A target that has only now come to pass is news, and no restatement.
        after = replace(after, target=np.where(self.unseen[self.shared], np.nan, after.target))
        now = _by_column(after, columns)
        for name, was in _by_column(before, columns).items():
            if (differs := ~np.isclose(was, now[name], 1e-9, 0, equal_nan=True)).any():
                times = before.time[differs]
                yield Restatement(
                    column=name,
                    rows=int(differs.sum()),
                    start=times.min().item(),
                    end=times.max().item(),
                    before=np.nansum(was[differs]),
                    after=np.nansum(now[name][differs]),
                )


def _sources(old: Panel, was: Columns, new: Panel, now: Columns) -> Ints:
    def roles(columns: Columns, panel: Panel) -> tuple[object, ...]:
        spends = [own.spend or own.name for own in columns.all_channels[: len(panel.paid)]]
        channels = panel.channels, spends, [own.frequency for own in columns.all_channels]
        return columns.target, columns.region, columns.size, columns.value, channels

    findings = Findings()
    if roles(was, old) != roles(now, new):
        message = "A refresh keeps the fit's target, channels, `region`, `size` and `value`."
        findings.error("different_columns", message, "refresh_of")
    if (old.frequency, old.has_dates) != (new.frequency, new.has_dates):
        message = f"The fit has a row for each {old.frequency}, and this data for each"
        findings.error(
            "different_periods", f"{message} {new.frequency}. Fit it anew.", "dataset_id"
        )
    elif new.time.max() < old.time.max():
        message = f"This data ends at {new.time.max()}, before the fit's did at {old.time.max()}."
        findings.error("not_newer", f"{message} Send newer data.", "dataset_id")
    findings.raise_errors()
    places = old.keys().with_row_index()
    found = new.keys().join(
        places, ["group", "time"], "left", nulls_equal=True, maintain_order="left"
    )
    if not found["index"].count():
        message = (
            f"This data has none of the fit's rows, which run from {old.time.min()} to "
            f"{old.time.max()}. A refresh needs the history too: append the new rows to it."
        )
        raise invalid("no_history", message, "dataset_id")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def _by_column(panel: Panel, columns: Columns) -> dict[str, Floats]:
    spends = (own.spend or own.name for own in columns.all_channels)
    frequencies = (own.frequency for own in columns.all_channels)
    named = [
        (columns.target, panel.target),
        *zip(panel.channels, panel.exposure.T, strict=True),
        *zip(spends, panel.spend.T, strict=False),
        *zip(frequencies, (panel.per_person * (panel.exposure > 0)).T, strict=True),
        *zip((own.term for own in panel.control_terms), panel.controls.T, strict=True),
        (columns.size, panel.size),
        (columns.value, panel.value),
    ]
    return {name: values for name, values in named if name and values is not None}
