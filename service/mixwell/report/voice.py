"""How a fit's results are spoken of: in the user's labels and currency, as money or as events."""

import re
from collections import Counter
from dataclasses import dataclass, field

from mixwell.report.words import amount, number, with_span
from mixwell.schemas.base import Estimate
from mixwell.schemas.results import Cost, FitSummary

_MONEY = re.compile(
    "revenue|sales|profit|margin|turnover|income|gmv|umsatz|ventas|ventes|omzet", re.IGNORECASE
)
_THINGS = re.compile(
    r"(?<![a-z])(units?|count|qty|quantity|volume|orders?|conversions?|leads?|sign.?ups?|installs?"
    r"|visits?|calls?|imp|impressions?|clicks?|views?|[gt]rps?)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Voice:
    outcome: str
    """What contributions are measured in."""
    labels: dict[str, str] = field(default_factory=dict)
    """Of each channel. No two are alike."""
    currency: str = ""
    """Of spend."""
    in_money: bool = False
    """Whether the outcome is in the same money as spend."""
    break_even: float | None = None
    """The ROI at which a channel pays for itself, if that is known."""
    caveat: str = ""
    """What follows a mention of a break-even that the user did not state."""
    effort: str = "spend"
    """Or `activity`, for visits and the like."""
    thing: str = ""
    """What every channel's name says that it counts, such as `visit`."""
    counts_things: bool = False
    """Whether the outcome seems to be a number of things, such as orders."""
    has_one_unit: bool = True
    """Whether the channels' spends can be added up."""

    @classmethod
    def of(cls, fit: FitSummary | None, target: str = "") -> Voice:
        """`target` is all that is known once a fit has been deleted."""
        if fit is None:
            return cls(f"`{target}` (or its value)")
        request, columns = fit.request, fit.request.columns
        has_one_unit = all(check.name != "units" for check in fit.health.checks)
        uses, in_money = Counter(columns.labels.values()), has_one_unit and _is_money(fit)
        has_cost = request.currency or any(channel.spend for channel in columns.all_channels)
        is_spend = bool(has_cost) or not request.is_count
        return cls(
            outcome=f"the value of `{columns.target}`" if columns.value else f"`{columns.target}`",
            labels={
                name: label if uses[label] == 1 or label == name else f"{label} ({name})"
                for name, label in columns.labels.items()
            },
            currency=request.currency or "",
            in_money=in_money,
            break_even=request.break_even or (1.0 if in_money and is_spend else None),
            caveat="" if request.break_even else " before margins",
            effort="spend" if is_spend else "activity",
            thing="" if has_cost else _shared_thing(list(columns.labels.values())),
            counts_things=_counts_things(fit),
            has_one_unit=has_one_unit,
        )

    @property
    def outcome_currency(self) -> str:
        return self.currency * self.in_money

    @property
    def tells_cost(self) -> bool:
        """Whether the cost of one outcome says more than ROI, as it does of orders."""
        return self.effort == "spend" and not self.in_money and self.counts_things

    @property
    def unit(self) -> str:
        """What ROI is per."""
        if self.currency:
            return amount(1, self.currency)
        return self.thing or f"unit of {self.effort}"

    def label(self, channel: str) -> str:
        return self.labels.get(channel, channel)

    def name(self, channel: str) -> str:
        return f"`{self.label(channel)}`"

    def relabelled(self, text: str) -> str:
        """A message in which channels go by their columns."""
        return re.sub("`([^`]+)`", lambda found: self.name(found[1]), text)

    def cost(self, spend: float | None) -> str:
        return amount(spend, self.currency)

    def result(self, value: float | None) -> str:
        return number(value, currency=self.outcome_currency)

    def estimate(self, estimate: Estimate | None, interval: float | None = None) -> str:
        """Of the outcome, or of ROI."""
        return with_span(estimate, interval, self.outcome_currency)

    def returned(self, roi: Estimate) -> str:
        """What follows "brought"."""
        if self.tells_cost and (cost := Cost.of(roi)):
            return f"{self.outcome} at a cost of {self.each(cost)} each ({self.cost_span(cost)})"
        return f"{self.estimate(roi)} for each {self.unit}"

    def each(self, cost: Cost) -> str:
        return number(cost.mean, currency=self.currency)

    def cost_span(self, cost: Cost) -> str:
        lower, upper = (number(end, currency=self.currency) for end in (cost.lower, cost.upper))
        return f"{lower} or more" if cost.upper is None else f"{lower} to {upper}"


def _shared_thing(names: list[str]) -> str:
    things = ("visit", "impression", "click")
    return next((own for own in things if all(own in name.lower() for name in names)), "")


def _counts_things(fit: FitSummary) -> bool:
    columns, roi = fit.request.columns, fit.total.roi if fit.total else None
    is_scarce = roi is not None and roi.upper < 1
    return not columns.value and (is_scarce or _is_named_or_fitted_as_things(fit))


def _is_named_or_fitted_as_things(fit: FitSummary) -> bool:
    return fit.request.is_count or bool(_THINGS.search(fit.request.columns.target))


def _is_money(fit: FitSummary) -> bool:
    """Calling orders money would put every channel below break-even, so doubt means no."""
    columns, total = fit.request.columns, fit.total
    costs = [own.spend or own.name for own in columns.all_channels[: len(columns.channels)]]
    if any(map(_THINGS.search, costs)):
        return False
    if columns.value:
        return True
    # Sales in thousands, or in units, are far smaller than the spend that brings them.
    is_large = total is None or abs(total.target) > total.spend / 2
    seems_money = bool(fit.request.currency or _MONEY.search(columns.target))
    return seems_money and is_large and not _is_named_or_fitted_as_things(fit)
