"""The findings and the report of a breakdown."""

from collections.abc import Sequence

import polars as pl

from mixwell.report import vega
from mixwell.report.brief import tiles
from mixwell.report.charts import breakdowns
from mixwell.report.charts.waterfall import noticeable, part_name, waterfall_chart
from mixwell.report.content import Brief, Figure, Listing, Report, Section
from mixwell.report.findings import category_finding, total_finding
from mixwell.report.fit_results import fit_behind
from mixwell.report.opening import Opening, resting_on
from mixwell.report.provenance import only_groups, provenance, settings
from mixwell.report.tables import Cell, Table, estimated
from mixwell.report.voice import Voice
from mixwell.report.words import NOTHING, between, joined, level, percent
from mixwell.schemas.base import settled
from mixwell.schemas.breakdowns import Against, BreakdownSummary
from mixwell.schemas.results import FitSummary, PartResult
lazy from mixwell.store.outputs import Outputs

_MOST_STEPS = {"control": 3, "channel": 6}
_MOST_COLUMNS, _MOST_ROWS = 6, 24
_UNNAMED = {kind: f"the {kind}" for kind in ("level", "trend", "season")}
_UNNAMED |= {"holiday": "holidays", "unexplained": "what is unexplained"}


def breakdown_opening(summary: BreakdownSummary, fit: FitSummary | None) -> Opening:
    voice, against = Voice.of(fit, summary.target), summary.against
    found = _change(summary, against, voice) if against else []
    if summary.total and fit:
        found.append(total_finding(summary.total, fit, summary.request.interval))
    if not against and (others := _largest(summary.parts, voice, ("channel", "level"))):
        channels = " and the channels" * any(part.kind == "channel" for part in summary.parts)
        found.append(f"Beside the level{channels}, the most is due to {others}.")
    found.append(category_finding(summary.categories, voice))
    if by := summary.request.by:
        found.append(f"These figures are of the whole window. The report's charts go by {by}.")
    table = _part_table(against.due_to if against else summary.parts, voice)
    return resting_on(fit, summary, [finding for finding in found if finding], table)


def _change(summary: BreakdownSummary, against: Against, voice: Voice) -> list[str]:
    change = summary.actual - against.actual
    part = f" ({percent(abs(change) / against.actual)})" if against.actual > 0 else ""
    found = [
        f"From {between(summary.start, summary.end)}, {voice.outcome} came to "
        f"{voice.result(summary.actual)}. That is {voice.result(abs(change))}{part} "
        f"{'less' if change < 0 else 'more'} than from {between(against.start, against.end)}."
    ]
    if causes := _largest(against.due_to, voice):
        is_loose = max(against.due_to, key=lambda part: abs(part.mean)).holds(0)
        doubt = " Parts that move together are hard to tell apart, so go by the ranges." * is_loose
        found.append(f"The largest parts of the change are {causes}.{doubt}")
    if split := [(own.from_spend, own.from_return) for own in against.due_to if own.from_spend]:
        spend, rate = (sum(settled(own).mean for own in side) for side in zip(*split, strict=True))
        found.append(
            f"By the best estimates, the channels account for {voice.result(spend + rate)} of it: "
            f"{voice.result(spend)} from the change in {voice.effort}, and {voice.result(rate)} "
            f"from the change in what each {voice.unit} brought."
        )
    return found


def _largest(parts: Sequence[PartResult], voice: Voice, but: tuple[str, ...] = ()) -> str:
    by_size = [part for part in noticeable(parts) if part.kind not in but]
    return joined(
        [
            f"{_UNNAMED.get(own.kind) or f'`{part_name(own, voice)}`'} at {voice.estimate(own)}"
            for own in by_size[:3]
        ]
    )


def _part_table(parts: Sequence[PartResult], voice: Voice) -> Table:
    rows, currency = noticeable(parts), voice.outcome_currency
    kept, rest = rows[:_MOST_ROWS], [part.mean for part in rows[_MOST_ROWS:]]
    columns: dict[str, list[Cell | str]] = {
        "Part": [part_name(part, voice) for part in kept],
        "Kind": [part.kind for part in kept],
        "Adds": [estimated(part, currency) for part in kept],
    }
    for head, name in ((f"From {voice.effort}", "from_spend"), ("From return", "from_return")):
        columns[head] = [estimated(getattr(part, name, None), currency) for part in kept]
    last = [f"{len(rest)} smaller parts", "", voice.result(sum(rest)), NOTHING, NOTHING]
    for column, cell in zip(columns.values(), last if rest else [], strict=False):
        column.append(cell)
    return Table.of(columns, labels=2)


def breakdown_report(outputs: Outputs) -> Report:
    summary = BreakdownSummary.model_validate_json(outputs.document("summary"))
    request, against = summary.request, summary.against
    fit = fit_behind(outputs, request.fit_id)
    voice, sure = Voice.of(fit, summary.target), level(settled(request.interval))
    first, returns = breakdown_opening(summary, fit), outputs.optional_table("returns")
    ranges = f"Largest first, with {sure} intervals."
    sections = []
    if against:
        caption = "Each part's change, from the earlier periods to these. Channels are blue."
        spec = waterfall_chart(against.due_to, "Change", voice, _MOST_STEPS, vega.WIDTH)
        chart = Figure("due_to", "What the change is due to", caption, spec)
        sections.append(Section("The change", [chart, Listing("In figures", ranges, first.table)]))
    caption = (
        "The level is what ordinary periods would bring with no channel. A control counts from "
        "zero if that is its lowest value, and else from its mean or its usual category."
    )
    spec = waterfall_chart(summary.parts, "Actual", voice, _MOST_STEPS, vega.WIDTH)
    parts = [
        Figure("waterfall", "Where it came from", caption, spec),
        breakdowns.parts_over_time(outputs.table("parts"), voice),
        Listing("In figures", ranges, _part_table(summary.parts, voice), is_folded=bool(against)),
    ]
    sections.append(Section("The parts", parts))
    if returns is not None:
        over_time = breakdowns.roi_over_time(returns, voice, sure)
        by_group = breakdowns.roi_by_group(outputs.optional_table("group_returns"), voice, sure)
        sections.append(Section("Returns", [over_time, _returns(returns, voice, sure), by_group]))
    facts = [between(summary.start, summary.end), *only_groups(request.groups)]
    facts += [f"Against {between(against.start, against.end)}"] if against else []
    return Report(
        kind="Breakdown report",
        title=f"{'What changed' if against else 'What made up'} `{summary.target}`",
        facts=facts + [f"By {request.by}"] * bool(request.by),
        opening=first,
        sections=[*sections, Section("For the analyst", [settings(request)])],
        provenance=provenance(outputs.job, summary.provenance),
        names=[summary.target, *(part_name(part, voice) for part in summary.parts)],
        brief=Brief([] if against else tiles(summary.total, fit, sure)),
    )


def _returns(returns: pl.DataFrame, voice: Voice, sure: str) -> Listing | None:
    paid = breakdowns.widest_first(returns.drop_nulls("spend"))
    if paid.is_empty():
        return None
    periods = paid.partition_by("period", maintain_order=True)
    terms = periods[0].select("term", "kind").rows()
    columns: dict[str, Sequence[Cell | str]] = {
        "Channel": [breakdowns.term_name(term, kind, voice) for term, kind in terms]
    }
    for own in periods[-_MOST_COLUMNS:]:
        columns[str(own["period"][0])] = [
            estimated(
                None if row["roi"] is None else breakdowns.roi_of(row), voice.outcome_currency
            )
            for row in own.to_dicts()
        ]
    latest = f" These are the latest {_MOST_COLUMNS}." * (len(periods) > _MOST_COLUMNS)
    caption = f"What each {voice.unit} brought, with {sure} intervals.{latest}"
    return Listing("ROI", caption, Table.of(columns))
