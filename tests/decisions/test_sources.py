from dataclasses import fields, replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from mixwell.panel.storage import PANEL_FILE, FittedData
from mixwell.schemas.columns import Columns
from mixwell.schemas.problems import InvalidInputError
from tests.decisions.memory import sources
from tests.support.panels import assemble


def assert_same(one, other):
    for field in fields(one):
        first, second = getattr(one, field.name), getattr(other, field.name)
        assert type(first) is type(second), field.name
        np.testing.assert_array_equal(first, second, field.name, strict=True)


@pytest.mark.parametrize("roles", [{}, {"time": "day", "group": "shop", "size": "area"}])
def test_a_panel_comes_back_as_it_was_stored(roles):
    table = pl.DataFrame(
        {
            "day": [date(2024, 1, 1) + timedelta(day) for day in range(3)] * 2,
            "shop": ["Å\0"] * 3 + ["7"] * 3,
            "sales": [1.0, None, 3, 4, 5, 7],
            "tv": [3.0, 1, 4, 1, 5, 9],
            "area": [2.0] * 6,
            "sky": ["sun", "rain", "fog", "sun", "sun", "rain"],
        }
    )
    panel, _ = assemble(table, Columns(target="sales", channels=["tv"], controls=["sky"], **roles))
    back = FittedData.from_bytes(FittedData.of(panel, table).to_bytes())
    assert_same(back.panel, panel)
    assert back.levels == {"sky": ["fog", "rain", "sun"]}


def test_a_fit_needs_its_table_only_if_it_kept_no_panel(revenue_of):
    fit = revenue_of("forest")
    files = {name: own for name, own in fit.result.files.items() if name != PANEL_FILE}
    rebuilt = sources(fit=replace(fit.result, files=files), past=fit.past).fit("fit").panel
    assert_same(sources(fit=fit.result).fit("fit").panel, rebuilt)


def test_what_is_read_is_noted_once_and_must_be_of_the_right_kind(revenue_of):
    fit = revenue_of("forest")
    read = fit.sources(plan=fit.future)
    for _ in range(2):
        read.fit("fit")
        read.table("plan")
    assert (read.job_ids, read.dataset_ids) == (["fit"], ["past", "plan"])
    with pytest.raises(InvalidInputError, match="kind `allocation`, not `fit`"):
        read.result("fit", "allocation", "allocation_id")
