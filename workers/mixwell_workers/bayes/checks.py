"""Health checks on the chains and on what the posterior learned."""

import numpy as np
from scipy.stats import beta

from mixwell.ingest.findings import figure
from mixwell.schemas.results import Check, Verdict
from mixwell_workers.analysis.checks import about, coverage_check, judged
from mixwell_workers.analysis.holdout import MISSING, TOLERATED_LOSS, Holdout
from mixwell_workers.bayes.chains import Values
from mixwell_workers.bayes.convergence import (
    GOOD_ESS,
    GOOD_R_HAT,
    USABLE_ESS,
    USABLE_R_HAT,
    Convergence,
)
from mixwell_workers.bayes.posterior import Posterior, Quantity

# A lift test that is this many sds from what the data say conflicts with them.
CONFLICT = 2.5
# A posterior whose sd is above this part of its prior's has learned little.
ECHO = 0.75
RUN_LONGER = "Raise `draws` and `warmup`, or give the model fewer things to tell apart."


def sampler_checks(
    convergence: Convergence, values: Values, reported: list[Quantity]
) -> list[Check]:
    divergent = values["divergent__"]
    r_hat, ess = convergence.worst_r_hat, convergence.least_ess
    worst = reported[int(convergence.r_hat.argmax())]
    worst_name = f"`{worst.name}`" + (f" of `{worst.term}`" if worst.term else "")

    def graded(name: str, value: float, good: bool, usable: bool, fact: str, advice: str) -> Check:
        verdict: Verdict = "pass" if good else "review" if usable else "fail"
        message = fact if good else f"{fact} {advice}"
        return Check(name=name, verdict=verdict, message=message, value=value)

    return [
        graded(
            "r_hat",
            r_hat,
            r_hat <= GOOD_R_HAT,
            r_hat <= USABLE_R_HAT,
            f"The largest R-hat is {r_hat:.3f}.",
            f"The chains disagree about {worst_name}. {RUN_LONGER}",
        ),
        graded(
            "ess",
            ess,
            ess >= GOOD_ESS,
            ess >= USABLE_ESS,
            f"The smallest effective sample size is {ess:,.0f}.",
            f"Intervals need {GOOD_ESS}. {RUN_LONGER}",
        ),
        graded(
            "divergences",
            divergent.sum(),
            not divergent.any(),
            divergent.mean() < 0.01,
            f"{divergent.sum():,.0f} of {divergent.size:,} draws diverged.",
            "The sampler may have missed part of the posterior. Tighten the priors, or drop "
            "`free_slope` or `random_slopes`.",
        ),
    ]


def holdout_check(holdout: Holdout, interval: float) -> Check:
    """Wide intervals hold anything, so the forecast must also stand up to a naive one."""
    check = coverage_check("holdout", holdout.fitted, interval)
    error, naive = holdout.error(), holdout.error("seasonal_naive")
    fact = f"RMSE is {figure(error)}, against {figure(naive)} for a seasonal-naive forecast."
    if error <= TOLERATED_LOSS * naive:
        return check.model_copy(update={"message": f"{check.message} {fact}"})
    message = f"On the holdout, {fact} The model should beat it. {MISSING}"
    return check.model_copy(update={"verdict": "review", "message": message})


def lift_check(posterior: Posterior) -> Check:
    """Whether each lift test agrees with what the data say without it."""
    tests, surprises = posterior.design.lift_tests, posterior.lift_surprises
    odd = [(test, z) for test, z in zip(tests, surprises, strict=True) if abs(z) > CONFLICT]
    concerns = [
        f"The lift test of `{test.channel}` found {figure(test.lift)}, which is {abs(z):.1f} "
        f"standard errors {'more' if z > 0 else 'less'} than the data suggest."
        for test, z in odd
    ]
    advice = (
        "The estimate is a compromise between them. Check the test's dates, groups and units. If "
        "they are right, look for a missing control."
    )
    return judged(
        "lift_tests",
        float(np.abs(surprises).max()),
        "The lift tests agree with the data.",
        concerns and [*concerns, advice],
        [test.channel for test, _ in odd],
    )


def delay_check(posterior: Posterior) -> Check:
    """Whether the timing of each effect was learned, and fits within `max_lag`."""
    design, draws, echoes, cut_off = posterior.design, posterior.draws, [], []
    structure = design.structure
    last_lag = structure.max_lag - 1
    for index, name in enumerate(design.panel.channels):
        form = structure.channels[index]
        retention, delay = draws.shape[:2, index]
        if not last_lag:
            continue
        at_the_end = np.mean(form.carryover.weights(retention, delay, structure.max_lag)[-1] > 0.3)
        if form.carryover.peaks_late and delay.std() > ECHO * last_lag * beta.std(
            *posterior.priors[index].delay
        ):
            echoes.append(name)
        elif at_the_end > 0.5:
            cut_off.append(name)
    concerns = about(
        echoes,
        "The delay of {} only echoes its prior, as happens when an effect is small or absent. "
        "Read the total of its carryover curve, not the shape.",
    ) + about(
        cut_off,
        f"The effect of {{}} is still strong at the last lag ({last_lag}), so some of it is cut "
        "off. Raise `max_lag`.",
    )
    fine = "Each effect's timing fits within `max_lag`."
    return judged("delay", None, fine, concerns, echoes + cut_off)
