"""A batch, once its fits have ended: one table over all of them."""

from mixwell.ingest.findings import Findings, listed
from mixwell.planning.batches import fitted_splits, split_values, with_kept
from mixwell.schemas.batches import BatchRequest
from mixwell_workers.analysis.batch import collect
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, WorkError, Workspace


def run(request: BatchRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("collecting", 0.0)
    findings = Findings()
    split_values(request, inputs.table(request.fit.dataset_id), findings)
    jobs = with_kept(request, inputs.own_children(), inputs)
    fits = {
        own: inputs.fit(job.id).summary for own, job in jobs.items() if job.state == "succeeded"
    }
    if not fits:
        split, job = next(iter(jobs.items()))
        raise WorkError(f"No split has a result. The first is `{split}`: {job.why_no_result}")
    if gone := set(fitted_splits(request.refresh_of, request, inputs, "refresh_of")) - set(jobs):
        message = f"The batch before had {listed(sorted(gone))}, which this data lacks."
        findings.warn("missing_splits", message, request.split_by)
    return collect(request, jobs, fits, findings.warnings)
