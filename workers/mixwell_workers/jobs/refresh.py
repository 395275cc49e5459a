"""What a fit gains when it repeats an earlier one."""

from dataclasses import replace

import polars as pl

from mixwell.panel.storage import PANEL_FILE, FittedData
from mixwell.planning.refresh import Succession
from mixwell.planning.sources import StoredFit
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.refresh import RefreshedChannel
from mixwell_workers.analysis.records import flat_table
from mixwell_workers.analysis.refresh import compare_with_earlier
from mixwell_workers.jobs.families import load_model
from mixwell_workers.work import Result, Workspace


def with_refresh(
    result: Result,
    request: FitRequest,
    table: pl.DataFrame,
    earlier: StoredFit,
    workspace: Workspace,
) -> Result:
    workspace.progress("comparing", 0.97)
    panel = FittedData.from_bytes(result.files[PANEL_FILE]).panel
    data = Succession.of(earlier, request, panel, table)
    old = load_model(earlier.request, earlier.outputs.file("model.npz"))
    new = load_model(request, result.files["model.npz"])
    refresh, tables = compare_with_earlier(old, new, data, request, workspace.cores)
    tables["refresh"] = flat_table(RefreshedChannel, refresh.channels)
    summary = result.summary.model_copy(update={"refresh": refresh})
    return replace(result, summary=summary, tables=result.tables | tables)
