"""Breakdowns of a fit's result, without a server."""

from pathlib import Path

from mixwell.schemas.breakdowns import BreakdownRequest
from mixwell_workers.jobs.breakdown import run
from mixwell_workers.work import Workspace
from tests.decisions.memory import sources


def breakdown(fit, **fields):
    return run(BreakdownRequest(fit_id="fit", **fields), sources(fit=fit), Workspace(Path(), 2))
