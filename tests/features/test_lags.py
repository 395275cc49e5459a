import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from mixwell.models.kernels import KERNELS
from mixwell.schemas.columns import Columns
from mixwell_workers.features.lags import Timeline
from tests.bayes.plain import before
from tests.support.panels import assemble


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sets(st.integers(0, 25), min_size=1), max_size=3), st.integers(1, 8))
def test_lags_follow_time_through_gaps_and_never_cross_groups(groups, max_lag):
    rows = [(f"g{group}", t) for group, times in enumerate([range(8), *groups]) for t in times]
    random = np.random.default_rng(0)
    table = pl.DataFrame(rows, ["site", "week"], orient="row").with_columns(
        visits=random.random(len(rows)), screens=random.random(len(rows))
    )
    columns = Columns(target="screens", time="week", group="site", channels=["visits"])
    panel = assemble(table, columns)[0].with_steady_history(max_lag)
    given = panel, panel.exposure[:, 0], panel.history[:, 0]
    expected = [[before(*given, row, lag) for lag in range(max_lag)] for row in range(len(panel))]
    assert Timeline.of(panel, max_lag).lagged(0).tolist() == expected


def test_the_kernels_have_their_known_weights():
    half = np.array([0.5])
    assert KERNELS["geometric"].weights(half, half, 4)[:, 0].tolist() == [1, 0.5, 0.25, 0.125]
    assert KERNELS["delayed"].weights(half, np.array([1.0]), 4)[:, 0].tolist() == [
        0.5,
        1,
        0.5,
        0.0625,
    ]
