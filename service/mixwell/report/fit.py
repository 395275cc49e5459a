"""The report of a fit."""

from collections.abc import Sequence

import numpy as np

from mixwell.ingest.findings import counted
from mixwell.report.brief import brief
from mixwell.report.charts import channels, curves, diagnostics, groups, series
from mixwell.report.content import Listing, Report, Section
from mixwell.report.findings import further_findings
from mixwell.report.fit_results import FitResults
from mixwell.report.opening import opening
from mixwell.report.provenance import provenance, settings
from mixwell.report.refresh import refresh_section
from mixwell.report.tables import (
    Cell,
    Table,
    category_table,
    channel_table,
    error_columns,
    estimated,
    parameter_table,
)
from mixwell.report.words import NOTHING, amount, chance, named, number
from mixwell.schemas.base import Estimate, settled
from mixwell.schemas.results import FitSummary
lazy from mixwell.store.outputs import Outputs

_MOST_GROUPS = 15


def fit_report(outputs: Outputs) -> Report:
    fit = FitResults.of(outputs)
    summary, health = fit.summary, fit.summary.health
    columns = summary.request.columns
    fitted, trials = outputs.table("fitted"), outputs.optional_table("trials")
    sections = [
        refresh_section(summary),
        Section(
            "What each channel did",
            [
                _channels(fit),
                _categories(fit),
                channels.contributions(fit),
                channels.roi(fit),
                channels.marginal_roi(fit),
                channels.shares(fit),
                channels.lift_tests(fit),
                series.decomposition(fit),
            ],
            notes=further_findings(summary) + _timing(fit),
        ),
        Section(
            "How the effects behave",
            [
                curves.response(fit),
                curves.frequency(fit),
                curves.carryover(fit),
                curves.shap_dependence(fit),
            ],
        ),
        Section(
            f"By `{columns.group}`",
            [
                _faltering(fit),
                groups.swimlane(fit),
                groups.ranking(fit),
                groups.group_contributions(fit),
            ],
        ),
        Section(
            "How well the model fits",
            [
                series.fitted(fit, fitted),
                series.holdout(fit),
                _errors(summary),
                diagnostics.residuals(fit, fitted),
                diagnostics.convergence(fit),
                diagnostics.search(trials),
                diagnostics.pareto(trials),
            ],
        ),
        Section("Health checks", [], health.checks, [own.message for own in summary.warnings]),
        Section(
            "For the analyst", [_parameters(fit), _interactions(fit), settings(summary.request)]
        ),
    ]
    return Report(
        kind="Mix model report",
        title=f"What drove {fit.target}",
        facts=_facts(fit),
        opening=opening(summary),
        sections=sections,
        provenance=provenance(outputs.job, summary.provenance),
        names=[
            *(*fit.panel.channels, *fit.voice.labels.values(), *summary.categories),
            *(*columns.controls, columns.target, columns.group or ""),
        ],
        brief=brief(fit),
    )


def _timing(fit: FitResults) -> list[str]:
    """Only where the size of an effect is clear can its shape be."""
    unsure = any(
        check.name in ("delay", "prior_only") and check.verdict != "pass"
        for check in fit.summary.health.checks
    )
    means = {curve.channel: np.array(curve.mean) for curve in fit.curves.carryover}
    alike: dict[str, list[str]] = {}
    for row in fit.channels[:3]:
        mean = means.get(row.channel)
        is_clear = row.contribution.lower > 0 and not row.is_assumed
        if is_clear and mean is not None and len(mean) > 1 and mean.sum() > 0:
            peak, most = int(mean.argmax()), int((mean.cumsum() >= 0.9 * mean.sum()).argmax())
            end = f"within {counted(most, fit.period)}" if most else f"in the same {fit.period}"
            peaks = f" (peaking after {peak})" if peak else ""
            alike.setdefault(end + peaks, []).append(fit.voice.label(row.channel))
    if unsure or fit.summary.health.causal_doubts or not alike:
        return []
    parts = ", and ".join(f"{when} for {named(names)}" for when, names in alike.items())
    return [f"By the best estimate, nine tenths of the effect arrives {parts}."]


def _facts(fit: FitResults) -> list[str]:
    request, panel = fit.summary.request, fit.panel
    family = {"bayes": "Bayesian model", "forest": "Forest model"}[request.model.family]
    if likelihood := getattr(request.model, "likelihood", None):
        link = ", log link" * (fit.is_multiplicative and not fit.is_count)
        family += f" ({likelihood.replace('_', ' ')}{link})"
    first, last = panel.time.min(), panel.time.max()
    unit = (
        "" if panel.has_dates else f"`{request.columns.time}` " if request.columns.time else "row "
    )
    facts = [
        fit.dataset_name,
        counted(len(panel), "row"),
        fit.is_grouped and f"{len(panel.group_names):,} groups (`{request.columns.group}`)",
        f"{unit}{first} to {last}",
        family + ", as published" * bool(request.model.preset),
    ]
    if window := request.window:
        start = first if window.start is None else window.start
        facts.append(f"Results cover {start} to {last if window.end is None else window.end}")
    return [fact for fact in facts if fact]


def _channels(fit: FitResults) -> Listing | None:
    if not fit.channels:
        return None
    caption = (
        f"Contributions are in units of {fit.voice.outcome}, and ROI is that per unit "
        "of spend (or per visit or click, for a channel that has no cost column). Under each "
        f"estimate is its {fit.level} interval. Evidence is how much of it comes from the data "
        "and not from the prior. Under that is how far this one fit can be trusted on it: an audit "
        "refits the model, to see whether the figure holds up."
    )
    return Listing("At a glance", caption, channel_table(fit.summary, fit.shares))


def _categories(fit: FitResults) -> Listing | None:
    if not fit.summary.categories:
        return None
    caption = "What would be lost without all the channels of a category at once."
    return Listing("By category", caption, category_table(fit.summary))


def _faltering(fit: FitResults) -> Listing | None:
    if (table := fit.faltering) is None:
        return None
    rows = table[:_MOST_GROUPS].to_dicts()
    rates = [Estimate(mean=r["rate"], lower=r["rate_lower"], upper=r["rate_upper"]) for r in rows]
    columns: dict[str, Sequence[str | Cell]] = {
        settled(fit.summary.request.columns.group): [row["group"] for row in rows],
        "Status": [row["status"] for row in rows],
        "So far": [amount(row["events"]) for row in rows],
        "The last": [str(row["last_event"] or NOTHING) for row in rows],
        "Usual rate": [number(row["usual_rate"]) for row in rows],
        "Rate now": [
            estimated(rate if row["status"] == "slipping" else None)
            for row, rate in zip(rows, rates, strict=True)
        ],
        "Chance it has stopped": [chance(row["probability_stopped"]) for row in rows],
    }
    caption = f"Rates are {fit.target} a {fit.period}, with no channel."
    caption += f" These {len(rows)} of {table.height:,} are the busiest." * (
        len(rows) < table.height
    )
    return Listing("Stopped and slipping", caption, Table.of(columns, labels=2))


def _errors(summary: FitSummary) -> Listing:
    metrics = summary.metrics
    samples = {"Held-out periods": "holdout_", "Rows it learned from": ""}
    samples = {name: start for name, start in samples.items() if f"{start}rmse" in metrics}
    rows = [
        {
            name.removeprefix(start): value
            for name, value in metrics.items()
            if name.startswith(start)
        }
        for start in samples.values()
    ]
    table = {"Measured on": list(samples), **error_columns(rows)}
    caption = "Errors on rows that a model learned from flatter it."
    if getattr(summary.request.model, "is_count", False):
        caption += " Small counts are mostly chance, so even the true model has a low R²."
    return Listing("Errors", caption, Table.of(table))


def _parameters(fit: FitResults) -> Listing | None:
    if not fit.summary.parameters:
        return None
    table = parameter_table(fit.summary)
    caption = (
        f"With {fit.level} intervals." + " Effects are on the log scale." * fit.is_multiplicative
    )
    return Listing("Parameters", caption, table, is_folded=len(table.rows) > 16)


def _interactions(fit: FitResults) -> Listing | None:
    if (pairs := fit.outputs.optional_table("interactions")) is None or pairs.is_empty():
        return None
    table = {
        "Feature": pairs["feature"].to_list(),
        "With": pairs["other"].to_list(),
        "Strength": [number(strength) for strength in pairs["strength"]],
    }
    caption = f"The mean absolute SHAP interaction of each pair, in units of {fit.target}."
    return Listing("Interactions", caption, Table.of(table, labels=2), is_folded=True)
