"""The reports of scenarios and allocations."""

from contextlib import suppress

from mixwell.ingest.findings import counted
from mixwell.report.charts import plans
from mixwell.report.content import Figure, Listing, Report, Section
from mixwell.report.opening import opening, unit_of
from mixwell.report.provenance import provenance, settings
from mixwell.report.words import between, level
from mixwell.schemas.allocations import AllocationSummary
from mixwell.schemas.base import settled
from mixwell.schemas.results import FitSummary
from mixwell.schemas.scenarios import ScenarioSummary
from mixwell.store import outputs as stored
from mixwell.store.errors import NotFoundError
from mixwell.store.outputs import Outputs


def scenario_report(outputs: Outputs) -> Report:
    summary = ScenarioSummary.model_validate_json(outputs.document("summary"))
    request, fit = summary.request, _fit(outputs, summary.request.fit_id)
    first, unit = opening(summary, fit), unit_of(summary, fit)
    periods, sure = outputs.table("periods"), level(settled(request.interval))
    spend = Listing("Spend", f"From {between(summary.start, summary.end)}.", first.table)
    parts = [
        plans.goal(outputs.optional_table("goal"), summary.goal, summary.target),
        plans.forecast(periods, unit, sure),
        plans.difference(periods, unit, sure),
        plans.by_group(outputs.optional_table("groups"), unit, sure),
        spend if summary.channels else None,
    ]
    return Report(
        kind="Scenario report",
        title=f"{'The outlook for' if request.dataset_id else 'A what-if for'} `{summary.target}`",
        facts=[between(summary.start, summary.end), *_changes(summary)],
        opening=first,
        sections=[Section("The scenario", parts), Section("For the analyst", [settings(request)])],
        provenance=provenance(outputs.job, summary.provenance),
        names=[summary.target, *(own.channel for own in summary.channels)],
    )


def _changes(summary: ScenarioSummary) -> list[str]:
    request = summary.request
    facts = [f"`{name}` \N{MULTIPLICATION SIGN} {scale:g}" for name, scale in request.scale.items()]
    facts = facts if len(facts) < 6 else [f"{len(facts)} channels scaled"]
    facts += [f"{counted(len(request.changes), 'change')} by date or group"] * bool(request.changes)
    facts += ["From an allocation's plan"] * bool(request.allocation_id)
    return facts + _groups(request.groups)


def _groups(groups: list[str] | None) -> list[str]:
    return [f"Only {counted(len(groups), 'group')}"] if groups else []


def allocation_report(outputs: Outputs) -> Report:
    summary = AllocationSummary.model_validate_json(outputs.document("summary"))
    request, fit = summary.request, _fit(outputs, summary.request.fit_id)
    first, sure = opening(summary, fit), level(settled(request.interval))
    ranges = f"Ranges of marginal ROI are {sure} intervals." * (summary.aim != "visits")
    aims = {
        "budget": "The most from a budget",
        "target": "The least spend for a target",
        "marginal_roi": "Spend for as long as it pays",
        "visits": "Whole visits",
    }
    parts: list[Figure | Listing | None] = [
        plans.split(summary),
        Listing("Channel by channel", ranges, first.table),
        plans.response(outputs.optional_table("response"), summary, unit_of(summary, fit)),
        plans.schedule(outputs.table("plan"), summary) if summary.aim == "visits" else None,
        plans.group_split(outputs.optional_table("groups"), summary),
    ]
    return Report(
        kind="Allocation report",
        title=f"The best plan for `{summary.target}`",
        facts=[aims[summary.aim], between(summary.start, summary.end), *_groups(request.groups)],
        opening=first,
        sections=[Section("The plan", parts), Section("For the analyst", [settings(request)])],
        provenance=provenance(outputs.job, summary.provenance),
        names=[summary.target, *(own.channel for own in summary.channels)],
    )


def _fit(outputs: Outputs, fit_id: str) -> FitSummary | None:
    with suppress(NotFoundError):
        fit = stored.of(outputs.store, outputs.job.owner, fit_id)
        return FitSummary.model_validate_json(fit.document("summary"))
    return None
