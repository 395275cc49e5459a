"""An audit, once its variants have ended."""

from mixwell.planning.audits import prepare_audit
from mixwell.schemas.audits import AuditRequest, Variant, VariantSummary
from mixwell_workers.analysis.audit.collection import collect
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, WorkError, Workspace


def run(request: AuditRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("grading", 0.0)
    audit = prepare_audit(request, inputs)
    done, forecasts, failed = [], [], []
    for child, job in zip(audit.children, inputs.own_children(), strict=True):
        if job.state != "succeeded":
            failed.append(
                Variant(name=child.name, probe=child.request.probe, skipped=job.why_no_result)
            )
            continue
        result = inputs.result(job.id, "variant", "fit_id")
        done.append((child.name, VariantSummary.model_validate_json(result.document("summary"))))
        forecasts += [result.table("forecasts")] if child.request.test else []
    if len(failed) >= len(done):
        raise WorkError(
            f"Too few variants have a result to grade by. The first: {failed[0].skipped}"
        )
    return collect(audit, done, forecasts, failed)
