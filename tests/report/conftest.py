from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import mixwell
from tests.support.commands import needed

HOSTILE = [
    "<script>alert(1)</script>",
    "__proto__",
    "a.b[0] {{7*7}}",
    'it\'s "q" `b` \\',
    "x" * 150,
]


@pytest.fixture(scope="session")
def client(stack):
    with mixwell.Client(stack) as client:
        yield client


@pytest.fixture(scope="session")
def sites(client):
    """A short Bayesian fit, whose health is `fail`, of more sites than are drawn."""
    data = client.simulate(sites=26, min_periods=20, max_periods=24, intercept=0).summary
    model = {"family": "bayes", "chains": 1, "draws": 50, "warmup": 50, "max_lag": 5}
    return client.fit(data.dataset_id, data.columns, model).wait()


@pytest.fixture(scope="session")
def hostile(client):
    """A forest with 20 channels, where names and groups try to be markup or code."""
    random, weeks = np.random.default_rng(0), 60
    channels = HOSTILE + [f"channel {number}" for number in range(15)]
    spend = random.gamma(2, 50, (2 * weeks, 20))
    target = '</title><img src=x onerror="alert(2)">\\'
    frame = pl.DataFrame(
        {
            "<i>geo": np.repeat(["constructor", "</text><script>alert(3)</script>"], weeks),
            "week": [date(2024, 1, 1) + timedelta(weeks=week) for week in range(weeks)] * 2,
            target: 9_000 + spend @ np.linspace(9, 1, 20) + random.normal(0, 50, 2 * weeks),
            **dict(zip(channels, spend.T, strict=True)),
        }
    )
    columns = {"target": target, "time": "week", "group": "<i>geo", "channels": channels}
    model = {"family": "forest", "trials": 3, "objectives": ["rmse", "rssd"], "n_estimators": 5}
    return client.fit(client.upload(frame, name="<b>file"), columns, model).wait()


@pytest.fixture(scope="session")
def changed(client, hostile):
    """A breakdown with every kind of chart."""
    spans = {"window": {"start": "2024-07-29"}, "against": {"end": "2024-07-28"}}
    return client.breakdown(hostile, by="quarter", **spans).wait()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = needed("chromium")
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a job's saved report offline. It must ask for nothing, and raise nothing."""
    context = browser.new_context(offline=True, viewport={"width": 1100, "height": 900})
    page, events = context.new_page(), []
    for event in ("request", "dialog", "pageerror", "console"):
        page.on(event, lambda happened: events.append(happened))

    def open_report(run):
        url = run.save_report(tmp_path / "report.html").as_uri()
        page.goto(url)
        assert [getattr(event, "url", event) for event in events] == [url]
        return page

    yield open_report
    context.close()
