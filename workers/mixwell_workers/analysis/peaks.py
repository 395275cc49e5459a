"""The check that no effect peaks later than its kernel can follow."""

from mixwell.panel.panel import Floats
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import about, judged, z_limit


def late_peak_checks(channels: tuple[str, ...], scores: Floats) -> list[Check]:
    """`scores` [channel] are z scores of a later peak, and 0 where none was tried."""
    if not scores.any():
        return []
    limit = z_limit(len(scores))
    late = [name for name, score in zip(channels, scores, strict=True) if score > limit]
    concerns = about(
        late,
        "The effect of {} seems to peak some periods after the spend. Its kernel cannot follow "
        "that, so its ROI is probably too low. Fit again with `kernel` set to `weibull`.",
    )
    return [judged("late_peak", float(scores.max()), "No effect peaks late.", concerns, late)]
