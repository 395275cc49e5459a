"""What a fit found, in plain words. The report and the command line both print these."""

from collections.abc import Callable

from mixwell.report.words import joined, named, span, with_span
from mixwell.schemas.base import Estimate, settled
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.results import ChannelResult, FitSummary


def outcome(request: FitRequest) -> str:
    """What contributions are measured in."""
    columns = request.columns
    return f"the value of `{columns.target}`" if columns.value else f"`{columns.target}`"


def fit_findings(summary: FitSummary) -> list[str]:
    request = summary.request
    if getattr(request.model, "prior_only", False):
        return ["This run ignored the data. Its figures are only what the priors imply."]
    if not summary.channels:
        return [f"This fit has no channels. It describes the baseline of {outcome(request)}."]
    by_size = sorted(summary.channels, key=lambda row: -row.contribution.mean)
    assumed = [row for row in by_size if row.is_assumed]
    judged = [row for row in by_size if not row.is_assumed]
    helped = [row for row in judged if row.contribution.lower > 0]
    harmed = [row for row in judged if row.contribution.upper < 0]
    unclear = [row for row in judged if row.contribution.lower <= 0 <= row.contribution.upper]
    found = [
        _largest(helped, by_size, request),
        _returns(helped, request),
        _next_unit(judged) if summary.health.verdict != "fail" else "",
        _harmful(harmed, request),
        _unclear(unclear),
        _assumed(assumed, request),
    ]
    return [finding for finding in found if finding]


def _largest(helped: list[ChannelResult], every: list[ChannelResult], request: FitRequest) -> str:
    if not helped:
        return f"No channel clearly raised {outcome(request)}."
    first = helped[0]
    figure = with_span(first.contribution, request.interval)
    if len(every) == 1 or first is not every[0]:
        lead = f"`{first.channel}` raised {outcome(request)} by {figure}."
    else:
        lead = f"`{first.channel}` added the most to {outcome(request)}: {figure}."
        lead += _rivals(first, every, lambda row: row.contribution, "may have added as much")
    if len(helped) == 1:
        return lead
    every_one = "Both" if len(every) == 2 else f"All {len(every)}"
    count = every_one if len(helped) == len(every) else f"In all, {len(helped)} of {len(every)}"
    return f"{lead} {count} channels clearly helped."


def _returns(helped: list[ChannelResult], request: FitRequest) -> str:
    paid = sorted((row for row in helped if row.roi), key=lambda row: -settled(row.roi).mean)
    if not paid:
        return ""
    costs = {channel.name: channel.spend for channel in request.columns.all_channels}
    best = paid[0]
    each = f"unit of `{costs[best.channel] or best.channel}`"
    if len(paid) == 1:
        return f"Each {each} added {with_span(best.roi)} to {outcome(request)}."
    return (
        f"Of those, `{best.channel}` had the best return: "
        f"{with_span(best.roi)} for each {each}."
        + _rivals(best, paid, lambda row: settled(row.roi), "may have done as well")
    )


def _next_unit(every: list[ChannelResult]) -> str:
    margins = {row.channel: row.marginal_roi for row in every if row.marginal_roi}
    sure = [name for name, margin in margins.items() if margin.lower > 0]
    if len(margins) < 2 or not sure:
        return ""
    best = max(sure, key=lambda name: margins[name].mean)
    worst = min(margins, key=lambda name: margins[name].mean)
    if best == worst:
        return ""
    is_clear = margins[best].lower > margins[worst].upper
    return (
        f"One more unit of spend would bring {with_span(margins[best])} in `{best}`, "
        f"against {with_span(margins[worst])} in `{worst}`. "
    ) + (
        "If their units cost the same, that is a clear case for moving some."
        if is_clear
        else "The intervals overlap, so test a move before you commit to it."
    )


def _harmful(harmed: list[ChannelResult], request: FitRequest) -> str:
    if not harmed:
        return ""
    return (
        f"{_listed(harmed)} went with a fall in {outcome(request)}. Check whether that is an "
        "effect, or effort being sent where results were already poor."
    )


def _unclear(unclear: list[ChannelResult]) -> str:
    if not unclear:
        return ""
    return (
        f"The data cannot tell the contribution of {_listed(unclear)} from zero. "
        "That is not proof of no effect."
    )


def _assumed(assumed: list[ChannelResult], request: FitRequest) -> str:
    """A prior that is mostly positive gives a clear interval whatever the data say."""
    if not assumed:
        return ""
    priors = {channel.name: channel.priors for channel in request.columns.all_channels}
    has_own = [(own := priors[row.channel]) and own.has_size for row in assumed]
    source = "the prior" if any(has_own) else "a channel's spend and the others' returns"
    return (
        f"The contribution of {_listed(assumed)} is more assumed than measured: the data say "
        f"little, so it mostly follows from {source}."
    )


def _listed(rows: list[ChannelResult]) -> str:
    if len(rows) > 3:
        return named([row.channel for row in rows])
    return joined([f"`{row.channel}` ({span(row.contribution)})" for row in rows])


def _rivals(
    leader: ChannelResult,
    rows: list[ChannelResult],
    figure: Callable[[ChannelResult], Estimate],
    doubt: str,
) -> str:
    least = figure(leader).lower
    rivals = [row.channel for row in rows if row is not leader and figure(row).upper >= least]
    return f" Within the uncertainty, {named(rivals, 3)} {doubt}." if rivals else ""
