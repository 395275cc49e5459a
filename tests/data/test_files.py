import gzip
import io
import json
import zipfile
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
import xlwt

from mixwell.ingest.export import write_table
from mixwell.ingest.limits import Limits, TooLargeError

CLEAN = "week,site,screens,tv\n2024-01-01,Zürich,3,1.5\n2024-01-08,007,0,20\n2024-01-15,NA,4,0.25\n"
HEADER, *LINES = CLEAN.splitlines(keepends=True)
NAMES = ["week", "site", "screens", "tv"]
ROWS = [
    (date(2024, 1, 1), "Zürich", 3, 1.5),
    (date(2024, 1, 8), "007", 0, 20),
    (date(2024, 1, 15), "NA", 4, 0.25),
]
TABLE = pl.DataFrame(ROWS, schema=NAMES, orient="row")


def export(table, format):
    file = io.BytesIO()
    write_table(table, format, file)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "spaces around everything": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",Zürich", ', "Zürich"'),
    "title": "Screens, by site\n\n" + CLEAN,
    "export details": "Report,Weekly,,\nExported,2024-02-01,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": ",,Outcome,Media\n" + CLEAN,
    "units": HEADER + ",,count,EUR\n" + "".join(LINES),
    "a thousand rows of commas": CLEAN + ",,,\n" * 1000,
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows only": HEADER + "".join(LINES).replace("\n", ",\n"),
    "totals": CLEAN + "Total,,7,21.75\n",
    "totals under the group": CLEAN + ",Grand Total,7,21.75\n",
    "totals labelled in a cell too many": HEADER + ",,7,21.75,Grand total\n" + "".join(LINES),
    "footnote": CLEAN + "\nSource: finance\n",
    "header repeated": HEADER + LINES[0] + HEADER + "".join(LINES[1:]),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(data=CLEAN),
    "Parquet": export(TABLE, "parquet"),
    "Parquet in gzip": gzip.compress(export(TABLE, "parquet")),
    "JSON": export(TABLE, "json"),
    "JSON lines": TABLE.write_ndjson(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_clean_table(read, form):
    table, _ = read(FORMS[form])
    assert (table.columns, table.rows()) == (NAMES, ROWS)


def test_what_was_skipped_is_told(read):
    notes = read("Title\n" + FORMS["totals"])[1].notes
    assert notes == ["Skipped 1 line above the header.", "The totals row `Total` was skipped."]


def test_a_site_named_total_and_a_row_of_missing_values_are_data(read):
    assert read("site,y\nShell,1\nTotal,2\n")[0].height == 2
    assert read("site,x,y\nA,NA,NA\nB,1,2\nC,3,4\n")[0].row(0) == ("A", None, None)


def test_a_row_with_a_word_for_its_number_is_kept_for_the_fit_to_name(read):
    assert read("site,x,y\nA,1,2\nB,3,4\nC,5,6\nD,pending,\n")[0]["x"][3] == "pending"
    assert read("month,y\nJan 2016,1\nFeb 2016,2\nTotal,3\n")[0]["y"].to_list() == [1, 2]
    assert read("site,y\nA,1\nB,2\nSource: finance\n")[0].height == 2


def test_headers_keep_their_marks_and_an_index_column_gets_a_name(read):
    table, _ = read(", Men's TV ,tv,tv.2,Télé,^.*$,*\n0,1,2,3,4,5,6\n1,1,2,3,4,5,6\n")
    assert table.columns == ["column_1", "Men's TV", "tv", "tv.2", "Télé", "^.*$", "*"]
    assert table.row(0) == (0, 1, 2, 3, 4, 5, 6)


def test_a_single_column_and_a_table_of_words_are_read(read):
    assert read("y\n1\n2\n")[0].to_dicts() == [{"y": 1}, {"y": 2}]
    assert read("site,country\nA,DE\n")[0].to_dicts() == [{"site": "A", "country": "DE"}]


def test_quotes_within_cells_do_not_swallow_rows(read):
    assert read('a,b\n5" disc,1\nx,2\n7" disc,3\n')[0]["b"].to_list() == [1, 2, 3]
    assert read('a,b\n"two\nlines, here",1\nx,2\n')[0]["a"][0] == "two\nlines, here"


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (CLEAN.replace(",20", ",1,200"), "ragged_row", "Line 3 has 5 cells"),
        (CLEAN.replace(",0,20", ",20"), "ragged_row", "Line 3 has 3 cells"),
        (CLEAN.replace("007", '"007'), "unclosed_quote", "line 3"),
        (CLEAN.replace("tv", "screens"), "duplicate_column", "3 and 4"),
        ("".join(LINES), "no_header", "header_row"),
        (HEADER, "no_rows", "no rows"),
        ("", "empty_file", "empty"),
        (gzip.compress(CLEAN.encode())[:-12], "unreadable_file", "damaged"),
        (export(TABLE, "parquet")[:-30], "unreadable_file", "damaged"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\x01\x02", "unreadable_file", "CSV"),
        (zipped(**{"xl/workbook.xml": "", "xl/worksheets/a.xml": "<c"}), "unreadable_file", "dam"),
        (zipped(a=CLEAN, b=CLEAN), "unreadable_file", "`a`, `b`"),
        ('// Export\n[{"a": 1}]', "unreadable_file", "comments"),
        ('[{"a": 1},', "unreadable_file", "JSON"),
        ('{"rows": [{"a": 1}]}', "nested_column", "`rows`"),
    ],
    ids=lambda value: str(value)[:15],
)
def test_a_broken_file_is_refused_with_its_cause(read, refusal, content, code, words):
    assert words in refusal(read, content)[code].message


def test_options_settle_the_encoding_and_the_header(read, refusal):
    assert read("a,b\n東京,1\n".encode("shift_jis"), encoding="shift_jis")[0]["a"][0] == "東京"
    assert "wrong_encoding" in refusal(read, CLEAN, encoding="klingon")
    assert read("id,2019,2020\na,1,2\n", header_row=1)[0].columns == ["id", "2019", "2020"]


def test_a_workbook_may_hold_real_dates_or_text_under_a_title(read, workbook):
    as_text = [(f"{day:%d.%m.%Y}", site, str(y), f"{tv} €") for day, site, y, tv in ROWS]
    for rows in (ROWS, as_text, ROWS[:1] + as_text[1:], [*ROWS, ("Total", None, 7, 21.75)]):
        table, _ = read(workbook(Data=[[], ["Weekly screens"], [], NAMES, *rows]))
        assert (table.columns, table.rows()) == (NAMES, ROWS)


def test_a_workbooks_real_numbers_are_exact_whatever_its_text_says(read, workbook):
    rows = [["a", "b", "c"], [1.234, "1,5", 1.2345678901234e-12], [2.345, "1.234", 1]]
    assert read(workbook(Data=rows))[0].row(1) == (2.345, 1234, 1)
    assert read(workbook(Data=rows))[0]["c"][0] == 1.2345678901234e-12
    rows = [["a", "b"], [1.234, "1,5"], ["-", "2,5"]]
    assert read(workbook(Data=rows))[0]["a"].to_list() == [1.234, 0]


def test_a_sheet_must_be_chosen_only_among_several_tables(read, refusal, workbook):
    assert read(workbook(About=[["Read me"]], Data=[NAMES, *ROWS]))[0].rows() == ROWS
    content = workbook(Old=[NAMES, ROWS[0]], New=[NAMES, *ROWS])
    assert "`Old`, `New`" in refusal(read, content)["ambiguous_sheet"].message
    assert read(content, sheet="New")[0].rows() == read(content, sheet="2")[0].rows() == ROWS
    assert "Did you mean `New`?" in refusal(read, content, sheet="new")["unknown_sheet"].message


def test_parquets_own_types_become_ours(read):
    table = pl.DataFrame(
        {
            "day": pl.Series([datetime(2024, 1, 1)] * 2).dt.replace_time_zone("Asia/Tokyo"),
            "geo": pl.Series(["a", "b"], dtype=pl.Categorical),
            "cost": pl.Series(["1.25", "2"]).cast(pl.Decimal(9, 2)),
            "y": pl.Series([float("nan"), float("inf")], dtype=pl.Float32),
        }
    )
    found, description = read(export(table, "parquet"))
    assert found.row(0) == (date(2024, 1, 1), "a", 1.25, None)
    assert description.columns[3].max is None


def test_text_that_looks_like_a_formula_is_exported_as_text_and_comes_back(read):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "'=1", "a=b"]
    table = pl.DataFrame({"=name": texts, "n": range(-3, 3)})
    assert export(table, "csv").decode().splitlines() == [
        "'=name,n", "'=1+1,-3", "'+A1,-2", "'-A1,-1", "'@SUM(A1),0", "''=1,1", "a=b,2",
    ]  # fmt: skip
    assert read(export(table, "csv"))[0].equals(table)
    assert json.loads(export(table, "json"))[0] == {"=name": "=1+1", "n": -3}


def far_corners():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(900, 99, 1)
    return file.getvalue()


def test_a_file_past_a_limit_is_refused_however_small_it_is_packed(read, workbook):
    long = "a,b\n" + "1,2\n" * 1001
    names = [f"c{index}" for index in range(101)]
    past = {
        "too_large": [
            gzip.compress(b"0" * 1_000_001),
            zipped(data="0" * 1_000_001),
            workbook(Data=[["a"], *[["x" * 30_000]] * 40]),
            export(pl.DataFrame({"a": ["x" * 30_000] * 40}), "parquet"),
        ],
        "too_many_rows": [
            long,
            long * 2,
            export(pl.DataFrame({"a": range(1001)}), "parquet"),
            json.dumps([{"a": 1}] * 1001),
        ],
        "too_many_columns": [
            ",".join(names) + "\n" + ",".join("1" * 101),
            workbook(Data=[names, [1] * 101]),
            json.dumps([{name: 1} for name in names]),
        ],
        "too_many_cells": [far_corners()],
    }
    limits = Limits(upload_bytes=1_000_000, rows=1000, columns=100)
    for code, files in past.items():
        for content in files:
            with pytest.raises(TooLargeError) as raised:
                read(content, limits)
            assert raised.value.problems[0].code == code
    assert read(long.removesuffix("1,2\n"), limits)[0].height == 1000


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#NAME?", "#GETTING_DATA"])
def test_an_error_cell_is_missing_on_any_sheet(read, error):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        for sheet in (book.add_worksheet(), book.add_worksheet()):
            for row, cells in enumerate([["^y$", "site"], [1.234, error], [None, None], [3, "b"]]):
                sheet.write_row(row, 0, cells)
            sheet.write_formula(2, 0, "=A1/0", None, "#REF!")
            sheet.write(2, 1, "a")
        sheet.hide()
    with zipfile.ZipFile(file) as archive:
        members = {n: archive.read(n).replace(b"#REF!", error.encode()) for n in archive.namelist()}
    assert read(zipped(**members))[0].rows() == [(1.234, error), (None, "a"), (3, "b")]


def test_json_gives_one_table_however_it_is_batched(read, monkeypatch):
    rows = [{"a": 1, "c": None}, {}, {"b": "},{ é", "a": 2.5}, {"c": True, "b": 7}]
    whole = read(json.dumps(rows, ensure_ascii=False, indent=1))[0]
    assert whole.rows() == [(1, None, None), (None,) * 3, (2.5, None, "},{ é"), (None, True, "7")]
    monkeypatch.setattr("mixwell.ingest.files.records.BATCH_BYTES", 1)
    assert read("\n".join(map(json.dumps, rows)))[0].equals(whole)


def old_workbook(rows, error_at=None):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet, day = book.add_sheet("Data"), xlwt.easyxf(num_format_str="dd/mm/yyyy")
    for row, cells in enumerate(rows):
        for place, cell in enumerate(cells):
            sheet.write(row, place, cell, *[day] * isinstance(cell, date))
    if error_at:
        sheet.row(error_at[0]).set_cell_error(error_at[1], "#NAME?")
    book.save(file)
    return file.getvalue()


def test_an_xls_file_may_hold_real_dates_or_text_under_a_title(read):
    as_text = [(f"{day:%d.%m.%Y}", site, str(y), f"{tv} €") for day, site, y, tv in ROWS]
    for rows in (ROWS, as_text, [*ROWS, ("Total", None, 7, 21.75)]):
        table, _ = read(old_workbook([["Weekly screens"], [], NAMES, *rows]))
        assert (table.columns, table.rows()) == (NAMES, ROWS)


def test_an_xls_file_has_the_limits_and_the_error_cells_of_any_workbook(read, refusal):
    content = old_workbook([["a", "b"], [1, 1.234], [2], [3, 4]], error_at=(2, 1))
    assert read(content)[0].rows() == [(1, 1.234), (2, None), (3, 4)]
    limits = Limits(upload_bytes=1_000_000)
    assert "too_large" in refusal(read, old_workbook([["a"], *[["x" * 30_000]] * 40]), limits)
    assert "too_many_cells" in refusal(read, old_workbook([["a"]], error_at=(900, 99)), limits)
