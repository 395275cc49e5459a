"""Estimates side by side, each as a point on its interval."""

from collections.abc import Sequence
from dataclasses import dataclass

from mixwell.report import vega
from mixwell.report.content import Spec
from mixwell.report.words import number
from mixwell.schemas.base import Estimate

_ROW_HEIGHT = 26


@dataclass(frozen=True)
class Interval:
    name: str
    estimate: Estimate
    truth: float | None = None
    is_assumed: bool = False


def interval_chart(
    intervals: Sequence[Interval],
    title: str,
    reference: float = 0,
    width: int = vega.WIDTH,
    is_ratio: bool = False,
) -> Spec:
    """A point is hollow where its interval holds the reference, or is mostly assumed."""
    short = vega.labels((row.name for row in intervals), 28 if width == vega.WIDTH else 20)
    rows = [
        {
            "name": short[row.name],
            "place": place,
            **row.estimate.model_dump(),
            "text": number(row.estimate.mean),
            "clear": not (row.is_assumed or row.estimate.lower <= reference <= row.estimate.upper),
            "truth": row.truth,
        }
        for place, row in enumerate(intervals)
    ]
    x = vega.amount("lower", title, tickCount=6 if width == vega.WIDTH else 4)
    if is_ratio:
        ticks = [0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 100]
        x |= {"scale": {"type": "log", "nice": False, "padding": 12}}
        x["axis"] |= {"values": ticks, "tickCount": len(ticks)}
    y = vega.category("name", grid=True, gridDash=[1, 3], gridColor=vega.FAINT)
    tone = {"condition": {"test": "datum.clear", "value": vega.BLUE}, "value": vega.MUTED}
    fill = {"condition": {"test": "datum.clear", "value": vega.BLUE}, "value": "white"}
    bar = {"strokeWidth": 6, "strokeCap": "round", "opacity": 0.3}
    text = {"align": "left", "dx": 12, "color": vega.INK, "fontSize": 11}
    layers = [
        vega.layer("rule", bar, x=x, x2="upper", y=y, color=tone),
        vega.rule("x", reference),
        vega.layer(
            "point", {"size": 62, "strokeWidth": 1.5}, x="mean", y=y, fill=fill, stroke=tone
        ),
        vega.layer("text", text, x={"value": "width"}, y=y, text={"field": "text"}),
    ]
    if any(row.truth is not None for row in intervals):
        cross = {"color": vega.RED, "thickness": 2.5, "size": 17, "opacity": 1}
        layers.append(vega.layer("tick", cross, "isValid(datum.truth)", x="truth", y=y))
    height = _ROW_HEIGHT if len(rows) <= 12 else _ROW_HEIGHT - 7
    return vega.chart(rows, layers, height * len(rows), width)


def truth_note(intervals: Sequence[Interval]) -> str:
    known = any(row.truth is not None for row in intervals)
    return " The upright red mark is the simulation's truth." * known
