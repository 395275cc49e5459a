"""Whatever the parsers are given, they answer or refuse, and never crash or invent a value.

`FUZZ_EXAMPLES=20000 pytest tests/data/test_fuzzing.py` searches for longer, with new seeds.
"""

import json
import os
from datetime import date, timedelta

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mixwell.schemas.columns import Columns
from mixwell.schemas.problems import InvalidInputError
from tests.support.panels import assemble

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))
FUZZED = settings(
    max_examples=EXAMPLES or 60,
    derandomize=not EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def made_of(pieces, most):
    return st.lists(st.sampled_from(pieces.split("~")), max_size=most).map("".join)


NUMBERS = made_of(
    "0~1~9~12~000~234~99999999999~.~,~'~ ~-~+~(~)~%~$~€~EUR~e~E308~NA~nan~inf~\u2212~\u0663~\uff11",
    6,
)
DATES = made_of(
    "2024~1999~0000~9999~24~01~02~12~13~29~31~53~0~-~/~.~ ~W~Q~Jan~Feb~März~T~ 00:00~ 25:61~Z~Mon ~"
    "st~年~月~\u0663",
    7,
)
ANY_DAY = st.builds(
    format,
    st.dates(),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%y", "%m.%d.%Y", "%b-%y", "%Y%m", "%G-W%V"]),
)
WORDS = st.sampled_from(
    ["", "a", "^a$", "*", "week", "Total", "Source: x", "true", "\0", "column_1"]
)
CELLS = NUMBERS | DATES | ANY_DAY | WORDS
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "header_row": st.integers(1, 4),
        "decimal": st.sampled_from(["point", "comma"]),
        "date_order": st.sampled_from(["dmy", "mdy", "ymd"]),
        "date_format": made_of("%d~%m~%Y~%G~%V~%s~%z~%~%Q~%.f~-", 3).filter(bool),
        "missing": st.lists(CELLS.filter(bool), max_size=2),
        "text": st.lists(st.just("a"), max_size=1),
        "blank_as_zero": st.lists(st.just("a"), max_size=1),
    },
)


def table_or_none(read, content, **options):
    try:
        table, description = read(content, **options)
    except InvalidInputError as error:
        assert error.problems[0].message
        return None
    assert json.loads(description.model_dump_json())["rows"] == table.height > 0
    assert set(table.dtypes) <= {pl.Int64, pl.Float64, pl.Boolean, pl.Date, pl.String}
    return table


@FUZZED
@given(
    cells=st.one_of(
        st.lists(kind, min_size=1, max_size=5) for kind in (NUMBERS, DATES, ANY_DAY, CELLS)
    ),
    name=st.sampled_from(["a", "week"]),
    options=OPTIONS,
)
def test_any_cells_keep_their_rows(read, cells, name, options):
    content = json.dumps([{name: cell} for cell in cells])
    if (table := table_or_none(read, content, **options)) is not None:
        assert table.height == len(cells)


@FUZZED
@given(
    rows=st.lists(st.lists(CELLS | st.just('"'), max_size=4), max_size=6),
    header=st.sampled_from([[], [["a", "b"]], [["a", "", "week"]]]),
    delimiter=st.sampled_from(",;\t"),
    options=OPTIONS,
)
def test_any_page_is_read_or_refused(read, rows, header, delimiter, options):
    content = "\n".join(delimiter.join(row) for row in header + rows)
    if (table := table_or_none(read, content, **options)) is not None:
        assert table.height < len(header + rows)


@FUZZED
@given(
    rows=st.lists(
        st.lists(CELLS | st.booleans() | st.floats(-1e300, 1e300) | st.dates(), max_size=3),
        max_size=5,
    ),
    options=OPTIONS,
)
def test_any_sheet_is_read_or_refused(read, workbook, rows, options):
    if (table := table_or_none(read, workbook(Data=[["a", "b"], *rows]), **options)) is not None:
        assert table.height <= len(rows)


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | CELLS | st.just([])
RECORDS = st.lists(st.dictionaries(WORDS, VALUES, max_size=3), min_size=1, max_size=4)


@FUZZED
@given(rows=RECORDS, place=st.integers(0, 80), damage=made_of('[~]~{~}~,~"~ ~\n~\\~é', 2))
def test_json_is_read_only_if_it_is_valid(read, rows, place, damage):
    text = json.dumps(rows)
    text = text[: place + 2] + damage + text[place + 2 :]
    if (table := table_or_none(read, text)) is not None:
        assert table.height == len(json.loads(text))


@FUZZED
@given(
    times=st.one_of(
        st.lists(kind, min_size=1, max_size=8)
        for kind in (
            st.dates(),
            st.integers(0, 40).map(lambda weeks: date(2024, 1, 1) + timedelta(weeks=weeks)),
            st.integers(-(2**53), 2**53),
            st.integers(202_300, 202_460) | st.integers(45_000, 45_030),
            DATES,
        )
    ),
    sites=st.lists(st.sampled_from("ab"), min_size=8, max_size=8),
)
def test_any_times_give_periods_that_rise_within_each_group_or_are_refused(times, sites):
    table = pl.DataFrame({"week": times, "site": sites[: len(times)], "y": range(len(times))})
    try:
        panel, _ = assemble(table, Columns(target="y", time="week", group="site"))
    except InvalidInputError as error:
        assert error.problems[0].message
        return
    places = list(zip(panel.group, panel.period, strict=True))
    assert places == sorted(set(places))
    assert len(places) == len(times)
    assert panel.period.min() == 0
