"""Panels with a known answer: decoys that bring nothing, and effects that were planted."""

from dataclasses import replace

import numpy as np

from mixwell.panel.panel import Control, Floats, Ints, Mask, Panel
from mixwell_workers.analysis.counterfactual import one_at_a_time, totals
from mixwell_workers.analysis.holdout import PERIODS_IN_SEASON
from mixwell_workers.analysis.model import FittedModel, in_blocks
from mixwell_workers.features.lags import Timeline

DECOY_RETENTION = 0.4
# Another site's exposure is no decoy if it follows the site's own this closely.
TOO_ALIKE = 0.9


def with_decoys(panel: Panel, max_lag: int, is_count: bool) -> Panel:
    """Each channel's exposure from another year or, for counts, another site, as a control.

    A control's prior is centred on zero, so whatever credit a decoy gets is the data's doing.
    """
    rows = np.bincount(panel.group)
    place, first = np.arange(len(panel)) - panel.first_row[panel.group], panel.first_row
    length, year = rows[panel.group], PERIODS_IN_SEASON.get(panel.frequency, len(panel))
    next_year = np.where(place + year < length, place + year, place % year)
    other_time = np.where(length >= 2 * year, next_year, (place + length // 2) % length)
    decoys = panel.exposure[first[panel.group] + other_time]
    if is_count:
        neighbour = (panel.group + 1) % len(rows)
        theirs = panel.exposure[first[neighbour] + place % rows[neighbour]]
        own, other = (each - each.mean(axis=0) for each in (panel.exposure, theirs))
        lengths = np.linalg.norm(own, axis=0) * np.linalg.norm(other, axis=0)
        decoys = np.where((own * other).sum(axis=0) < TOO_ALIKE * lengths, theirs, decoys)
    timeline = Timeline.of(replace(panel, exposure=decoys), max_lag)
    weights = DECOY_RETENTION ** np.arange(max_lag)
    stocks = np.column_stack([timeline.lagged(at) @ weights for at in range(decoys.shape[1])])
    if not is_count:
        # The effect of a control grows with the size of its group, as spend has already done.
        usual = panel.group_means(np.abs(np.nan_to_num(panel.target)))[panel.group]
        stocks /= (np.where(usual, usual, 1) if panel.size is None else panel.size)[:, None]
    return replace(
        panel,
        control_terms=(
            *panel.control_terms,
            *(Control(f"decoy of {own}") for own in panel.channels),
        ),
        controls=np.hstack([panel.controls, stocks]),
    )


def decoy_credit(model: FittedModel, panel: Panel, window: Mask, cores: int) -> Floats:
    """[channel, draw] What is lost without each decoy of a panel that has them."""
    kept = 1 - np.eye(len(panel.control_terms))[-len(panel.channels) :]
    whole, *without = (
        totals(model, replace(panel, controls=panel.controls * mask), window, cores=cores)[0, 0]
        for mask in (1, *kept)
    )
    return whole - np.array(without)  # type: ignore[no-any-return]


def planted(
    model: FittedModel, panel: Panel, window: Mask, sizes: Floats, is_count: bool, cores: int
) -> tuple[Panel, Floats]:
    """Adds about `sizes` [channel] within the window, in the shapes that the model gives those
    channels' effects. Also gives exactly what was added [channel]."""
    count, chosen = len(sizes), np.flatnonzero(sizes)
    scales, predictor = (
        np.vstack([np.ones(count), one_at_a_time(count, [0.0])[chosen]]),
        model.on(panel),
    )

    def shapes(block: Ints) -> Floats:
        whole, *without = predictor.expected(block, scales)
        # Draws of an effect near zero differ in sign, and would cancel.
        return np.reshape([np.abs(whole - own).mean(axis=1) for own in without], (-1, len(block)))

    added, worth = np.zeros((count, len(panel))), panel.value * window
    added[chosen] = np.hstack(
        [*in_blocks(predictor.block_rows, panel.rows_in(None), cores, shapes)]
    )
    added *= np.divide(sizes, added @ worth, out=np.zeros(count), where=added @ worth != 0)[:, None]
    if is_count:
        added = np.diff(np.round(np.cumsum(added, axis=1)), prepend=0)
    return replace(panel, target=panel.target + added.sum(axis=0)), added @ worth
