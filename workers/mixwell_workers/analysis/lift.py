"""What a fitted model says that each lift test should have found."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Panel
from mixwell.schemas.bayes import LiftTest
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.estimates import band
from mixwell_workers.analysis.model import FittedModel


def modelled_lift(model: FittedModel, panel: Panel, test: LiftTest) -> Floats:
    """[draw] What would be lost within the test's rows, had its channel been dark in them."""
    rows = panel.rows_in(test, test.groups)
    dark = np.outer(rows, np.array(panel.channels) == test.channel)
    without = replace(panel, exposure=panel.exposure * ~dark)
    return (totals(model, panel, rows) - totals(model, without, rows))[0, 0]  # type: ignore[no-any-return]


def lift_table(
    model: FittedModel, panel: Panel, tests: list[LiftTest], interval: float
) -> pl.DataFrame:
    times = [panel.time[panel.rows_in(test, test.groups)] for test in tests]
    lift, error = np.array([(test.lift, test.standard_error) for test in tests]).T
    reach = error * NormalDist().inv_cdf((1 + interval) / 2)
    return pl.DataFrame(
        {
            "channel": [test.channel for test in tests],
            "start": np.array([own.min() for own in times]),
            "end": np.array([own.max() for own in times]),
            "lift": lift,
            "lift_lower": lift - reach,
            "lift_upper": lift + reach,
            **band(np.array([modelled_lift(model, panel, test) for test in tests]), interval),
        }
    )
