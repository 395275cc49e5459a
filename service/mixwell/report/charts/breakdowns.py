"""A breakdown's parts and returns, from one month, quarter or year to the next."""

import polars as pl

from mixwell.report import vega
from mixwell.report.charts.intervals import Interval, interval_chart, limits
from mixwell.report.content import Figure, Spec
from mixwell.report.voice import Voice
from mixwell.schemas.base import Estimate

_KINDS = {
    "channel": ("Channels", vega.BLUE),
    "control": ("Controls", vega.ORANGE),
    "trend": ("Trend", vega.GREEN),
    "season": ("Season", vega.SKY),
    "holiday": ("Holidays", vega.PINK),
    "unexplained": ("Unexplained", vega.FAINT),
}
_MOST_BARS, _MOST_RETURNS, _MOST_PANELS, _MOST_GROUPS = 260, 60, 16, 20


def term_name(term: str, kind: str, voice: Voice) -> str:
    return {"total": "All paid channels", "category": f"All {term}"}.get(kind) or voice.label(term)


def widest_first(returns: pl.DataFrame) -> pl.DataFrame:
    """The total, then categories, then channels."""
    return returns.sort(pl.col("kind") != "total", "kind", maintain_order=True)


def roi_of(row: dict[str, float]) -> Estimate:
    return Estimate(mean=row["roi"], lower=row["roi_lower"], upper=row["roi_upper"])


def _periods() -> Spec:
    return vega.category("period", labelAngle=0, labelOverlap="greedy", labelSeparation=12)


def _placed(table: pl.DataFrame, most: int) -> pl.DataFrame:
    """The latest periods, as text."""
    place = pl.col("start").rank("dense").cast(pl.Int64)
    table = table.with_columns(pl.col("period").cast(pl.String), place=place)
    return table.filter(pl.col("place") > pl.col("place").max() - most)


def _latest(table: pl.DataFrame, most: int) -> str:
    return f" The latest {most} are shown." * (table["start"].n_unique() > most)


def parts_over_time(parts: pl.DataFrame, voice: Voice) -> Figure | None:
    if parts["start"].n_unique() < 2:
        return None
    moved = _placed(parts, _MOST_BARS).filter(pl.col("kind") != "level", pl.col("mean") != 0)
    rows = moved.group_by("period", "place", "kind", maintain_order=True).agg(pl.sum("mean"))
    tones = dict(own for kind, own in _KINDS.items() if kind in rows["kind"])
    rows = rows.with_columns(pl.col("kind").replace({k: own[0] for k, own in _KINDS.items()}))
    y, colour = vega.amount("mean", voice.outcome), vega.keyed("kind", tones, symbolType="square")
    layers = [vega.layer("bar", x=_periods(), y=y, color=colour), vega.rule("y", 0)]
    caption = f"What lifted {voice.outcome} above the level, and what held it below."
    caption += " The first and last may be incomplete." * (parts["start"] != parts["end"]).any()
    spec = vega.chart(rows, layers, 230)
    return Figure("parts", "Over time", caption + _latest(parts, _MOST_BARS), spec)


def roi_over_time(returns: pl.DataFrame, voice: Voice, level: str) -> Figure | None:
    table = _placed(returns, _MOST_RETURNS).drop_nulls("roi")
    if table["start"].n_unique() < 2:
        return None
    terms = table.group_by("term", "kind", maintain_order=True).agg(pl.sum("spend"))
    terms = widest_first(terms.sort("spend", descending=True, maintain_order=True))[:_MOST_PANELS]
    names = vega.distinct(term_name(term, kind, voice) for term, kind, _ in terms.rows())
    rows = []
    for place, (name, (term, kind, _)) in enumerate(zip(names, terms.rows(), strict=True)):
        own = table.filter(term=term, kind=kind).to_dicts()
        low, high = limits([roi_of(row) for row in own], keep_precise=False)
        rows += [
            {"panel": name, "place": place, "period": row["period"], "rank": row["place"]}
            | {end: min(max(value, low), high) for end, value in roi_of(row)}
            | {"is_cut": not low <= row["roi"] <= high}
            for row in own
        ]
    x = _periods() | {"sort": {"field": "rank", "op": "min"}}
    bar = vega.BAND | {"strokeWidth": 4, "opacity": 0.3}
    dots = {"color": vega.BLUE, "size": 18}
    layers = [
        vega.layer("rule", bar, x=x, y=vega.amount("lower", tickCount=3), y2="upper"),
        vega.ZERO_IN_PANELS,
        vega.layer("point", dots, "!datum.is_cut", x=x, y="mean"),
    ]
    caption = (
        f"What each {voice.unit} brought, with {level} intervals. An effect counts when it "
        "arrives, so a quiet period after a busy one looks better than it was. Each panel has its "
        f"own scale, and a bar with no point runs off it.{_latest(returns, _MOST_RETURNS)}"
    )
    if voice.break_even is not None:
        layers.append(vega.rule_in_panels(voice.break_even, color=vega.RED, strokeDash=vega.DASHED))
        caption += " The dashed line is break-even."
    return Figure("roi", "Return over time", caption, vega.panels(rows, layers))


def roi_by_group(table: pl.DataFrame | None, voice: Voice, level: str) -> Figure | None:
    if table is None or (table := table.filter(kind="total").drop_nulls("roi")).height < 2:
        return None
    largest = table.sort("spend", descending=True, maintain_order=True)[:_MOST_GROUPS]
    best_first = largest.sort("roi", descending=True, maintain_order=True).to_dicts()
    rows = [Interval(row["group"], roi_of(row)) for row in best_first]
    caption = f"Of all paid channels together, with {level} intervals."
    if largest.height < table.height:
        caption += f" These {largest.height} of {table.height:,} had the most {voice.effort}."
    spec = interval_chart(rows, f"Return per {voice.unit}", voice.break_even or 0)
    return Figure("groups", "Return by group", caption, spec)
