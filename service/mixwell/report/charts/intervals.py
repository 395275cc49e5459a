"""Estimates side by side, each as a point on its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from statistics import median_low

from mixwell.report import vega
from mixwell.report.content import Spec
from mixwell.report.words import number
from mixwell.schemas.base import Estimate

_ROW_HEIGHT = 26
# An axis reaches at most this many times as far as the typical interval does.
_REACH = 3


@dataclass(frozen=True)
class Interval:
    name: str
    estimate: Estimate
    truth: float | None = None
    is_assumed: bool = False
    text: str = ""
    """Written beside it, in the place of its mean."""


def limits(estimates: Sequence[Estimate], keep_precise: bool = True) -> tuple[float, float]:
    """The ends of an axis that one wild interval does not stretch. An interval that is narrower
    than its mean is large, and not wild."""
    reaches = [max(-own.lower, own.upper) for own in estimates if own.lower or own.upper]
    precise = [
        max(-own.lower, own.upper)
        for own in estimates
        if keep_precise and own.upper - own.lower < abs(own.mean)
    ]
    reach = max([_REACH * median_low(reaches or [0]), *precise])
    # A cut that gains little room is not worth what it hides.
    reach = reach if max(reaches, default=0) > 1.5 * reach else inf
    return -reach, reach


def interval_chart(
    intervals: Sequence[Interval],
    title: str,
    reference: float = 0,
    width: int = vega.WIDTH,
    is_ratio: bool = False,
    currency: str = "",
) -> Spec:
    """A point is hollow where its interval holds the reference, or is mostly assumed. An interval
    that runs off the axis ends in an arrow."""
    names = vega.distinct((row.name for row in intervals), 28 if width == vega.WIDTH else 20)
    low, high = (-inf, inf) if is_ratio else limits([row.estimate for row in intervals])
    rows = [
        {
            "name": name,
            "place": place,
            **row.estimate.model_dump(),
            "left": min(max(row.estimate.lower, low), high),
            "right": min(max(row.estimate.upper, low), high),
            "inside": low <= row.estimate.mean <= high,
            "text": row.text or number(row.estimate.mean, currency=currency),
            "clear": not (row.is_assumed or row.estimate.holds(reference)),
            "truth": row.truth,
        }
        for place, (name, row) in enumerate(zip(names, intervals, strict=True))
    ]
    x = vega.amount("left", title, tickCount=6 if width == vega.WIDTH else 4)
    if is_ratio:
        ticks = [0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 100]
        x |= {"scale": {"type": "log", "nice": False, "padding": 12}}
        x["axis"] |= {"values": ticks, "tickCount": len(ticks)}
    y = vega.category("name", grid=True, gridDash=[1, 3], gridColor=vega.FAINT)
    tone = {"condition": {"test": "datum.clear", "value": vega.BLUE}, "value": vega.MUTED}
    fill = {"condition": {"test": "datum.clear", "value": vega.BLUE}, "value": "white"}
    bar = {"strokeWidth": 6, "strokeCap": "round", "opacity": 0.3}
    text = {"align": "left", "dx": 12, "color": vega.INK, "fontSize": 11}
    point = {"size": 62, "strokeWidth": 1.5}
    marked = {"color": vega.RED, "strokeDash": vega.DASHED} if reference and not is_ratio else {}
    layers = [
        vega.layer("rule", bar, x=x, x2="right", y=y, color=tone),
        vega.rule("x", reference, **marked),
        vega.layer("point", point, "datum.inside", x="mean", y=y, fill=fill, stroke=tone),
        *(
            vega.layer(
                "point", {"shape": f"triangle-{side}", "size": 70}, cut, x=side, y=y, color=tone
            )
            for side, cut in (
                ("left", "datum.lower < datum.left"),
                ("right", "datum.upper > datum.right"),
            )
        ),
        vega.layer("text", text, x={"value": "width"}, y=y, text={"field": "text"}),
    ]
    if any(row.truth is not None for row in intervals):
        cross = {"color": vega.RED, "thickness": 2.5, "size": 17, "opacity": 1}
        layers.append(vega.layer("tick", cross, "isValid(datum.truth)", x="truth", y=y))
    height = _ROW_HEIGHT if len(rows) <= 8 else _ROW_HEIGHT - 7
    return vega.chart(rows, layers, height * len(rows), width)


def truth_note(intervals: Sequence[Interval]) -> str:
    known = any(row.truth is not None for row in intervals)
    return " The upright red mark is the simulation's truth." * known
