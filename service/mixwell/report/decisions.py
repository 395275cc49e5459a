"""The reports of scenarios and allocations."""

from mixwell.ingest.findings import counted
from mixwell.report.charts import allocations, plans
from mixwell.report.content import Figure, Listing, Report, Section
from mixwell.report.decision_tables import assumption_table, category_table, frontier_table
from mixwell.report.fit_results import fit_behind
from mixwell.report.opening import opening
from mixwell.report.provenance import only_groups, provenance, settings
from mixwell.report.voice import Voice
from mixwell.report.words import between, level
from mixwell.schemas.allocations import AllocationRequest, AllocationSummary
from mixwell.schemas.base import settled
from mixwell.schemas.scenarios import Answer, Question, ScenarioSummary
lazy from mixwell.store.outputs import Outputs

_TIMES, _MOST_FACTS = "\N{MULTIPLICATION SIGN}", 5


def scenario_report(outputs: Outputs) -> Report:
    summary = ScenarioSummary.model_validate_json(outputs.document("summary"))
    request, fit = summary.request, fit_behind(outputs, summary.request.fit_id)
    first, voice = opening(summary, fit), Voice.of(fit, summary.target)
    unit, future = voice.outcome, outputs.optional_table("future")
    periods, sure = outputs.table("periods"), level(settled(request.interval))
    is_ahead = request.dataset_id or future is not None
    spend = Listing("Spend", f"From {between(summary.start, summary.end)}.", first.table)
    parts = [
        plans.goal(outputs.optional_table("goal"), summary.goal, summary.target),
        plans.forecast(periods, unit, sure),
        plans.difference(periods, unit, sure),
        plans.by_group(outputs.optional_table("groups"), unit, sure),
        spend if summary.channels else None,
        plans.planned(future, fit, voice) if request.horizon else None,
        _assumptions(summary, voice),
    ]
    return Report(
        kind="Scenario report",
        title=f"{'The outlook' if is_ahead else 'A what-if'} for `{summary.target}`",
        facts=[between(summary.start, summary.end), *_changes(summary)],
        opening=first,
        sections=[Section("The scenario", parts), Section("For the analyst", [settings(request)])],
        provenance=provenance(outputs.job, summary.provenance),
        names=[summary.target, *(own.channel for own in summary.channels)],
    )


def _changes(summary: ScenarioSummary) -> list[str]:
    request = summary.request
    facts = [f"`{name}` {_TIMES} {scale:g}" for name, scale in request.scale.items()]
    facts = facts if len(facts) <= _MOST_FACTS else [f"{len(facts)} columns scaled"]
    facts += [f"{counted(len(request.changes), 'change')} by date or group"] * bool(request.changes)
    facts += ["From an allocation's plan"] * bool(request.allocation_id)
    return facts + _asked(request)


def _assumptions(summary: Answer, voice: Voice) -> Listing | None:
    caption = "The table `future` has every value, ready to edit and send back as a plan."
    table = assumption_table(summary, voice)
    return Listing("What is assumed", caption, table) if table.rows else None


def _asked(request: Question) -> list[str]:
    costs = [f"Cost of `{name}` {_TIMES} {scale:g}" for name, scale in request.cost_scale.items()]
    return costs[:_MOST_FACTS] + only_groups(request.groups)


def allocation_report(outputs: Outputs) -> Report:
    summary = AllocationSummary.model_validate_json(outputs.document("summary"))
    request, fit = summary.request, fit_behind(outputs, summary.request.fit_id)
    first, sure = opening(summary, fit), level(settled(request.interval))
    ranges = f"Ranges of marginal ROI are {sure} intervals." * (summary.aim != "visits")
    aims = {
        "budget": "The most from a budget",
        "target": "The least spend for a target",
        "marginal_roi": "Spend for as long as it pays",
        "target_roi": "The most at a target ROI",
        "visits": "Whole visits",
    }
    voice, plan = Voice.of(fit, summary.target), outputs.table("plan")
    frontier = outputs.optional_table("frontier")
    parts: list[Figure | Listing | None] = [
        allocations.split(summary, voice),
        Listing("Channel by channel", ranges, first.table),
        Listing("By category", "", category_table(summary, voice)) if summary.categories else None,
        allocations.calendar(plan, voice) if request.flighting else None,
        allocations.response(outputs.optional_table("response"), summary, voice),
        allocations.schedule(plan, summary, voice) if summary.aim == "visits" else None,
        allocations.group_split(outputs.optional_table("groups"), summary),
    ]
    if frontier is not None and frontier.height > 1:
        parts += [
            allocations.frontier(frontier, summary, voice, sure),
            Listing("Other budgets", "", frontier_table(frontier, voice), is_folded=True),
        ]
    parts.append(_assumptions(summary, voice))
    return Report(
        kind="Allocation report",
        title=f"The best plan for `{summary.target}`",
        facts=[
            aims[summary.aim],
            between(summary.start, summary.end),
            *_options(request),
            *_asked(request),
        ],
        opening=first,
        sections=[Section("The plan", parts), Section("For the analyst", [settings(request)])],
        provenance=provenance(outputs.job, summary.provenance),
        names=[summary.target, *(own.channel for own in summary.channels)],
    )


def _options(request: AllocationRequest) -> list[str]:
    caution = [f"Caution {request.caution:g}"] * bool(request.caution)
    frequency = ["At the best frequency"] * request.best_frequency
    return ["With flighting"] * bool(request.flighting) + frequency + caution
