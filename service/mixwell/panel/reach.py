"""Channels that are bought as reach and frequency."""

from dataclasses import replace

import numpy as np

from mixwell.panel.layout import Layout
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.panel.roles import Roles
from mixwell.schemas.columns import Columns


def read_frequencies(roles: Roles, columns: Columns, layout: Layout, panel: Panel) -> Panel:
    """With its `ad_frequency`, if any channel has one."""
    stated = np.zeros_like(panel.exposure)
    for index, channel in enumerate(columns.all_channels):
        if not (name := channel.frequency):
            continue
        field = "columns.channels" if index < len(columns.channels) else "columns.organic"
        stated[:, index] = 1
        if (numbers := roles.numbers(name, field)) is None:
            continue
        reached = layout.in_table(panel.exposure[:, index] > 0)
        advice = f"`{channel.name}` reached people there, so give their mean number of impressions."
        blank = reached & np.isnan(numbers)
        roles.refuse(blank, "missing_value", name, field, "is missing", advice)
        advice = "It is impressions divided by reach, and all who were reached saw one or more."
        low = (numbers < 0) | (reached & (numbers < 1))
        roles.refuse(low, "frequency_below_one", name, field, "is below 1", advice)
        stated[:, index] = np.fmax(numbers[layout.order], 1)
    if not stated.any():
        return panel
    panel = replace(panel, ad_frequency=stated)
    return with_usual_frequency(panel, panel)


def with_usual_frequency(panel: Panel, past: Panel) -> Panel:
    """A row with no reach has no frequency of its own, so it takes the past's."""
    if panel.ad_frequency is None:
        return panel
    usual = mean_frequency(past, past.rows_in(None)) * panel.ad_frequency.any(axis=0)
    return replace(panel, ad_frequency=np.where(panel.exposure > 0, panel.ad_frequency, usual))


def mean_frequency(panel: Panel, rows: Mask) -> Floats:
    """[channel] Impressions over reach in these rows, or 1 where there is none."""
    reach, impressions = panel.exposure[rows].sum(axis=0), panel.impressions[rows].sum(axis=0)
    return np.divide(impressions, reach, out=np.ones(len(reach)), where=reach > 0)


def frequencies_in(panel: Panel, rows: Mask) -> dict[str, float]:
    """The mean frequency of each channel that has reach in these rows."""
    if panel.ad_frequency is None:
        return {}
    reached = (panel.ad_frequency * panel.exposure)[rows].sum(axis=0)
    means = zip(panel.channels, mean_frequency(panel, rows).tolist(), reached, strict=True)
    return {name: mean for name, mean, impressions in means if impressions}


def at_frequency(panel: Panel, rows: Mask, wanted: dict[str, float], max_lag: int) -> Panel:
    """The same impressions and spend, with these channels at these frequencies in these rows."""
    if panel.ad_frequency is None or not wanted:
        return panel
    frequency = panel.ad_frequency.copy()
    for name, own in wanted.items():
        frequency[rows, panel.channels.index(name)] = own
    factors = panel.per_person / np.maximum(frequency, 1)
    changed = replace(panel, exposure=panel.exposure * factors, ad_frequency=frequency)
    # The periods before the data take the frequency of its first ones, so their reach follows too.
    before, after = (own.with_steady_history(max_lag).history for own in (panel, changed))
    growth = np.divide(after, before, out=np.ones_like(before), where=before > 0)
    return replace(changed, history=panel.history * growth)
