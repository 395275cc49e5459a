"""Panels without a model."""

from mixwell.ingest.findings import Findings
from mixwell.panel.assembly import draft_panel
from mixwell.panel.roles import Roles


def assemble(table, columns):
    """The panel, with zero history, and warnings. `InvalidInputError` has every problem."""
    findings = Findings()
    panel = draft_panel(Roles(table, findings, columns.time, columns.group), columns)
    findings.raise_errors()
    return panel, findings.warnings
