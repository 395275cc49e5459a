import pytest

from mixwell_workers.analysis.audit.grading import graded
from tests.report.test_findings import fit


@pytest.mark.parametrize(("check", "grade"), [("delay", "measured"), ("baseline", "fragile")])
def test_an_implausible_baseline_is_a_fault_that_no_variant_can_clear(check, grade):
    summary = fit("review", check=check, tv=(500, 50))

    assert graded(summary.channels[0], summary, [], yardstick=500).grade == grade
