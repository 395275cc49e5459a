"""Lift tests that this data cannot be held to."""

from collections.abc import Iterator

from mixwell.panel.panel import Panel
from mixwell.schemas.model import LiftTest
from mixwell.schemas.problems import InvalidInputError, Problem


def lift_test_problems(tests: list[LiftTest], panel: Panel) -> list[Problem]:
    return [
        Problem(code="invalid_setting", message=message, field=f"model.lift_tests.{index}")
        for index, test in enumerate(tests)
        for message in _faults(test, panel)
    ]


def _faults(test: LiftTest, panel: Panel) -> Iterator[str]:
    try:
        rows = panel.rows_in(test, test.groups)
    except InvalidInputError as error:
        yield str(error)
        return
    for name in test.channels:
        if name not in panel.channels:
            yield f"The lift test is of `{name}`, which is not a channel of this fit."
        elif not panel.exposure[rows, panel.channels.index(name)].any():
            yield f"The data has no `{name}` exposure within the lift test's dates and groups."
    if not panel.observed[rows].all():
        yield "The target is missing in some rows within the lift test's dates and groups."
