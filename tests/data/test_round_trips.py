"""Random tables, spelled in random ways, come back right or are refused. Never wrong."""

import csv
import io
from datetime import date, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from mixwell.schemas.problems import InvalidInputError

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)
EUROPEAN = str.maketrans(",.", ".,")
AMOUNTS = ["{:.2f}", "{:,.2f}", "${:,.2f} ", "{:,.2f} €", "{:.12e}"]
DATES = [
    "%Y-%m-%d",
    "%d.%m.%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%d %b %Y",
    "%Y-%m-%d 00:00:00",
    "%G-W%V-%u",
]
SITES = ["007", "NA", "na", "Zürich", "O'Neil, Inc.", 'the "A" site', "a;b", "12"]


@st.composite
def tables(draw):
    start = draw(st.dates(date(1995, 1, 1), date(2040, 1, 1)))
    step, length = draw(st.sampled_from([1, 7, 14])), draw(st.integers(2, 25))
    cents = st.integers(-(10**10), 10**10).map(lambda cents: cents / 100)
    cells = st.tuples(st.sampled_from(SITES), st.none() | cents, st.integers(0, 10**7))
    rows = [(start + timedelta(step * index), *draw(cells)) for index in range(length)]
    rows.append((start, "Zürich", 0.25, 1))
    return draw(st.permutations(rows))


def spelled(rows, dates, amounts, mark, blank):
    def number(spelling, value):
        return spelling.format(value).translate(EUROPEAN if mark == "comma" else {})

    return [
        [f"{day:{dates}}", site, blank if y is None else number(amounts, y), number("{:,}", x)]
        for day, site, y, x in rows
    ]


def read_or_ask(read, content, dates):
    try:
        return read(content)[0]
    except InvalidInputError as error:
        assert [problem.code for problem in error.problems] == ["ambiguous_date"]
        return read(content, date_order="mdy" if dates.startswith("%m") else "dmy")[0]


SPELLINGS = {
    "rows": tables(),
    "dates": st.sampled_from(DATES),
    "amounts": st.sampled_from(AMOUNTS),
    "mark": st.sampled_from(["point", "comma"]),
    "blank": st.sampled_from(["", "NA", "#N/A"]),
    "title": st.sampled_from([[], [["Weekly report"], []]]),
}
HEADER = [" Date", "Site ", "Chiffre d'affaires", "TV"]


@SEEDED
@given(
    **SPELLINGS,
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_survives_any_delimited_spelling(
    read, rows, dates, amounts, mark, blank, title, delimiter, encoding, ending, quoting
):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([*title, HEADER, *spelled(rows, dates, amounts, mark, blank), [""] * 4])
    table = read_or_ask(read, file.getvalue().encode(encoding), dates)
    assert (table.columns, table.rows()) == ([name.strip() for name in HEADER], rows)


@settings(SEEDED, max_examples=20)
@given(**SPELLINGS, as_text=st.booleans())
def test_a_table_survives_a_workbook(
    read, workbook, rows, dates, amounts, mark, blank, title, as_text
):
    cells = spelled(rows, dates, amounts, mark, blank) if as_text else rows
    assert read_or_ask(read, workbook(Data=[*title, HEADER, *cells]), dates).rows() == rows


@settings(SEEDED, max_examples=100)
@given(st.text(',;"\n\t -.0123a%/é[]{}:', max_size=40) | st.binary(max_size=20))
def test_any_content_is_read_or_refused_but_never_crashes(read, content):
    try:
        table, description = read(content)
    except InvalidInputError as error:
        assert error.problems[0].message
    else:
        assert description.rows == table.height > 0
