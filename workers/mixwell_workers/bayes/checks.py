"""Health checks on the chains and on what the posterior learned."""

import numpy as np
from scipy.special import logit
from scipy.stats import beta, truncnorm

from mixwell.schemas.results import Check, Verdict
from mixwell_workers.analysis.checks import about, judged
from mixwell_workers.bayes.convergence import GOOD_ESS, GOOD_R_HAT, USABLE_ESS, USABLE_R_HAT
from mixwell_workers.bayes.model import Draws
from mixwell_workers.bayes.posterior import Quantity
from mixwell_workers.bayes.rough import RoughFit
from mixwell_workers.bayes.sampling import Sampled

# A posterior whose sd is above this part of its prior's has learned little.
ECHO = 0.75
RUN_LONGER = "Raise `draws` and `warmup`, or give the model fewer things to tell apart."


def sampler_checks(sampled: Sampled, found: list[Quantity]) -> list[Check]:
    convergence, divergent = sampled.convergence, sampled.values["divergent__"]
    r_hat, ess = convergence.worst_r_hat, convergence.least_ess
    worst = found[int(convergence.r_hat.argmax())]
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


def learning_check(rough: RoughFit, draws: Draws) -> Check:
    """Whether the data said anything about the size of each channel's effect."""
    draws, ratios = draws.thinned(100), {}
    for space, name in zip(rough.spaces, rough.design.panel.channels, strict=True):
        retention, delay, half, slope = draws.shape[:, space.channel]
        last_lag = max(rough.design.structure.max_lag - 1, 1)
        shapes = np.vstack([logit([retention, delay / last_lag]), np.log([half, slope])])
        size = draws.coefficient[space.channel] * space.terms(shapes)[1]
        mean, sd = space.prior.size[0], rough.size_sd[space.channel]
        prior_sd = sd * (truncnorm.std(-mean / sd, np.inf) if space.prior.positive else 1)
        ratios[name] = float(size.std() / prior_sd)
    echoes = [name for name, ratio in ratios.items() if ratio > ECHO]
    concerns = about(
        echoes,
        "The effect of {} is little more than its prior. That means the data cannot tell, not that "
        "there is no effect. Vary the exposure more, or add a lift test or an `roi` prior.",
    )
    fine = "The data inform every effect."
    return judged("prior_only", max(ratios.values()), fine, concerns, echoes)


def delay_check(rough: RoughFit, draws: Draws) -> Check:
    """Whether the timing of each effect was learned, and fits within `max_lag`."""
    structure, echoes, cut_off = rough.design.structure, [], []
    last_lag = structure.max_lag - 1
    for space, name in zip(rough.spaces, rough.design.panel.channels, strict=True):
        form = structure.channels[space.channel]
        retention, delay = draws.shape[:2, space.channel]
        if not last_lag:
            continue
        at_the_end = np.mean(form.weights(retention, delay, structure.max_lag)[-1] > 0.3)
        if form.delayed and delay.std() > ECHO * last_lag * beta.std(*space.prior.delay):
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
