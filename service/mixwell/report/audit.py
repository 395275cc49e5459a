"""The findings and the report of an audit."""

from dataclasses import replace

from mixwell.ingest.findings import counted
from mixwell.report.charts.audits import over_variants
from mixwell.report.content import Listing, Report, Section
from mixwell.report.fit_results import fit_behind
from mixwell.report.opening import Opening, resting_on, worst
from mixwell.report.provenance import provenance, settings
from mixwell.report.tables import Cell, Table, estimated
from mixwell.report.vega import plain
from mixwell.report.voice import Voice
from mixwell.report.words import named, number, percent
from mixwell.schemas.audits import AuditedChannel, AuditSummary, Grade
from mixwell.schemas.results import FitSummary
lazy from mixwell.store.outputs import Outputs

_MEANINGS: dict[Grade, str] = {
    "measured": "No probe moved the figure much, so you can act on it.",
    "fragile": "The data speak, but do not settle the figure. Test before you move much.",
    "assumed": "The data say little, so the figure is mostly the model's assumption.",
}
_MOST_EXPLAINED = 3


def audit_opening(summary: AuditSummary, fit: FitSummary | None) -> Opening:
    voice, rows = Voice.of(fit, summary.target), _in_order(summary)
    found = [
        f"{grade.capitalize()}: {named(names, 7)}. {meaning}"
        for grade, meaning in _MEANINGS.items()
        if (names := [voice.label(row.channel) for row in rows if row.grade == grade])
    ]
    shaky = [row for row in rows if row.grade != "measured"]
    found += [
        f"{voice.name(row.channel)} is {row.grade}. {' '.join(row.reasons[:2])}"
        for row in sorted(shaky, key=lambda row: -abs(row.contribution.mean))[:_MOST_EXPLAINED]
    ]
    if forecasts := summary.forecasts:
        verb = "beat" if forecasts.rmse < forecasts.seasonal_naive_rmse else "did not beat"
        found.append(
            f"Forecasts of the last periods {verb} a seasonal-naive one, with an RMSE of "
            f"{number(forecasts.rmse)} against {number(forecasts.seasonal_naive_rmse)}. No grade "
            "rests on that: a model can forecast well and still credit the wrong channel."
        )
    first = resting_on(fit, summary, found, _grades(rows, voice), summary.interval)
    if not shaky:
        return first
    concern = f"The audit vouches for {len(rows) - len(shaky)} of {counted(len(rows), 'channel')}."
    verdict = worst(["review", first.verdict])
    return replace(first, verdict=verdict, concerns=[concern, *first.concerns])


def _in_order(summary: AuditSummary) -> list[AuditedChannel]:
    grades = list(_MEANINGS)
    return sorted(
        summary.channels, key=lambda row: (grades.index(row.grade), -row.contribution.mean)
    )


def _grades(rows: list[AuditedChannel], voice: Voice) -> Table:
    return Table.of(
        {
            "Channel": [
                Cell(voice.label(row.channel), "contribution" * (not row.roi)) for row in rows
            ],
            "Grade": [row.grade.capitalize() for row in rows],
            "ROI": [estimated(row.roi or row.contribution, voice.outcome_currency) for row in rows],
            "Over the variants": [
                f"{voice.result(row.lowest)} to {voice.result(row.highest)}" for row in rows
            ],
            "Its decoy": [voice.result(row.decoy) for row in rows],
            "Planted effect found": [percent(row.recovered) for row in rows],
        },
        labels=2,
    )


def audit_report(outputs: Outputs) -> Report:
    summary = AuditSummary.model_validate_json(outputs.document("summary"))
    fit = fit_behind(outputs, summary.request.fit_id)
    voice, first, rows = (
        Voice.of(fit, summary.target),
        audit_opening(summary, fit),
        _in_order(summary),
    )
    caption = (
        "Each interval is the fit's, widened by how far the variants moved the figure. "
        "A decoy is the channel's own exposure from another time or site, so it should get "
        "nothing. A planted effect was added to this very data, so all of it should be found."
    )
    reasons: dict[str, list[Cell | str]] = {
        "Channel": [Cell(voice.label(row.channel), row.grade) for row in rows],
        "Reasons": [plain(" ".join(row.reasons)) for row in rows],
    }
    variants = {
        "Variant": [plain(voice.relabelled(own.name)) for own in summary.variants],
        "Outcome": [
            plain(f"Skipped. {own.skipped}") if own.skipped else "Refitted."
            for own in summary.variants
        ],
    }
    refits = sum(not own.skipped for own in summary.variants)
    return Report(
        kind="Audit report",
        title=f"Which effects on `{summary.target}` hold up",
        facts=[counted(len(rows), "channel"), counted(refits, "refit")],
        opening=first,
        sections=[
            Section(
                "The grades",
                [
                    Listing("At a glance", caption, first.table),
                    over_variants(rows, outputs.table("variants"), voice, summary.interval),
                    Listing("Why", "", Table.of(reasons, labels=2)),
                ],
            ),
            Section(
                "For the analyst",
                [
                    Listing("The variants", "", Table.of(variants, labels=2)),
                    settings(summary.request),
                ],
            ),
        ],
        provenance=provenance(outputs.job, summary.provenance),
        names=[summary.target, *(voice.label(row.channel) for row in rows)],
    )
