"""Values that can be read, but can hardly be true."""

import numpy as np
import polars as pl

from mixwell.ingest.findings import figure
from mixwell.ingest.names import by_name
from mixwell.panel.panel import Floats, Ints
from mixwell.panel.roles import Roles
from mixwell.schemas.columns import Columns

# Exposure may trail its bill by a few periods, or be a bonus. This much of it cannot.
MOST_FREE = 0.15
# An outlier is this many times as far from the median as the third furthest value.
FAR = 8.0
FEWEST_DISTINCT = 12
HIGHEST_LIKELY_FREQUENCY = 100


def check_values(roles: Roles, columns: Columns) -> None:
    if roles.findings.errors:
        return
    group = np.zeros(roles.table.height, dtype=np.int64)
    if columns.group:
        group = by_name(roles.table)[columns.group].rank("dense").to_numpy().astype(np.int64) - 1
    amounts = [columns.target]
    for channel in columns.all_channels:
        amounts += [channel.name, channel.spend or channel.name]
        if channel.spend not in (None, channel.name):
            _check_cost(roles, channel.name, str(channel.spend))
        if channel.frequency:
            amounts.append(channel.frequency)
            _check_frequency(roles, channel.name, channel.frequency)
    for name in dict.fromkeys(amounts):
        _warn_of_outlier(roles, name, _numbers(roles, name), group)
    for name in columns.controls:
        if roles.table.schema[name].is_numeric():
            _warn_of_outlier(roles, name, _numbers(roles, name), group)


def _numbers(roles: Roles, name: str) -> Floats:
    return by_name(roles.table)[name].cast(pl.Float64, strict=False).to_numpy()


def _check_cost(roles: Roles, name: str, cost: str) -> None:
    """Exposure whose cost is missing would raise the channel's ROI."""
    exposure, spend = np.nan_to_num(_numbers(roles, name)), _numbers(roles, cost)
    fault, field = f"is missing although `{name}` ran", "columns.channels"
    advice = "Fill in the cost, or enter 0 if it was free."
    if roles.refuse(np.isnan(spend) & (exposure > 0), "missing_spend", cost, field, fault, advice):
        return
    spend = np.nan_to_num(spend)
    for used, other, (own, other_name) in (
        (exposure, spend, (name, cost)),
        (spend, exposure, (cost, name)),
    ):
        alone = (used > 0) & (other == 0)
        if other.any() and used[alone].sum() > MOST_FREE * used.sum():
            first = int(alone.argmax())
            message = (
                f"{used[alone].sum() / used.sum():.0%} of `{own}` is in rows where `{other_name}` "
                f"is zero, first in {roles.place(first)}. If those zeros mean unknown, the "
                "channel's ROI is wrong: fill them in."
            )
            roles.findings.warn("unmatched_spend", message, other_name, first + 1)


def _check_frequency(roles: Roles, reach: str, name: str) -> None:
    seen = _numbers(roles, name)[_numbers(roles, reach) > 0]
    if len(seen) and (usual := float(np.median(seen))) > HIGHEST_LIKELY_FREQUENCY:
        message = (
            f"`{name}` is usually {figure(usual)}, which is a lot of impressions for one person. "
            f"If it holds all the impressions, divide it by `{reach}`."
        )
        roles.findings.warn("high_frequency", message, name)
    elif len(seen) and np.ptp(seen) == 0:
        message = f"`{name}` never changes, so the data cannot say which frequency works best."
        roles.findings.warn("constant_frequency", message, name)


def _warn_of_outlier(roles: Roles, name: str, values: Floats, group: Ints) -> None:
    """Values are compared in their own group's units, and zeros are left out."""
    rows = np.flatnonzero(np.nan_to_num(values))
    distinct = np.unique(values[rows])
    # A few levels, such as prices, say little of what is usual. Small counts do.
    are_counts = len(rows) > FEWEST_DISTINCT and np.isin((1, 2, 3), distinct).all()
    if len(distinct) < FEWEST_DISTINCT and not are_counts:
        return
    frame = pl.DataFrame({"group": group[rows], "size": np.abs(values[rows])})
    usual = frame.select(pl.col("size").median().over("group")).to_series().to_numpy()
    relative = values[rows] / usual
    distance = np.abs(relative - np.median(relative))
    third, furthest = np.argsort(distance)[[-3, -1]]
    if distance[furthest] > FAR * distance[third] > 0:
        row = int(rows[furthest])
        message = (
            f"`{name}` is {figure(values[row])} in {roles.place(row)}, and usually about "
            f"{figure(usual[furthest])}. One value so far out can rule a fit. Correct it if it is "
            "mistyped."
        )
        roles.findings.warn("outlier", message, name, row + 1)
