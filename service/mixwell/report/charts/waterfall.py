"""Parts that add up to a whole, each starting where the one before it ended."""

from collections.abc import Sequence
from itertools import accumulate

from mixwell.report import vega
from mixwell.report.content import Spec
from mixwell.report.voice import Voice
from mixwell.schemas.results import PartResult

_NEGLIGIBLE = 1e-5
_TONES = {"channel": vega.BLUE, "control": vega.ORANGE, "whole": vega.INK}
_ORDER = ("level", "trend", "season", "holiday", "control", "channel", "unexplained")


def part_name(part: PartResult, voice: Voice) -> str:
    if part.kind in ("channel", "control"):
        return voice.label(part.term) if part.kind == "channel" else part.term
    return "Holidays" if part.kind == "holiday" else part.term.capitalize()


def noticeable(parts: Sequence[PartResult]) -> list[PartResult]:
    """Largest first, without those that are lost in the rounding of the largest."""
    by_size = sorted(parts, key=lambda part: -abs(part.mean))
    least = _NEGLIGIBLE * abs(by_size[0].mean)
    return [part for part in by_size if abs(part.mean) > least * (part.kind != "channel")]


def waterfall_chart(
    parts: Sequence[PartResult], whole: str, voice: Voice, most: dict[str, int], width: int
) -> Spec:
    """Past the `most` largest of a kind, the rest are merged."""
    steps: list[tuple[str, str, float]] = []
    for kind in _ORDER:
        own = [part for part in noticeable(parts) if part.kind == kind]
        count = most[kind] if len(own) > most.get(kind, 1) + 1 else len(own)
        steps += [(part_name(part, voice), kind, part.mean) for part in own[:count]]
        if rest := own[count:]:
            name = f"{len(rest)} {'other ' * bool(count)}{kind}s"
            steps.append((name, kind, sum(part.mean for part in rest)))
    ends = list(accumulate((step[2] for step in steps), initial=0.0))
    steps.append((whole, "whole", sum(part.mean for part in parts)))
    names = vega.distinct((step[0] for step in steps), 28 if width == vega.WIDTH else 20)
    # Beside a level many times their size, the other steps would be slivers.
    low, high = min(ends[1:], default=0), max(ends)
    floor = max(low - 0.6 * (high - low), 0) if high > low else 0
    rows = [
        {"name": name, "place": place, "kind": kind, "value": value, "start": start or floor}
        | {"end": start + value, "text": "+" * (value > 0 < abs(start)) + voice.result(value)}
        for place, (name, (_, kind, value), start) in enumerate(
            zip(names, steps, [*ends[:-1], 0.0], strict=True)
        )
    ]
    tones = dict.fromkeys(_ORDER, vega.FAINT) | _TONES
    colour = vega.keyed("kind", tones) | {"legend": None}
    title = "The axis does not start at zero" if floor else None
    x = vega.amount("start", title, zero=False, tickCount=6 if width == vega.WIDTH else 3)
    x["scale"] |= {"nice": False}
    y = vega.category("name")
    text = {"align": "left", "dx": 12, "color": vega.INK, "fontSize": 11}
    join = {"color": vega.MUTED, "thickness": 0.6, "size": 20, "yOffset": 5, "opacity": 1}
    layers = [
        vega.layer("bar", {"height": {"band": 0.68}}, x=x, x2="end", y=y, color=colour),
        vega.layer("tick", join, "datum.kind != 'whole'", x="end", y=y),
        *([] if floor else [vega.rule("x", 0)]),
        vega.layer("text", text, x={"value": "width"}, y=y, text={"field": "text"}),
    ]
    return vega.chart(rows, layers, len(rows) * (24 if len(rows) < 9 else 19), width)
