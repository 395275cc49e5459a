"""Which report each kind of job gets."""

from dataclasses import replace

from mixwell.kinds import KINDS, load
from mixwell.report.content import Report
from mixwell.report.words import printable
lazy from mixwell.store.errors import NotFoundError
lazy from mixwell.store.outputs import Outputs

_REPORTS = {name: load(kind.report) for name, kind in KINDS.items() if kind.report}


def report_of(outputs: Outputs) -> Report:
    if outputs.job.kind not in _REPORTS:
        raise NotFoundError(f"A {outputs.job.kind} has no report or charts.")
    report: Report = _REPORTS[outputs.job.kind](outputs)
    name, labels = outputs.job.name, [f"{key}={value}" for key, value in outputs.job.labels.items()]
    facts = [*(f"`{own}`" for own in labels), *report.facts]
    kind = f"{report.kind}: {printable(name)}" if name else report.kind
    return replace(report, kind=kind, facts=facts, names=report.names + labels)
