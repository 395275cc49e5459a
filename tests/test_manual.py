"""The manual's `sh` and `python` blocks, run as they are written."""

import re
import shutil
import sys

import polars as pl
import pytest

from tests.support.commands import BIN, ROOT, needed, run


def blocks(page):
    text = (ROOT / page).read_text()
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def follow(steps, folder, **variables):
    """All that the steps printed, on one line."""
    printed = []
    for language, code in steps:
        program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        done = run([*program, "-c", code], folder, **variables)
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
        printed += done.stdout.split()
    return " ".join(printed)


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


def test_the_readme_gets_from_a_file_to_a_report_in_one_command(clone):
    printed = follow(blocks("README.md")[:1], clone)

    assert "cannot tell the contribution of `tv`" in printed
    assert (clone / "report.html").read_text().count("<svg") >= 9


def test_the_readme_walks_from_upload_to_shares_with_curl(clone, stack):
    needed("curl"), needed("jq")
    printed = follow(blocks("README.md")[1:], clone, MIXWELL_URL=stack)

    assert printed.count('"effect_share": { "mean"') == 5


def test_the_readme_names_make_targets_that_exist():
    targets = re.findall(r"^make (\S+)", (ROOT / "README.md").read_text(), re.MULTILINE)

    assert targets == ["demo", "serve", "test"]
    assert run([needed("make"), "--dry-run", *targets], ROOT).returncode == 0


@pytest.mark.slow
def test_make_demo_writes_a_report_that_shows_the_truth(tmp_path):
    done = run([needed("make"), "-f", ROOT / "Makefile", "demo", f"BIN={BIN}", "READY="], tmp_path)

    assert done.returncode == 0, done.stderr
    assert "True ROI" in (tmp_path / "mixwell-data/demo/report.html").read_text()


def test_the_trial_tutorial_ends_with_the_schedule_that_it_asks_for(tmp_path, stack):
    printed = follow(blocks("docs/tutorial-trial-sites.md"), tmp_path, MIXWELL_URL=stack)

    assert "The chance of reaching 1,580 `screens` by 2025-03-24" in printed
    assert "Probably stopped" in printed
    visits = pl.read_csv(tmp_path / "schedule/tables/plan.csv")
    assert visits["optimal"].sum() == 120
    assert visits.group_by("time").agg(pl.sum("optimal"))["optimal"].max() <= 12
    assert "Timelines" in (tmp_path / "report.html").read_text()
    assert "Towards the goal" in (tmp_path / "scenario.html").read_text()
    assert "The schedule" in (tmp_path / "allocation.html").read_text()


def test_the_marketing_tutorial_finds_the_useless_channel_and_cuts_it(tmp_path, stack):
    printed = follow(blocks("docs/tutorial-marketing.md"), tmp_path, MIXWELL_URL=stack)

    assert (tmp_path / "revenue.csv").read_text() == (ROOT / "examples/revenue.csv").read_text()
    assert "cannot tell the contribution of `tv`" in printed
    assert "Cut `tv`" in printed
    measured = re.search(r"Measured: (.*?)\. No probe", printed)[1]
    assert "`radio`" in measured and "`print`" in measured
    assert "The best test is of" in printed
    assert "The lift tests agree with the data" in (tmp_path / "report.html").read_text()
    assert "Error in each fold" in (tmp_path / "comparison.html").read_text()
    assert "Why this split" in (tmp_path / "allocation.html").read_text()


def test_the_monday_tutorial_goes_from_raw_exports_to_a_refreshed_batch(clone, stack):
    printed = follow(blocks("docs/tutorial-every-monday.md"), clone, MIXWELL_URL=stack)

    assert "The history of `revenue` has been restated for `boots`." in printed
    channels = pl.read_csv(clone / "monday/tables/channels.csv")
    assert channels["split"].unique().sort().to_list() == ["boots", "sandals", "trainers"]
    assert channels["roi"].to_list() == pytest.approx([3, 1.5] * 3, rel=0.35)
    assert "best_frequency" not in channels.columns
    fits = pl.read_csv(clone / "monday/tables/fits.csv")
    assert fits["forecast"].to_list() == pytest.approx(fits["actual"].to_list(), rel=0.05)
    assert "Since the last fit" in (clone / "monday/boots.html").read_text()


@pytest.mark.slow
def test_the_clients_example_saves_a_report_and_a_chart(clone):
    follow(blocks("docs/client.md"), clone)

    assert (clone / "roi.png").read_bytes().startswith(b"\x89PNG")
    assert (clone / "report.html").exists()


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in _anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")

    assert not broken


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()

    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def _anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
