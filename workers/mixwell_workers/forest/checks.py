"""The forest family's own health checks."""

import numpy as np

from mixwell.ingest.findings import counted, figure, listed
from mixwell.panel.panel import Panel
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import coverage_check, judged
from mixwell_workers.analysis.counts import drift_check, feedback_check
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import MISSING, TOLERATED_LOSS, Holdout

TELLING_PERIODS = 12
FEWEST_TRIALS = 20
FEWEST_ACTIVE_ROWS = 5


def published_checks() -> list[Check]:
    errors = (
        "The published method's errors are optimistic. Prophet has seen every test fold, the "
        "search keeps whichever trial was luckiest, and MAPE, NRMSE, RMSE and R² are measured on "
        "rows that the forest learned from. Drop `preset` to get an error on untouched periods."
    )
    attribution = (
        "SHAP shares measure importance, not effect. A forest alone cannot predict below the "
        "lowest spend that it saw, so it understates channels that never stop, and its intervals "
        "do not allow for that. Drop `preset` before moving a budget."
    )
    return [judged("optimism", None, "", [errors]), judged("attribution", None, "", [attribution])]


def holdout_checks(holdout: Holdout | None, interval: float) -> list[Check]:
    if holdout is None:
        concern = "No period was held out, so no error here is an honest one. Set `holdout`."
        return [judged("holdout", None, "", [concern])]
    error = holdout.error()
    naive, bare = holdout.error("seasonal_naive"), holdout.error("no_channel")
    figures = (
        f"On the holdout, RMSE is {figure(error)}, against {figure(naive)} for a seasonal-naive "
        f"forecast and {figure(bare)} with no channels."
    )
    advice = f"The model should beat both. {MISSING}"
    concerns = [figures, advice] if error > TOLERATED_LOSS * min(naive, bare) else []
    check = judged("holdout", error / naive if naive else None, figures, concerns)
    periods = len(np.unique(holdout.fitted.panel.period))
    if error > TOLERATED_LOSS * bare and periods >= TELLING_PERIODS:
        harm = f"{figures} The channels make forecasts worse, so their effects cannot be trusted."
        check = check.model_copy(update={"verdict": "fail", "message": f"{harm} {MISSING}"})
    return [check, coverage_check("holdout_coverage", holdout.fitted, interval)]


def count_checks(fitted: FittedRows) -> list[Check]:
    return [
        drift_check(fitted),
        *([feedback_check(fitted, False)] if fitted.panel.channels else []),
    ]


def search_check(done: int, wanted: int) -> Check:
    ran = f"The search ran {counted(done, 'trial')}"
    ran += "." if done == wanted else f" of {wanted:,}, and stopped at its time budget."
    cut_short = done < min(wanted, FEWEST_TRIALS)
    return judged("search", done, ran, [ran, "Raise `time_budget`."] if cut_short else [])


def support_check(panel: Panel) -> Check:
    """Contributions compare with no exposure, which the data may never have shown."""
    exposure = panel.exposure[panel.observed]
    names = np.array(panel.channels)
    active = np.count_nonzero(exposure, axis=0)
    always_on = names[active == len(exposure)].tolist()
    fine = "Every channel was seen both on and off."
    if always_on:
        fine = (
            f"Never seen at zero: {listed(always_on)}. Their contributions extend the response "
            "curve below the lowest spend observed; their marginal ROI does not."
        )
    concerns = []
    if rare := names[active < FEWEST_ACTIVE_ROWS].tolist():
        concerns.append(
            f"Active in fewer than {FEWEST_ACTIVE_ROWS} rows, which is too few to learn an effect "
            f"from: {listed(rare)}."
        )
    if steady := names[
        (active > 0) & (exposure.std(axis=0) <= 0.05 * exposure.mean(axis=0))
    ].tolist():
        concerns.append(
            f"Too steady to be told apart from the baseline: {listed(steady)}. Vary the spend."
        )
    concerns += [fine] if concerns and always_on else []
    return judged("support", len(always_on), fine, concerns, rare + steady)
