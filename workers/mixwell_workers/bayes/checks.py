"""Health checks on the chains and on what the posterior learned."""

import numpy as np
from scipy.stats import beta

from mixwell.ingest.findings import figure
from mixwell.schemas.results import Check, Verdict
from mixwell_workers.analysis.checks import about, coverage_check, judged
from mixwell_workers.analysis.holdout import MISSING, TOLERATED_LOSS, Holdout
from mixwell_workers.bayes.chains import Run, Values
from mixwell_workers.bayes.convergence import (
    GOOD_ESS,
    GOOD_R_HAT,
    USABLE_ESS,
    USABLE_R_HAT,
    Convergence,
    split_r_hat,
)
from mixwell_workers.bayes.posterior import Posterior, Quantity

# A posterior whose sd is above this part of its prior's has learned little.
ECHO = 0.75
MOST_CUT_SHORT, GOOD_BFMI = 0.01, 0.3
RUN_LONGER = "Raise `draws` and `warmup`, or give the model fewer things to tell apart."


def _graded(name: str, value: float, good: bool, usable: bool, fact: str, advice: str) -> Check:
    verdict: Verdict = "pass" if good else "review" if usable else "fail"
    message = fact if good else f"{fact} {advice}"
    return Check(name=name, verdict=verdict, message=message, value=value)


def sampler_checks(
    convergence: Convergence, values: Values, reported: list[Quantity]
) -> list[Check]:
    divergent, energy = values["divergent__"], values["energy__"]
    # Large panels cap their trees lower on purpose, so only the usual limit counts.
    cut_short = float(np.mean(values["treedepth__"] >= Run.max_depth))
    bfmi = float((np.mean(np.diff(energy) ** 2, axis=1) / energy.var(axis=1)).min())
    r_hat, ess = convergence.worst_r_hat, convergence.least_ess
    worst = reported[int(convergence.r_hat.argmax())]
    worst_name = f"`{worst.name}`" + (f" of `{worst.term}`" if worst.term else "")

    return [
        _graded(
            "r_hat",
            r_hat,
            r_hat <= GOOD_R_HAT,
            r_hat <= USABLE_R_HAT,
            f"The largest R-hat is {r_hat:.3f}.",
            f"The chains disagree about {worst_name}. {RUN_LONGER}",
        ),
        _graded(
            "ess",
            ess,
            ess >= GOOD_ESS,
            ess >= USABLE_ESS,
            f"The smallest effective sample size is {ess:,.0f}.",
            f"Intervals need {GOOD_ESS}. {RUN_LONGER}",
        ),
        _graded(
            "divergences",
            divergent.sum(),
            not divergent.any(),
            float(divergent.mean()) < 0.01,
            f"{divergent.sum():,.0f} of {divergent.size:,} draws diverged.",
            "The sampler may have missed part of the posterior. Tighten the priors, or drop "
            "`free_slope` or `random_slopes`.",
        ),
        _graded(
            "tree_depth",
            cut_short,
            cut_short <= MOST_CUT_SHORT,
            True,
            f"{cut_short:.1%} of draws reached the limit on tree depth.",
            "That slows the chains, without biasing them. Tighten the priors, or merge channels "
            "that move together.",
        ),
        _graded(
            "energy",
            bfmi,
            bfmi >= GOOD_BFMI,
            True,
            f"The smallest E-BFMI of a chain is {bfmi:.2f}.",
            f"Under {GOOD_BFMI}, chains are slow to reach the tails, so intervals may be too "
            "narrow. Raise `draws`, tighten the priors, or drop `random_slopes`.",
        ),
    ]


def group_check(posterior: Posterior) -> Check:
    """Whether the chains agree about each group's intercept, and its own effects."""
    panel, draws = posterior.design.panel, posterior.draws
    shape = posterior.sampled.values["lp__"].shape
    effects = zip(panel.channels, draws.group_coefficient, strict=True)
    named = {"intercept": draws.intercepts}
    named |= {f"effect of `{name}`": own for name, own in effects if own.size}
    r_hats = np.array([split_r_hat(own.reshape(-1, *shape)) for own in named.values()])
    term, group = np.unravel_index(r_hats.argmax(), r_hats.shape)
    # The largest of many exceeds 1 by chance, the more so in short chains.
    worst, by_chance = float(r_hats.max()), 2 * np.log(r_hats.size) / shape[1]
    return _graded(
        "group_r_hat",
        worst,
        worst <= GOOD_R_HAT + by_chance,
        worst <= USABLE_R_HAT + by_chance,
        f"The largest R-hat of a group's own terms is {worst:.3f}.",
        f"The chains disagree about the {list(named)[term]} in `{panel.group_names[group]}`. "
        f"{RUN_LONGER}",
    )


def holdout_check(holdout: Holdout, interval: float) -> Check:
    """Wide intervals hold anything, so the forecast must also stand up to a naive one."""
    check = coverage_check("holdout", holdout.fitted, interval)
    error, naive = holdout.error(), holdout.error("seasonal_naive")
    fact = f"RMSE is {figure(error)}, against {figure(naive)} for a seasonal-naive forecast."
    if error <= TOLERATED_LOSS * naive:
        return check.model_copy(update={"message": f"{check.message} {fact}"})
    message = f"On the holdout, {fact} The model should beat it. {MISSING}"
    return check.model_copy(update={"verdict": "review", "message": message})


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
