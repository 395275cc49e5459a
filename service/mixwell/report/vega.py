"""The look that all charts share, and the pieces of Vega-Lite that they are built from.

Specs are plain dictionaries, as importing Altair takes longer than building all of them. A user's
name only ever goes in as a value or a title, never as a field or into an expression.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from mixwell.report.content import Figure, Spec
from mixwell.report.words import printable

VERSION = "6.4"
WIDTH, HALF_WIDTH = 760, 364

INK, MUTED, FAINT, GRID = "#1c2733", "#5b6775", "#aab4bf", "#e9edf1"
# Okabe and Ito's colours, which stay distinct with every common form of colour blindness.
BLUE, ORANGE, GREEN, RED, SKY, PINK = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7",
)  # fmt: skip
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED]
SHAPES = ["circle", "square", "triangle-up", "diamond", "cross"]
DASHED = [5, 4]
BAND = {"color": BLUE, "opacity": 0.16}
LINE = {"color": BLUE, "strokeWidth": 2}
_ONCE = {"transform": [{"aggregate": [{"op": "count", "as": "rows"}], "groupby": ["panel"]}]}


_FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
_CONFIG = {
    # Vega-Lite builds its descriptions as expressions, with titles pasted in.
    "aria": False,
    "font": _FONT,
    "background": "white",
    "padding": 4,
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": GRID,
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelPadding": 6,
        "labelLimit": 220,
        "labelSeparation": 6,
        "titleColor": MUTED,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "titleLimit": 340,
    },
    "axisYDiscrete": {"labelColor": INK, "labelFontSize": 12, "labelPadding": 10},
    "legend": {
        "orient": "top",
        "title": None,
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 170,
        "columnPadding": 16,
        "offset": 10,
        "symbolOpacity": 1,
    },
    # Rounded bars need clip paths, whose ids would clash between the charts of one page.
    "bar": {"cornerRadius": 0},
    "line": {"strokeJoin": "round"},
    "point": {"filled": True, "opacity": 1},
    "title": {"anchor": "start", "color": INK, "fontSize": 15, "offset": 14, "limit": WIDTH},
}
_SHORT_NUMBER = (
    "abs(datum.value) >= 10000 ? replace(format(datum.value, '.4~s'), 'G', 'B') "
    ": format(datum.value, ',.4~g')"
)
_DATES = {"year": "%Y", "quarter": "%b", "month": "%b", "week": "%-d %b", "date": "%-d %b"}
_LONGEST_LABEL = 28


def themed(figure: Figure, titled: bool = False) -> Spec:
    """A whole spec. A chart on its own carries the title that the report sets beside it."""
    schema = f"https://vega.github.io/schema/vega-lite/v{VERSION}.json"
    spec = {"$schema": schema, **figure.spec, "config": _CONFIG}
    return spec | {"title": plain(figure.title), "padding": 16} if titled else spec


def plain(text: str) -> str:
    return printable(text.replace("`", ""))


def labels(names: Iterable[str], longest: int = _LONGEST_LABEL) -> dict[str, str]:
    """A short label for each name. Names that differ keep labels that differ."""
    unique = list(dict.fromkeys(names))
    return dict(zip(unique, distinct(unique, longest), strict=True))


def distinct(names: Iterable[str], longest: int = _LONGEST_LABEL) -> list[str]:
    """Short labels of which no two are alike, even where names are."""
    given: dict[str, None] = {}
    for short in map(printable, names):
        if len(short) > longest:
            short = f"{short[: longest - 11]}\N{HORIZONTAL ELLIPSIS}{short[-10:]}"
        label, copy = short, 1
        while label in given:
            copy += 1
            label = f"{short} ({copy})"
        given[label] = None
    return list(given)


def data(rows: pl.DataFrame | Sequence[dict[str, Any]]) -> Spec:
    listed = rows.to_dicts() if isinstance(rows, pl.DataFrame) else rows
    return {"values": [{field: _value(value) for field, value in row.items()} for row in listed]}


def _value(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.6g}") if abs(value) < float("inf") else None
    return value.isoformat() if hasattr(value, "isoformat") else value


def amount(field: str, title: str | None = None, zero: bool = True, **axis: Any) -> Spec:
    """An axis of numbers."""
    wording = {} if "format" in axis else {"labelExpr": _SHORT_NUMBER}
    return {
        "field": field,
        "type": "quantitative",
        "title": title and plain(title),
        "scale": {"zero": zero},
        "axis": {"tickCount": 5, **wording, **axis},
    }


def time(dtype: pl.DataType, title: str | None) -> Spec:
    """An axis for the field `time`, which holds dates or whole numbers."""
    axis: Spec = {
        "grid": False,
        "domain": True,
        "ticks": True,
        "domainColor": FAINT,
        "tickColor": FAINT,
    }
    if dtype == pl.Date:
        kind: Spec = {"type": "temporal", "title": None, "scale": {"type": "utc"}}
        return {"field": "time", **kind, "axis": axis | {"format": _DATES, "tickCount": 9}}
    numbers = amount("time", title, **axis, format="d", tickCount=9, tickMinStep=1)
    return numbers | {"scale": {"zero": False, "nice": False}}


def category(field: str, **axis: Any) -> Spec:
    """An axis of names, in the order of the field `place`."""
    order = {"field": "place", "op": "min"}
    return {"field": field, "type": "nominal", "title": None, "sort": order, "axis": axis}


def paired(field: str, kinds: list[str], **axis: Any) -> Spec:
    """A `category` down the side, with a line within it for each value of the field `kind`."""
    return {
        "y": category(field, **axis) | {"scale": {"paddingInner": 0.28}},
        "yOffset": {"field": "kind", "type": "nominal", "scale": {"domain": kinds}},
    }


def keyed(field: str, styles: dict[str, Any], **legend: Any) -> Spec:
    """A colour, shape or dash for each value of a field, with a legend."""
    scale = {"domain": list(styles), "range": list(styles.values())}
    return {"field": field, "type": "nominal", "scale": scale, "legend": legend}


def layer(mark: str, style: Spec | None = None, where: str | None = None, **encoding: Any) -> Spec:
    """An encoding that is only a name is that field, as a number on the shared axis."""
    fields = {
        name: given
        if not isinstance(given, str)
        else {"field": given} | ({} if name.endswith("2") else {"type": "quantitative"})
        for name, given in encoding.items()
    }
    filters = {"transform": [{"filter": where}]} if where else {}
    return {**filters, "mark": {"type": mark, **(style or {})}, "encoding": fields}


def rule(axis: str, at: float, **style: Any) -> Spec:
    """A line across the chart, such as at zero."""
    mark = {"type": "rule", "color": MUTED, **style}
    return {"data": {"values": [{}]}, "mark": mark, "encoding": {axis: {"datum": at}}}


def rule_in_panels(at: float, **style: Any) -> Spec:
    return _ONCE | {"mark": {"type": "rule", **style}, "encoding": {"y": {"datum": at}}}


ZERO_IN_PANELS = rule_in_panels(0, color=FAINT)


def chart(
    rows: pl.DataFrame | Sequence[dict[str, Any]],
    layers: list[Spec],
    height: int,
    width: int = WIDTH,
) -> Spec:
    fitted = {"type": "fit-x", "contains": "padding"}
    size = {"width": width, "height": height, "autosize": fitted}
    return {"data": data(rows), **size, "layer": layers}


def panels(
    rows: Sequence[dict[str, Any]], layers: list[Spec], names_height: int | None = None
) -> Spec:
    """A small chart for each value of the field `panel`, in the order of the field `place`.

    With `names_height` they stand in one row, and share an axis of names.
    """
    count = len({row["panel"] for row in rows})
    columns = count if count < 4 else 2 if count == 4 else 3 if count < 10 else 4
    margin, gap = (110, 28) if names_height else (46, 58)
    width = (WIDTH - margin - 10 - gap * (columns - 1)) // columns
    height = names_height or {1: 200, 2: 170, 3: 120}.get(columns, 90)
    # Vega-Lite's own headers stand at uneven heights where the panels' axes differ.
    heading = {"align": "left", "dy": -15, "fontWeight": "bold", "fontSize": 12, "color": INK}
    corner: Spec = {"x": {"value": 0}, "y": {"value": 0}, "text": {"field": "panel"}}
    title = _ONCE | layer("text", heading | {"limit": width + gap - 16}, **corner)
    hidden = {"title": None, "labelExpr": "''", "labelFontSize": 0, "labelPadding": 0}
    order = {"field": "place", "op": "min"}
    return {
        "data": data(rows),
        "facet": {"field": "panel", "type": "nominal", "sort": order, "header": hidden},
        "columns": columns,
        "bounds": "flush",
        "spacing": {"row": 74, "column": gap},
        "spec": {"width": width, "height": height, "layer": [*layers, title]},
        "resolve": {
            "scale": {"x": "independent", "y": "shared" if names_height else "independent"}
        },
    }
