"""Reports, in a real browser."""

import numpy as np
import polars as pl
import pytest

from tests.report.conftest import HOSTILE

OVERFLOWS = """() => [document.documentElement, ...document.querySelectorAll('.scrolls')]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.outerHTML.slice(0, 80))"""


def figures(page):
    return page.eval_on_selector_all("figure:has(svg path)", "all => all.map(one => one.id)")


def texts(page, figure):
    return page.locator(f"#{figure} svg text").all_text_contents()


def test_a_report_opens_with_its_verdict_and_findings_and_has_every_picture(opened, sites):
    page = opened(sites)

    assert "Do not act on these figures" in page.inner_text("#verdict")
    assert "effective sample size" in page.inner_text("#verdict")
    assert "90% interval" in page.inner_text("#findings")
    assert (
        page.locator("#findings").bounding_box()["y"]
        < page.locator("svg").first.bounding_box()["y"]
    )
    assert figures(page) == [
        *("waterfall", "break_even"),
        *("contributions", "roi", "marginal_roi", "shares", "decomposition", "response"),
        *("carryover", "swimlane", "ranking", "group_contributions", "fitted", "residuals"),
        "convergence",
    ]
    assert page.locator("#carryover path[stroke-dasharray]").count() == 2, "each channel's truth"
    assert texts(page, "carryover").count("cra") == 1
    assert sum(text.startswith("S") for text in texts(page, "ranking")) == 20
    assert not page.evaluate(OVERFLOWS)


def test_no_chart_refers_to_an_id_that_another_on_the_page_could_share(opened, sites):
    assert opened(sites).locator("svg [id], svg [clip-path]").count() == 0


def test_a_report_fits_a_phone_and_prints_on_a_few_pages(opened, sites):
    page = opened(sites)
    page.set_viewport_size({"width": 380, "height": 800})

    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert 4 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 9


def test_hostile_names_stay_text_and_twenty_channels_stay_on_the_page(opened, hostile):
    page = opened(hostile)

    assert page.locator("script, img, i, b").count() == 0
    assert page.inner_text("h1") == f"What drove {hostile.summary.request.columns.target}"
    assert set(HOSTILE) <= set(page.locator("td").all_text_contents())
    assert {"shap", "pareto", "search", "holdout"} <= set(figures(page))
    for figure in ("contributions", "shares", "response", "carryover", "shap"):
        assert {*HOSTILE[:4], "channel 14"} <= set(texts(page, figure)), figure
    assert "constructor" in texts(page, "group_contributions")
    assert not page.evaluate(OVERFLOWS)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("scenario", ["forecast", "difference", "groups"]),
        ("allocation", ["allocation", "response", "groups", "frontier"]),
        ("comparison", ["shares", "roi", "contributions"]),
    ],
)
def test_decisions_have_reports_that_carry_their_fits_verdict(
    opened, client, sites, kind, expected
):
    if kind == "comparison":
        request = sites.summary.request
        other = client.fit(request.dataset_id, request.columns, request.model, seed=2)
        run = client.compare([sites, other], folds=0)
    elif kind == "scenario":
        run = client.scenario(sites, scale={"cra": 0})
    else:
        run = client.allocate(sites, allow_failed_fit=True)

    page = opened(run)

    assert "Do not act on these figures" in page.inner_text("#verdict")
    assert figures(page) == expected == run.chart_names
    assert not page.evaluate(OVERFLOWS)


def test_the_first_page_of_twenty_channels_fits_on_one_sheet(opened, hostile):
    page = opened(hostile)
    assert {"What to do", "How far to trust each figure"} < set(
        page.locator("#brief h3").all_text_contents()
    )

    page.add_style_tag(content="main > :not(#brief) { display: none }")

    for paper in ("A4", "Letter"):
        assert page.pdf(format=paper).count(b"/Type /Page\n") == 1


def test_a_breakdown_has_a_report_in_which_names_stay_text(opened, changed):
    page = opened(changed)

    assert figures(page) == ["due_to", "waterfall", "parts", "roi", "groups"]
    assert "from the change in spend" in page.inner_text("#findings")
    assert page.locator("script, img, i, b").count() == 0
    assert not page.evaluate(OVERFLOWS)


def test_a_site_that_fell_silent_is_named_on_the_first_page_and_listed(opened, client):
    random, site, week = (
        np.random.default_rng(0),
        np.repeat(list("abcdef"), 40),
        np.arange(240) % 40,
    )
    screens = random.poisson(3, 240) * ((site != "c") | (week < 25))
    table = {"site": site, "week": week, "screens": screens, "visits": random.poisson(0.3, 240)}
    columns = {"target": "screens", "time": "week", "group": "site", "channels": ["visits"]}

    page = opened(client.fit(client.upload(pl.DataFrame(table)), columns, {"family": "bayes"}))

    assert "Probably stopped: c." in page.inner_text("#findings")
    assert "Ask what has changed at c" in page.inner_text("#actions")
    assert (
        page.locator("tbody tr", has_text="stopped").first.locator("td").first.inner_text() == "c"
    )
