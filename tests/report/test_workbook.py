import io
import signal
import zipfile
from datetime import date

import fastexcel
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from mixwell.cli import app
from mixwell.report.workbook import sheets, writing
from mixwell.report.workbook.flattening import rows_of
from mixwell.report.workbook.writing import Book, Sheet
from tests.support.commands import needed, run

TEXTS = [
    "=1+1",
    "+A1",
    "@SUM(A1)",
    "{=A1}",
    "007",
    "2024-01-01",
    "http://a.b",
    "<r>a & b</r>",
    "_x0041_",
]


def read(content, name):
    return fastexcel.read_excel(content).load_sheet(name, schema_sample_rows=None).to_polars()


def written(path, *tables):
    with Book(path, "Title") as book:
        for name, header, rows in tables:
            book.add_table(Sheet(name, header, rows, rows))
    return path.read_bytes()


def test_a_fits_workbook_has_its_figures_and_tables_as_real_numbers_and_dates(hostile):
    content = hostile.fetch("workbook")

    channels = read(content, "channels")
    assert channels["channel"].to_list() == [one.channel for one in hostile.summary.channels]
    assert channels["roi_lower"].to_list() == pytest.approx(
        [one.roi.lower for one in hostile.summary.channels], rel=1e-14
    )
    assert {*hostile.table_names} < {*fastexcel.read_excel(content).sheet_names}
    fitted = read(content, "fitted")
    assert fitted["time"].dtype.is_temporal()
    assert_frame_equal(fitted.cast({"time": pl.Date}), hostile.table("fitted"), check_dtypes=False)


def test_every_kind_of_job_has_one_that_opens_with_its_verdict(client, sites):
    scenario = client.scenario(sites, scale={"cra": 0})
    content = scenario.fetch("workbook")

    assert "Do not act on these figures" in " ".join(read(content, "overview")[:, 0].drop_nulls())
    figures = {row[0]: row[2:] for row in read(content, "summary").rows()}
    difference = scenario.summary.difference
    assert figures["difference"] == pytest.approx((difference.lower, difference.upper))
    simulation = client.simulate(sites=2).wait()
    assert {*read(simulation.fetch("workbook"), "truth_channels")["channel"]} == {"cra", "msl"}
    assert "workbook" in simulation.job.links


def test_download_saves_the_workbook_and_the_channel_table(stack, sites, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda number, handler: handler)
    words = ["download", sites.id, "--to", str(tmp_path), "--only", "workbook", "channels"]
    assert CliRunner().invoke(app, words, env={"MIXWELL_URL": stack}).exit_code == 0

    saved = read((tmp_path / "workbook.xlsx").read_bytes(), "channels")
    assert_frame_equal(pl.read_csv(tmp_path / "channels.csv"), saved, check_dtypes=False)


def test_libreoffice_shows_text_as_typed_and_numbers_in_their_formats(tmp_path):
    rows = [(text, date(2024, 3, 4), 1234567.891, 0.1234, 2.71828) for text in TEXTS]
    header = ["=name", "time", "spend", "spend_share", "roi"]
    content = written(tmp_path / "book.xlsx", ("channels", header, rows))
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")

    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    as_shown = "csv:Text - txt - csv (StarCalc):44,34,76"
    run([needed("soffice"), profile, "--headless", "--convert-to", as_shown, "book.xlsx"], tmp_path)

    shown = pl.read_csv(tmp_path / "book.csv", infer_schema=False)
    assert shown.columns == header
    assert shown.rows() == [(text, "2024-03-04", "1,234,568", "12.3%", "2.72") for text in TEXTS]


def test_what_excel_cannot_hold_is_written_as_near_as_it_can(tmp_path):
    rows = [(float("nan"), float("inf"), date(1850, 1, 1), "x" * 40_000)]
    names = ["a/b" + "c" * 40, "A?b" + "c" * 50]
    content = written(tmp_path / "book.xlsx", *((name, [*"abcd"], rows) for name in names))

    assert fastexcel.read_excel(content).sheet_names == ["a_b" + "c" * 28, f"A_b{'c' * 23} (2)"]
    assert read(content, 0).row(0) == (None, "inf", "1850-01-01", "x" * 32_767)


def test_a_long_table_goes_on_in_more_sheets_and_a_vast_one_is_named(tmp_path, monkeypatch):
    class Outputs:
        job = type("Job", (), {"id": "id"})
        table_names = ("vast", "long")

        def file(self, name):
            pl.select(n=pl.int_range(50 if "vast" in name else 25)).write_parquet(
                tmp_path / "table"
            )
            return (tmp_path / "table").read_bytes()

    monkeypatch.setattr(writing, "SHEET_ROWS", 11)
    monkeypatch.setattr(sheets, "MOST_CELLS", 60)
    remarks = []
    with Book(tmp_path / "book.xlsx", "Title") as book:
        for sheet in sheets._of_tables(Outputs(), remarks):
            book.add_table(sheet)

    content = (tmp_path / "book.xlsx").read_bytes()
    parts = [read(content, name)["n"] for name in ("long", "long (2)", "long (3)")]
    assert pl.concat(parts).to_list() == list(range(25))
    assert "50 rows are too many. It is at /v1/jobs/id/tables/vast" in remarks[0]


def test_nested_results_become_rows():
    organic = {"channel": "email", "roi": None, "notes": ["a", "b"], "lag": []}
    paid = {"channel": "tv", "roi": {"mean": 2, "lower": 1}, "notes": [], "lag": [0, 1]}
    assert rows_of([organic, paid]) == [
        {"channel": "email", "roi": None, "roi_lower": None, "lag": None, "notes": "a, b"},
        {"channel": "tv", "roi": 2, "roi_lower": 1, "lag": 0, "notes": None},
        {"channel": "tv", "roi": 2, "roi_lower": 1, "lag": 1, "notes": None},
    ]
