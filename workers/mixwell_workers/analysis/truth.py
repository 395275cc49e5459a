"""For simulated data, the truth is shown beside each estimate."""

from mixwell.schemas.results import Curves, FitSummary
from mixwell.schemas.truth import Truth


def beside_truth(summary: FitSummary, curves: Curves, truth: Truth) -> tuple[FitSummary, Curves]:
    """Adds each true value that means the same as the fit's estimate of it."""
    request = summary.request
    if request.columns.target != truth.target:
        return summary, curves
    values = {(known.name, known.term): known.value for known in truth.parameters}
    for channel in request.columns.all_channels:
        if channel.saturation not in (None, "none") or channel.normalise:
            values.pop(("effect", channel.name), None)
        if channel.kernel != ("delayed" if ("delay", channel.name) in values else "geometric"):
            values.pop(("retention", channel.name), None)
    channels = {known.channel: known for known in truth.channels}
    totals = {} if request.window or request.columns.value else channels
    on_log_scale = getattr(request.model, "is_count", False)
    true_curves = {name: known.carryover for name, known in channels.items() if known.carryover}
    if true_curves and not on_log_scale:
        values, true_curves = {}, {}

    parameters = [
        row.model_copy(update={"truth": values.get((row.name, row.term))})
        for row in summary.parameters
    ]
    results = [
        row.model_copy(update={"truth": totals.get(row.channel)}) for row in summary.channels
    ]
    carryover = [
        curve.model_copy(update={"truth": [*known, *[0.0] * len(curve.lag)][: len(curve.lag)]})
        if (known := true_curves.get(curve.channel))
        else curve
        for curve in curves.carryover
    ]
    return (
        summary.model_copy(update={"parameters": parameters, "channels": results}),
        curves.model_copy(update={"carryover": carryover}),
    )
