"""What a fit found, in plain words. The report and the command line both print these."""

from collections.abc import Callable

from mixwell.report.advice import advice
from mixwell.report.voice import Voice
from mixwell.report.words import joined, named, number, percent, span
from mixwell.schemas.base import Estimate, settled
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.results import ChannelResult, FitSummary, Total


def fit_findings(summary: FitSummary) -> list[str]:
    found = headlines(summary)
    return found if _is_prior(summary) else found + further_findings(summary) + advice(summary)


def headlines(summary: FitSummary) -> list[str]:
    """Those that a report's first page has room for."""
    voice, interval = Voice.of(summary), summary.request.interval
    if _is_prior(summary):
        return ["This run ignored the data. Its figures are only what the priors imply."]
    groups = [
        f"How each `{summary.request.columns.group}` stands now. {check.message}"
        for check in summary.health.checks
        if check.name == "groups"
    ]
    if not summary.channels:
        return [f"This fit has no channels. It describes the baseline of {voice.outcome}.", *groups]
    by_size, total = _by_size(summary), summary.total
    lead = total_finding(total, summary, interval) if total else ""
    is_alone = total is not None and len(by_size) == 1
    largest = "" if is_alone else _largest(by_size, summary, voice)
    short = _break_even([row for row in by_size if not summary.doubts(row.channel)], voice)
    return [found for found in (lead, largest, short, *groups) if found]


def further_findings(summary: FitSummary) -> list[str]:
    if _is_prior(summary):
        return []
    voice, by_size = Voice.of(summary), _by_size(summary)
    judged = [row for row in by_size if not row.is_assumed]
    found = [
        _returns(_helped(summary), summary.request, voice),
        category_finding(summary.categories, voice),
        *(_frequency(row, voice) for row in by_size if not summary.doubts(row.channel)),
        _harmful([row for row in judged if row.contribution.upper < 0], voice),
        _unclear([row for row in judged if row.contribution.holds(0)], voice),
        _assumed([row for row in by_size if row.is_assumed], summary.request, voice),
    ]
    return [finding for finding in found if finding]


def total_finding(total: Total, fit: FitSummary, interval: float | None) -> str:
    voice, paid = Voice.of(fit), [row for row in fit.channels if row.spend is not None]
    who = "All paid channels together" if voice.effort == "spend" else "All channels together"
    who = voice.name(paid[0].channel) if len(paid) == 1 else who
    figure = voice.estimate(total.contribution, interval)
    if total.contribution.holds(0):
        return (
            f"{who} cannot be shown to have moved {voice.outcome}. The best estimate is {figure}."
        )
    share = f", or {percent(abs(total.share.mean))} of the total" if total.share else ""
    if doubted := [voice.label(row.channel) for row in paid if fit.doubts(row.channel)]:
        return (
            f"{who} went with a difference in {voice.outcome} of {figure}{share}. That may not be "
            f"cause and effect, since {named(doubted, 3)} may follow the results."
        )
    verb = "raised" if total.contribution.mean > 0 else "changed"
    text = f"{who} {verb} {voice.outcome} by {figure}{share}."
    if total.roi and voice.has_one_unit:
        text += f" {'It' if len(paid) == 1 else 'They'} brought {voice.returned(total.roi)}"
        is_short = voice.break_even is not None and total.roi.upper < voice.break_even
        text += ", which is below break-even." if is_short else "."
    if all(row.is_assumed for row in paid):
        text += " It leans on the model's assumptions, since no channel is well measured alone."
    return text


def category_finding(categories: dict[str, Total], voice: Voice) -> str:
    rois = {name: own.roi for name, own in categories.items() if own.roi}
    best_first = sorted(rois, key=lambda name: -rois[name].mean)
    if not 1 < len(rois) <= 5:
        return ""
    each = joined([f"{voice.estimate(rois[name])} in `{name}`" for name in best_first])
    return f"By category, the return on each {voice.unit} was {each}."


def _is_prior(summary: FitSummary) -> bool:
    return getattr(summary.request.model, "prior_only", False)


def _by_size(summary: FitSummary) -> list[ChannelResult]:
    return sorted(summary.channels, key=lambda row: -row.contribution.mean)


def _helped(summary: FitSummary) -> list[ChannelResult]:
    clear = [row for row in _by_size(summary) if row.contribution.lower > 0 and not row.is_assumed]
    return [row for row in clear if not summary.doubts(row.channel)]


def _largest(every: list[ChannelResult], summary: FitSummary, voice: Voice) -> str:
    helped, total = _helped(summary), summary.total
    if not helped:
        if summary.health.causal_doubts:
            return f"No channel can be shown to have caused a rise in {voice.outcome}."
        if total and total.contribution.lower > 0:
            return "The data cannot say which of the channels that came from."
        return f"No channel clearly raised {voice.outcome}."
    first, name = helped[0], voice.name(helped[0].channel)
    figure = voice.estimate(first.contribution, None if total else summary.request.interval)
    if len(every) == 1 or first is not every[0]:
        lead = f"{name} raised {voice.outcome} by {figure}."
    else:
        lead = f"{name} added the most to {voice.outcome}: {figure}."
        lead += _rivals(first, every, lambda row: row.contribution, "may have added as much", voice)
    if len(helped) == 1:
        return lead
    every_one = "Both" if len(every) == 2 else f"All {len(every)}"
    count = every_one if len(helped) == len(every) else f"In all, {len(helped)} of {len(every)}"
    return f"{lead} {count} channels clearly helped."


def _break_even(every: list[ChannelResult], voice: Voice) -> str:
    rois = {voice.label(row.channel): row.roi for row in every if row.roi}
    if (needed := voice.break_even) is None or not rois:
        return ""
    short = [name for name, roi in rois.items() if roi.upper < needed]
    likely = [name for name, roi in rois.items() if roi.mean < needed <= roi.upper]
    assumed = {voice.label(row.channel) for row in every if row.is_assumed}
    if likely and not short and assumed.issuperset(likely):
        return ""
    likely = [name for name in likely if name not in assumed]
    if not (short or likely):
        unsure = sum(roi.lower <= needed for roi in rois.values())
        doubt = f" For {unsure} of {len(rois)}, the interval reaches under it." * bool(unsure)
        return f"By the best estimates, no channel is below break-even{voice.caveat}.{doubt}"

    def listed(names: list[str]) -> str:
        each = [f"`{name}` ({voice.result(rois[name].mean)})" for name in names]
        return named(names, 3) if len(names) > 3 else joined(each)

    line = f"below break-even, which is {voice.result(needed)} for each {voice.unit}{voice.caveat}"
    if not short:
        return f"The return of {listed(likely)} is probably {line}."
    also = f" That of {listed(likely)} probably is too." * bool(likely)
    return f"The return of {listed(short)} is {line}.{also}"


def _returns(helped: list[ChannelResult], request: FitRequest, voice: Voice) -> str:
    paid = sorted((row for row in helped if row.roi), key=lambda row: -settled(row.roi).mean)
    if not paid or len(request.columns.channels) == 1:
        return ""
    best, name = paid[0], voice.name(paid[0].channel)
    told = f"{name} brought {voice.returned(settled(best.roi))}"
    if len(paid) == 1:
        return f"{told}."
    rivals = _rivals(best, paid, lambda row: settled(row.roi), "may have done as well", voice)
    return f"{told}, the best return of the channels that clearly helped.{rivals}"


def _frequency(row: ChannelResult, voice: Voice) -> str:
    if not (gain := row.gain_at_best_frequency) or row.contribution.mean <= 0:
        return ""
    name, now, best = voice.name(row.channel), number(row.frequency), number(row.best_frequency)
    if gain.lower <= 0 or row.is_assumed or now == best:
        return f"The data make no clear case for moving {name} from its frequency of {now}."
    return (
        f"{name} ran at a frequency of {now}. At a steady {best}, the same impressions would have "
        f"added {voice.estimate(gain)} more to {voice.outcome}."
    )


def _harmful(harmed: list[ChannelResult], voice: Voice) -> str:
    if not harmed:
        return ""
    return (
        f"{_listed(harmed, voice)} went with a fall in {voice.outcome}. Check whether that is an "
        "effect, or effort being sent where results were already poor."
    )


def _unclear(unclear: list[ChannelResult], voice: Voice) -> str:
    if not unclear:
        return ""
    return (
        f"The data cannot tell the contribution of {_listed(unclear, voice)} from zero. "
        "That is not proof of no effect."
    )


def _assumed(assumed: list[ChannelResult], request: FitRequest, voice: Voice) -> str:
    """A prior that is mostly positive gives a clear interval whatever the data say."""
    if not assumed:
        return ""
    priors = {channel.name: channel.priors for channel in request.columns.all_channels}
    has_own = [(own := priors[row.channel]) and own.has_size for row in assumed]
    source = "the prior" if any(has_own) else "a channel's spend and the others' returns"
    return (
        f"The contribution of {_listed(assumed, voice)} is more assumed than measured: the data "
        f"say little, so it mostly follows from {source}."
    )


def _listed(rows: list[ChannelResult], voice: Voice) -> str:
    if len(rows) > 3:
        return named([voice.label(row.channel) for row in rows])
    currency = voice.outcome_currency
    return joined(
        [f"{voice.name(own.channel)} ({span(own.contribution, currency)})" for own in rows]
    )


def _rivals(
    leader: ChannelResult,
    rows: list[ChannelResult],
    figure: Callable[[ChannelResult], Estimate],
    doubt: str,
    voice: Voice,
) -> str:
    least = figure(leader).lower
    rivals = [voice.label(r.channel) for r in rows if r is not leader and figure(r).upper >= least]
    return f" Within the uncertainty, {named(rivals, 3)} {doubt}." if rivals else ""
