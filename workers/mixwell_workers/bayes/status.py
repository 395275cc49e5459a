"""How each group of counts stands at the end of the data."""

import numpy as np
import polars as pl

from mixwell.ingest.findings import listed
from mixwell.panel.panel import Panel
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import judged
from mixwell_workers.analysis.estimates import ends
from mixwell_workers.bayes.model import BayesFitted
from mixwell_workers.features.levels import Levels

# A group is slipping if it is so probably below its usual level.
SLIPPING = 0.9


def group_status(
    model: BayesFitted, levels: Levels, seen: Panel, silences: pl.DataFrame, interval: float
) -> pl.DataFrame:
    """Rates are events in a period like the group's last, with no channel."""
    last = seen.last_row
    then = next(model.on(seen).expected(last, np.zeros((1, len(seen.channels)))))
    past = levels.past[np.cumsum(np.diff(levels.span, axis=0)[0] + 1) - 1, None]
    usual = then * np.exp(levels.present[0] - past)
    now = usual * np.exp(levels.present[1])
    lower, upper = ends(now, interval)
    table = pl.DataFrame(
        {
            "group": seen.group_names,
            "events": np.bincount(seen.group, seen.target).astype(np.int64),
            "last_event": silences["last_event"],
            "rate": now.mean(axis=1),
            "rate_lower": lower,
            "rate_upper": upper,
            "usual_rate": usual.mean(axis=1),
            "probability_below_usual": np.mean(now < usual, axis=1),
            "probability_stopped": silences["probability_stopped"],
        }
    )
    status = (
        pl.when(pl.Series(seen.period[last] < seen.period.max()))
        .then(pl.lit("closed"))
        .when(pl.col("probability_stopped") > 0.5)
        .then(pl.lit("stopped"))
        .when(pl.col("probability_below_usual") > SLIPPING)
        .then(pl.lit("slipping"))
        .otherwise(pl.lit("active"))
    )
    return table.with_columns(status=status)


def status_check(table: pl.DataFrame) -> Check:
    """It always passes: it is about the trial, and not about the fit."""
    ranked = table.sort("usual_rate", descending=True)
    named = {
        words: ranked.filter(status=status)["group"].to_list()
        for status, words in (("stopped", "Probably stopped"), ("slipping", "Slipping"))
    }
    sentences = [f"{words}: {listed(names, most=12)}." for words, names in named.items() if names]
    message = " ".join(sentences) or "No open group seems to have stopped or to be slipping."
    return judged("groups", sum(map(len, named.values())), message, [])
