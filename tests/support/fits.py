"""Fits of either family without a server."""

import tempfile
from pathlib import Path

from mixwell.schemas.fits import FitRequest
from mixwell_workers.jobs.fit import run_fit
from mixwell_workers.work import Workspace

QUICK = {"bayes": {"chains": 2, "draws": 500}, "forest": {"trials": 6}}
FAMILIES = tuple(QUICK)


def fit(table, columns, family="bayes", top=None, **model):
    model = {"family": family, **QUICK[family], **model}
    request = FitRequest(dataset_id="data", columns=columns, model=model, **(top or {}))
    with tempfile.TemporaryDirectory() as folder:
        return run_fit(table, request, None, Workspace(Path(folder), 2))


def channels(result):
    return {row.channel: row for row in result.summary.channels}


def checks(result):
    return {check.name: check for check in result.summary.health.checks}
