"""The first page of a fit's report, for someone who will read no other."""

from dataclasses import replace

from mixwell.ingest.findings import counted
from mixwell.report import advice
from mixwell.report.charts import channels
from mixwell.report.content import Brief, Tile
from mixwell.report.findings import headlines
from mixwell.report.fit_results import FitResults
from mixwell.report.opening import Opening, opening
from mixwell.report.voice import Voice
from mixwell.report.words import middle, named, percent, span
from mixwell.schemas.results import FitSummary, Total

_MOST_CONCERNS = 3


def _short_opening(fit: FitResults) -> Opening:
    """A failure is told in full, and a lesser concern by its first sentence."""
    checks, warnings = fit.summary.health.checks, fit.summary.warnings
    failures = [check.message for check in checks if check.verdict == "fail"]
    concerns = [
        fit.voice.relabelled(check.message.split(". ")[0].removesuffix(".") + ".")
        for check in checks
        if check.verdict == "review"
    ]
    shown = concerns[: max(_MOST_CONCERNS - len(failures), 0)]
    if rest := len(concerns) - len(shown) + len(warnings):
        more = counted(rest, "more point" if failures or shown else "note")
        shown.append(f"See {more} under Health checks, at the end.")
    return replace(opening(fit.summary), concerns=failures + shown, findings=headlines(fit.summary))


def brief(fit: FitResults) -> Brief:
    summary, voice = fit.summary, fit.voice
    if not summary.channels:
        return Brief([])
    rated: dict[str, list[str]] = {rating: [] for rating in advice.MEANINGS}
    for row in fit.channels:
        rated[advice.rating(row, summary)].append(voice.label(row.channel))
    return Brief(
        tiles=tiles(summary.total, summary, fit.level),
        figures=[own for own in (channels.waterfall(fit), channels.break_even(fit)) if own],
        trust={
            rating: f"{named(names, 7)}. {advice.MEANINGS[rating]}"
            for rating, names in rated.items()
            if names
        },
        actions=advice.advice(summary) + _follow_up(fit),
        opening=_short_opening(fit),
    )


def _follow_up(fit: FitResults) -> list[str]:
    if (table := fit.faltering) is None or fit.summary.health.verdict == "fail":
        return []
    names = named(table["group"].to_list(), 3)
    return [f"Ask what has changed at {names}, where {fit.target} fell below the usual rate."]


def tiles(total: Total | None, fit: FitSummary | None, level: str) -> list[Tile]:
    """None where a health check has failed or doubts the causes, as they would shout it down."""
    if not (total and fit) or fit.health.verdict == "fail" or fit.health.causal_doubts:
        return []
    voice = Voice.of(fit)
    currency, gained = voice.outcome_currency, total.contribution
    who = "Paid channels" if voice.effort == "spend" else "The channels"
    found = [Tile(f"{who} brought", middle(gained, currency), f"{level}: {span(gained, currency)}")]
    if share := total.share:
        ends = f"{percent(share.lower)} to {percent(share.upper)} of {voice.result(total.target)}"
        found.append(Tile("Share of the total", percent(share.mean), ends))
    if not voice.has_one_unit:
        return found
    effort = f"{voice.thing}s" if voice.thing else voice.effort
    found.append(Tile(effort.capitalize(), voice.cost(total.spend), "in all"))
    if (cost := total.cost_per_outcome) and voice.tells_cost:
        found.append(Tile("Cost per outcome", voice.each(cost), voice.cost_span(cost)))
    elif roi := total.roi:
        found.append(Tile(f"Return per {voice.unit}", middle(roi, currency), span(roi, currency)))
    return found
