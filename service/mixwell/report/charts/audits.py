"""Each channel's figure in every variant of an audit."""

import polars as pl

from mixwell.report import vega
from mixwell.report.charts.intervals import limits
from mixwell.report.content import Figure
from mixwell.report.voice import Voice
from mixwell.report.words import level
from mixwell.schemas.audits import AuditedChannel

_PROBES = {
    "baseline": "Baseline",
    "prior": "Wider prior",
    "kernel": "Other kernel",
    "family": "Other family",
    "control": "A control left out",
    "history": "Last periods left out",
    "decoy": "Beside decoys",
}
_COLOURS = [*vega.PALETTE, vega.INK]
_SHAPES = [*vega.SHAPES, "triangle-left", "triangle-down"]


def over_variants(
    channels: list[AuditedChannel], variants: pl.DataFrame, voice: Voice, interval: float
) -> Figure:
    """ROI, or contributions where no channel has one."""
    paid = [row for row in channels if row.roi]
    channels, measure = paid or channels, "roi" if paid else "contribution"
    estimates = [getattr(row, measure) for row in channels]
    low, high = limits(estimates)
    low, high = (
        min(low, *(own.mean for own in estimates)),
        max(high, *(own.mean for own in estimates)),
    )
    labels = vega.distinct(voice.label(row.channel) for row in channels)
    fits, rows = [], []
    for place, (row, own, label) in enumerate(zip(channels, estimates, labels, strict=True)):
        line = {"name": label, "place": place}
        fits.append(line | {end: min(max(at, low), high) for end, at in own} | {"grade": row.grade})
        refits = variants.filter(pl.col("probe") != "planted", channel=row.channel)
        rows += [
            line
            | {"kind": _PROBES[probe], "variant": name, "mean": min(max(mean, low), high)}
            | {"is_cut": not low <= mean <= high}
            for name, probe, mean in refits.select("variant", "probe", measure).rows()
        ]
    kinds = [
        _PROBES[probe]
        for probe in variants["probe"].unique(maintain_order=True)
        if probe in _PROBES
    ]
    colour, shape = (
        vega.keyed("kind", dict(zip(kinds, styles, strict=False)), columns=4)
        for styles in (_COLOURS, _SHAPES)
    )
    y, of_fit = vega.category("name", grid=True, tickBand="extent"), {"data": vega.data(fits)}
    x = vega.amount("lower", "ROI" if paid else "Contribution")
    band = {"strokeWidth": 26, "color": vega.GRID}
    tick = {"color": vega.INK, "thickness": 2, "size": 26, "opacity": 1}
    grade = {"align": "left", "dx": 12, "color": vega.INK, "fontSize": 11}
    within = {"field": "kind", "type": "nominal", "scale": {"domain": kinds, "paddingOuter": 1.5}}
    layers = [
        vega.layer("rule", band, x=x, x2="upper", y=y) | of_fit,
        vega.rule("x", 0),
        vega.layer("tick", tick, x="mean", y=y) | of_fit,
        vega.layer("point", {"size": 44}, x="mean", y=y, yOffset=within, color=colour, shape=shape),
        vega.layer("text", grade, x={"value": "width"}, y=y, text={"field": "grade"}) | of_fit,
    ]
    caption = (
        "The upright mark is the fit's estimate, and each point is a refit with one thing changed. "
        f"The grey band is the {level(interval)} interval, widened to allow for those."
    ) + " Those far out are drawn at the edge." * any(row["is_cut"] for row in rows)
    title = f"{'ROI' if paid else 'Contribution'} over the variants"
    return Figure("variants", title, caption, vega.chart(rows, layers, 40 * len(fits)))
