"""Channels that are bought as reach and frequency."""

import numpy as np

from mixwell.panel.layout import Layout
from mixwell.panel.panel import Floats
from mixwell.panel.roles import Roles
from mixwell.schemas.columns import Columns


def frequencies(roles: Roles, columns: Columns, layout: Layout, exposure: Floats) -> Floats | None:
    """`Panel.ad_frequency`. Whatever stands in a row with no reach gives way to the usual one."""
    channels = columns.all_channels
    if not any(channel.frequency for channel in channels):
        return None
    found = np.zeros_like(exposure)
    for index, channel in enumerate(channels):
        if not (name := channel.frequency):
            continue
        field = "columns.channels" if index < len(columns.channels) else "columns.organic"
        numbers, reach = roles.numbers(name, field), exposure[:, index]
        if numbers is None:
            continue
        reached = layout.in_table(reach > 0)
        advice = f"`{channel.name}` reached people there, so give their mean number of impressions."
        blank = reached & np.isnan(numbers)
        roles.refuse(blank, "missing_value", name, field, "is missing", advice)
        advice = "It is impressions divided by reach, and everyone who was reached saw one or more."
        low = (numbers < 0) | (reached & (numbers < 1))
        roles.refuse(low, "frequency_below_one", name, field, "is below 1", advice)
        stated = numbers[layout.order]
        usual = np.nansum(stated * reach) / reach.sum() if reached.any() else 1.0
        found[:, index] = np.where(reach > 0, stated, usual)
    return found
