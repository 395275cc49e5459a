"""What a fitted model says that each lift test should have found."""

from statistics import NormalDist

import numpy as np
import polars as pl

from mixwell.ingest.findings import figure, listed
from mixwell.panel.panel import Floats, Panel
from mixwell.schemas.model import LiftTest
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import judged
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.estimates import band
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.features.lifts import other_arm

# A lift test that is this many sds from what the data say conflicts with them.
CONFLICT = 2.5


def modelled_lift(model: FittedModel, panel: Panel, test: LiftTest) -> Floats:
    """[draw] What the higher of the test's two spends adds over the lower, within its rows."""
    rows = panel.rows_in(test, test.groups)
    as_run, other = (totals(model, arm, rows)[0, 0] for arm in (panel, other_arm(panel, test)))
    return test.sign * (as_run - other)  # type: ignore[no-any-return]


def lift_checks(tests: list[LiftTest], surprises: Floats) -> list[Check]:
    """Whether each test agrees with the data, given how many sds it lies above what they say."""
    if not tests:
        return []
    odd = [(test, z) for test, z in zip(tests, surprises, strict=True) if abs(z) > CONFLICT]
    concerns = [
        f"The lift test of {listed(test.channels)} found {figure(test.lift)}, which is "
        f"{abs(z):.1f} standard errors {'more' if z > 0 else 'less'} than the data suggest."
        for test, z in odd
    ]
    advice = (
        "The estimate is a compromise between them. Check the test's dates, groups and units. If "
        "they are right, look for a missing control."
    )
    check = judged(
        "lift_tests",
        float(np.abs(surprises).max()),
        "The lift tests agree with the data.",
        concerns and [*concerns, advice],
        [name for test, _ in odd for name in test.channels],
    )
    return [check]


def lift_table(
    model: FittedModel, panel: Panel, tests: list[LiftTest], interval: float
) -> pl.DataFrame:
    times = [panel.time[panel.rows_in(test, test.groups)] for test in tests]
    lift, error = np.array([(test.lift, test.standard_error) for test in tests]).T
    reach = error * NormalDist().inv_cdf((1 + interval) / 2)
    return pl.DataFrame(
        {
            "channel": [" + ".join(test.channels) for test in tests],
            "start": np.array([own.min() for own in times]),
            "end": np.array([own.max() for own in times]),
            "scale": [test.scale for test in tests],
            "lift": lift,
            "lift_lower": lift - reach,
            "lift_upper": lift + reach,
            **band(np.array([modelled_lift(model, panel, test) for test in tests]), interval),
        }
    )
