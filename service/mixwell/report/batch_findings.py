"""What a batch found, in plain words."""

from collections import Counter

from mixwell.ingest.findings import counted
from mixwell.report.opening import Opening
from mixwell.report.tables import Table
from mixwell.report.words import amount, named, number
from mixwell.schemas.batches import BatchSummary, Split


def batch_opening(summary: BatchSummary, _: None = None) -> Opening:
    concerns = [own.message for own in summary.health.checks if own.verdict != "pass"]
    concerns += [f"`{own.split}`: {own.error}" for own in summary.fits if own.error][:3]
    concerns += [own.message for own in summary.warnings]
    return Opening(
        summary.health.verdict,
        "Every split was fitted, and passed its health checks.",
        concerns,
        _findings(summary) + _changes(summary.fits),
        _table(summary),
        summary.request.fit.interval,
    )


def _findings(summary: BatchSummary) -> list[str]:
    fits, currency = summary.fits, summary.request.fit.currency or ""
    usable = [own for own in fits if own.verdict in ("pass", "review")]
    found = []
    if len(usable) < len(fits):
        found.append(
            f"Only {len(usable):,} of {counted(len(fits), 'split')} count in these totals."
        )
    if totals := [(own.spend or 0, own.contribution) for own in usable if own.contribution]:
        spend, gain = sum(own for own, _ in totals), sum(own.mean for _, own in totals)
        clear = sum(own.lower > 0 for _, own in totals)
        found.append(
            f"By their best estimates, spend of {amount(spend, currency)} brought {number(gain)} "
            f"of {outcome(summary)}. The gain is clear in {counted(clear, 'split')}."
        )
    if len(rated := {own.split: own.roi for own in usable if own.roi}) > 1:
        best, *_, least = sorted(rated, key=lambda name: -rated[name].mean)
        doubt = ", though their intervals overlap" * (rated[best].lower <= rated[least].upper)
        found.append(
            f"ROI runs from {number(rated[least].mean)} for `{least}` to "
            f"{number(rated[best].mean)} for `{best}`{doubt}."
        )
    return found


def outcome(summary: BatchSummary) -> str:
    columns = summary.request.fit.columns
    return "the value of " * bool(columns.value) + f"`{columns.target}`"


def _changes(fits: list[Split]) -> list[str]:
    found = []
    if scored := [own for own in fits if own.forecast]:
        actual = sum(own.actual or 0 for own in scored)
        forecast = sum(own.forecast.mean for own in scored if own.forecast)
        missed = [own.split for own in scored if own.is_missed]
        outside = f", and outside it for {named(missed)}" * bool(missed)
        found.append(
            f"Since the last batch, the target came to {amount(actual)} against a forecast of "
            f"{number(forecast)}. It was within the interval for {len(scored) - len(missed):,} of "
            f"{counted(len(scored), 'split')}{outside}."
        )
    if restated := [own for own in fits if own.restated]:
        columns = Counter(name for own in restated for name in own.restated)
        found.append(
            f"The history of {named([name for name, _ in columns.most_common()])} has been "
            f"restated for {named([own.split for own in restated])}."
        )
    if moved := [own.split for own in fits if own.surprises]:
        found.append(f"A channel's estimate has left its earlier interval for {named(moved)}.")
    return found


def _table(summary: BatchSummary) -> Table:
    rows = sorted(summary.channels, key=lambda row: -row.contribution)
    fit = summary.request.fit
    return Table.of(
        {
            "Channel": [fit.columns.labels.get(row.channel, row.channel) for row in rows],
            "Splits": [f"{row.splits:,}" for row in rows],
            "Spend": [amount(row.spend, fit.currency or "") for row in rows],
            "Contribution": [number(row.contribution) for row in rows],
            "ROI": [number(row.roi) for row in rows],
            "Clearly helps in": [f"{row.clearly_positive:,}" for row in rows],
            "Mostly assumed in": [f"{row.assumed:,}" for row in rows],
        }
    )
