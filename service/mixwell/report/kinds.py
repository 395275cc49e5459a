"""Which report each kind of job gets."""

from collections.abc import Callable

from mixwell.report.content import Report
from mixwell.report.decisions import allocation_report, comparison_report, scenario_report
from mixwell.report.fit import fit_report
from mixwell.schemas.jobs import Kind
from mixwell.store.errors import NotFoundError
from mixwell.store.outputs import Outputs

_REPORTS: dict[Kind, Callable[[Outputs], Report]] = {
    "fit": fit_report,
    "scenario": scenario_report,
    "allocation": allocation_report,
    "comparison": comparison_report,
}


def report_of(outputs: Outputs) -> Report:
    if outputs.job.kind not in _REPORTS:
        raise NotFoundError(f"A {outputs.job.kind} has no report or charts. Fit its dataset.")
    return _REPORTS[outputs.job.kind](outputs)
