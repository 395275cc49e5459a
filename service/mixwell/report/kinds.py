"""Which report each kind of job gets."""

from mixwell.kinds import KINDS, load
from mixwell.report.content import Report
from mixwell.store.errors import NotFoundError
from mixwell.store.outputs import Outputs

_REPORTS = {name: load(kind.report) for name, kind in KINDS.items() if kind.report}


def report_of(outputs: Outputs) -> Report:
    if outputs.job.kind not in _REPORTS:
        raise NotFoundError(f"A {outputs.job.kind} has no report or charts. Fit its dataset.")
    report: Report = _REPORTS[outputs.job.kind](outputs)
    return report
