import pytest

from mixwell.report.advice import rating
from mixwell.report.findings import fit_findings
from mixwell.report.opening import opening
from mixwell.report.voice import Voice
from mixwell.schemas.base import Estimate
from mixwell.schemas.results import Check, Cost, FitSummary, Health, Parameter
from mixwell.schemas.scenarios import ScenarioSummary


def estimate(mean, half):
    return {"mean": mean, "lower": mean - half, "upper": mean + half}


def fit(verdict="pass", model=None, top=None, total=None, check="r", **channels):
    """Each channel is a mean and half an interval's width, on a spend of 100."""
    results = [
        {
            "channel": name,
            "spend": 100,
            "contribution": estimate(mean, half),
            "roi": estimate(mean / 100, half / 100),
            "marginal_roi": estimate(mean / 200, half / 200),
            "probability_positive": 0.5,
        }
        for name, (mean, half) in channels.items()
    ]
    request = {
        "dataset_id": "d",
        "columns": {"target": "sales", "channels": list(channels)},
        "model": {"family": "bayes", **(model or {})},
    }
    request |= top or {}
    if total:
        spend, (mean, half) = 100 * len(channels), total
        roi = Estimate(**estimate(mean / spend, half / spend))
        total = {"target": 5_000, "spend": spend, "contribution": estimate(mean, half), "roi": roi}
        total |= {"share": estimate(mean / 5_000, half / 5_000), "cost_per_outcome": Cost.of(roi)}
    health = {
        "verdict": verdict,
        "checks": [{"name": check, "verdict": verdict, "message": "Why."}],
    }
    return FitSummary(
        request=request, health=health, metrics={}, parameters=[], channels=results, total=total
    )


def told(summary):
    return " ".join(fit_findings(summary))


def test_a_clear_leader_is_named_with_its_interval():
    text = told(fit(radio=(100, 20), tv=(500, 50)))

    assert "`tv` added the most to `sales`: 500 (90% interval 450 to 550)." in text
    assert "a clear case" in text
    assert "may have" not in text


def test_a_lead_within_the_uncertainty_is_not_passed_off_as_clear():
    text = told(fit(radio=(480, 50), tv=(500, 50)))

    assert "`radio` may have added as much" in text
    assert "The intervals overlap" in text


def test_a_channel_whose_interval_holds_zero_is_never_the_leader():
    text = told(fit(radio=(100, 20), tv=(500, 600)))

    assert "added the most" not in text
    assert "cannot tell the contribution of `tv`" in text


def test_a_negative_effect_is_told_as_something_to_check():
    text = told(fit(tv=(-500, 50)))

    assert "No channel clearly raised `sales`." in text
    assert "went with a fall" in text


def test_a_failed_fit_advises_no_move():
    assert "moving" not in told(fit("fail", radio=(100, 20), tv=(500, 50)))


def test_a_run_on_the_priors_alone_has_no_findings_about_channels():
    assert "tv" not in told(fit(model={"prior_only": True}, tv=(500, 50)))


def test_a_scenario_inherits_the_verdict_of_its_fit_and_never_passes_without_it():
    nothing, total = estimate(0, 0), estimate(900, 90)
    scenario = ScenarioSummary(
        request={"fit_id": "f", "interval": 0.9},
        target="sales",
        start=1,
        end=9,
        **dict.fromkeys(["total", "expected_total", "base_total"], total),
        difference=nothing,
        probability_positive=0,
        after_end={"periods": 3, "effect": nothing, "difference": nothing},
        channels=[],
    )

    failed = opening(scenario, fit("fail"))
    assert (failed.verdict, failed.concerns) == ("fail", ["About the fit: Why."])
    assert opening(scenario, fit("pass")).verdict == "pass"
    assert opening(scenario, None).verdict == "review"


def test_an_estimate_that_is_mostly_its_prior_is_not_passed_off_as_proven():
    summary = fit(radio=(100, 20), tv=(500, 50))
    rows = [
        row.model_copy(update={"evidence": evidence})
        for row, evidence in zip(summary.channels, (0.9, 0.1), strict=True)
    ]

    text = told(summary.model_copy(update={"channels": rows}))

    assert "`radio` raised `sales`" in text
    assert "`tv` (450 to 550) is more assumed than measured" in text
    assert "a clear case" not in text


def test_the_total_comes_first_and_can_be_clear_when_no_channel_is():
    found = fit_findings(fit(total=(1_000, 200), radio=(500, 600), tv=(500, 600)))

    assert found[0].startswith("All paid channels together raised `sales` by 1,000 (90% interval")
    assert "20% of the total" in found[0]
    assert "No channel" not in " ".join(found)


def test_sentences_use_labels_and_the_currency_and_name_what_is_below_break_even():
    channels = [{"name": "tv", "label": "Television"}, {"name": "radio", "label": "Local radio"}]
    top = {"currency": "€", "columns": {"target": "sales", "channels": channels}}

    text = told(fit(top=top, total=(540, 60), radio=(40, 20), tv=(500, 50)))

    assert "`Television` added the most to `sales`: €500 (€450 to €550)." in text
    assert "`Local radio` (€0.40) is below break-even" in text
    assert "Spend less on `Local radio`" in text
    assert "`tv`" not in text


def test_a_margin_moves_break_even():
    text = told(fit(top={"break_even": 6}, total=(500, 50), tv=(500, 50)))

    assert "`tv` (5.00) is below break-even, which is 6.00" in text


@pytest.mark.parametrize(
    ("columns", "top", "is_money"),
    [
        ({"target": "net_revenue"}, {}, True),
        ({"target": "y"}, {"currency": "$"}, True),
        ({"target": "orders", "value": "basket"}, {}, True),
        ({"target": "y"}, {}, False),
        ({"target": "sales_units"}, {"currency": "$"}, False),
        ({"target": "sales", "channels": ["tv_grps"]}, {}, False),
    ],
)
def test_only_money_for_money_has_a_break_even(columns, top, is_money):
    top = top | {"columns": {"channels": ["tv"]} | columns}

    assert Voice.of(fit(top=top, total=(500, 50), tv=(500, 50))).in_money == is_money


def test_a_doubt_about_causes_softens_the_findings_and_advises_no_move():
    summary = fit("review", check="future_exposure", total=(600, 60), radio=(100, 20), tv=(500, 50))
    text = told(summary)

    assert "may not be cause and effect" in text
    assert not [word for word in ("raised", "helped", "clear case", "Spend less") if word in text]
    assert {rating(row, summary) for row in summary.channels} == {"In doubt"}


def test_a_cost_has_no_limit_where_the_return_may_be_zero():
    assert Cost.of(Estimate(mean=0.04, lower=-0.01, upper=0.1)) == Cost(
        mean=25, lower=10, upper=None
    )
    assert Cost.of(Estimate(mean=-0.04, lower=-0.1, upper=0.1)) is None


def test_a_doubt_about_one_channel_leaves_the_others_findings():
    summary = fit("review", total=(600, 60), radio=(100, 20), tv=(500, 50))
    doubt = Check(name="future_exposure", verdict="review", message="Why.", channels=["radio"])

    text = told(summary.model_copy(update={"health": Health.of([doubt])}))

    assert "`tv` added the most" in text
    assert "Do not change `radio`" in text and "Spend less" not in text


def test_a_fit_with_no_channels_opens_with_its_controls():
    summary = fit(model={"likelihood": "poisson"})
    slope = Parameter(name="control", term="arm=drug", sd=0.1, **estimate(-0.3, 0.2))
    level = slope.model_copy(update={"name": "intercept", "term": None})
    table = opening(summary.model_copy(update={"parameters": [level, slope]})).table

    assert "log scale" in table.heads[1]
    assert [[cell.text for cell in row] for row in table.rows] == [
        ["arm=drug", "\N{MINUS SIGN}0.300"]
    ]


def measured(summary, evidence):
    rows = [row.model_copy(update={"evidence": evidence}) for row in summary.channels]
    return summary.model_copy(update={"channels": rows})


def test_no_figure_is_precise_while_the_baseline_is_implausible():
    for check, expected in (("r", "Precise"), ("baseline", "Rough")):
        summary = measured(fit("review", check=check, tv=(500, 50)), 0.99)
        assert rating(summary.channels[0], summary) == expected


def test_an_assumed_figure_is_not_said_to_be_probably_below_break_even():
    summary = fit(tv=(60, 100), radio=(300, 100))

    assert "probably below break-even" in told(measured(summary, 0.9))
    assert "below break-even" not in told(measured(summary, 0.2))
