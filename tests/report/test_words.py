import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixwell.report import vega, words
from mixwell.schemas.base import Estimate

MINUS = "\N{MINUS SIGN}"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (0.012345, "0.0123"),
        (1.2, "1.20"),
        (999.6, "1,000"),
        (4567.4, "4,567"),
        (78_940, "78.9k"),
        (999_999, "1.00M"),
        (-2.5e9, f"{MINUS}2.50B"),
        (3e-7, "3.00e-07"),
    ],
)
def test_numbers_are_short(value, text):
    assert words.number(value) == text


@settings(derandomize=True)
@given(st.floats(-1e100, 1e100))
def test_a_number_reads_back_to_within_half_a_percent(value):
    text = words.number(value).replace(MINUS, "-").replace(",", "")
    for letter, power in zip("kMBT", (3, 6, 9, 12), strict=True):
        text = text.replace(letter, f"e{power}")

    assert float(text) == pytest.approx(value, rel=0.0051)


def test_a_narrow_interval_gets_enough_figures_to_tell_its_ends_apart():
    estimate = Estimate(mean=23_420_000, lower=23_410_000, upper=23_436_000)

    assert words.with_span(estimate) == "23.420M (23.410M to 23.436M)"


def test_a_chance_is_never_called_certain():
    assert [words.chance(value) for value in (0, 0.5, 1)] == ["<1%", "50%", ">99%"]


@settings(derandomize=True)
@given(st.lists(st.text(max_size=3).map(lambda middle: f"{'a' * 20}{middle}{'z' * 20}")))
def test_names_that_differ_keep_labels_that_differ(names):
    labels = vega.labels(names)

    assert len(set(labels.values())) == len(set(names))
    assert all(len(label) < 40 and "\x1b" not in label for label in labels.values())
