"""Reading channels that are bought as reach and frequency."""

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from mixwell.models.preparation import prepare
from mixwell.panel.conventions import with_conventions
from mixwell.panel.reach import at_frequency
from mixwell.panel.storage import FittedData
from mixwell.schemas.fits import FitRequest

VIDEO = {"name": "tv_reach", "spend": "tv_cost", "frequency": "tv_freq"}
REACH = [10, 0, 30, 20, 20, 0, 10, 30, 10, 20]
FREQUENCY = [2, None, 4, 1, 3, 0, 5, 2, 3, 4]


def table(frequency=FREQUENCY):
    return pl.DataFrame(
        {
            "y": [5.5, 3, 8, 6, 7, 2, 5, 9, 4, 8],
            "radio": [1, 4, 2, 5, 3, 1, 2, 6, 4, 3],
            "tv_reach": REACH,
            "tv_cost": [2, 0, 12, 2, 6, 0, 5, 6, 3, 8],
            "tv_freq": pl.Series(frequency, strict=False),
        }
    )


def request(channels=("radio", VIDEO), **roles):
    columns = {"target": "y", "channels": list(channels), **roles}
    return FitRequest(dataset_id="d", columns=columns, model={"family": "bayes"})


def test_a_row_with_no_reach_takes_the_usual_frequency_and_the_panel_keeps_it():
    panel = prepare(table(), request()).panel
    usual = 440 / 150
    assert panel.ad_frequency.tolist() == [[0, own or usual] for own in FREQUENCY]
    assert panel.take(panel.period >= 8).ad_frequency[:, 1].tolist() == [3, 4]
    stored = FittedData.from_bytes(FittedData.of(panel, table()).to_bytes()).panel
    assert np.array_equal(stored.ad_frequency, panel.ad_frequency)
    assert prepare(table(), request(["radio"])).panel.ad_frequency is None


def test_another_frequency_keeps_the_impressions_and_the_spend():
    panel = prepare(table(), request()).panel
    changed = at_frequency(panel, panel.period < 4, {"tv_reach": 2.0}, max_lag=3)
    assert changed.exposure[:, 1].tolist() == [10, 0, 60, 10, *REACH[4:]]
    assert changed.impressions == pytest.approx(panel.impressions)
    assert np.array_equal(changed.spend, panel.spend)


@pytest.mark.parametrize(
    ("row", "cell", "code", "words"),
    [
        (3, None, "missing_value", "`tv_reach` reached people there"),
        (3, 0.4, "frequency_below_one", "is below 1 in row 3: 0.4"),
        (2, -1, "frequency_below_one", "is below 1 in row 2: -1"),
        (3, "often", "not_a_number", "often"),
    ],
)
def test_a_frequency_that_cannot_be_is_refused_with_its_row(refusal, row, cell, code, words):
    cells = [own and float(own) for own in FREQUENCY]
    cells[row - 1] = cell
    problem = refusal(prepare, table(cells), request())[code]
    assert (problem.column, problem.row) == ("tv_freq", row) and words in problem.message


def test_a_frequency_needs_a_column_of_its_own_and_a_cost(refusal):
    assert "unknown_column" in refusal(prepare, table().drop("tv_freq"), request())
    assert "column_used_twice" in refusal(prepare, table(), request(controls=["tv_freq"]))
    with pytest.raises(ValidationError, match="Name the column of its cost"):
        request([VIDEO | {"spend": None}])


@pytest.mark.parametrize(
    ("frequency", "code"), [([3] * 10, "constant_frequency"), (range(900, 910), "high_frequency")]
)
def test_an_unlikely_frequency_gets_a_warning(frequency, code):
    assert code in [own.code for own in prepare(table(frequency), request()).warnings]


def test_a_wildcard_names_the_frequency_too():
    pattern = {"name": "*_reach", "spend": "*_cost", "frequency": "*_freq"}
    columns = with_conventions(table(), request([pattern], controls=["*"])).columns
    assert (columns.channels[0].model_dump(exclude_none=True), columns.controls) == (
        VIDEO,
        ["radio"],
    )
