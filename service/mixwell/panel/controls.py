"""Control columns become the numeric terms of the baseline."""

import numpy as np
import polars as pl

from mixwell.ingest.cells.text import looks_like_ids
from mixwell.ingest.findings import Findings, listed
from mixwell.panel.panel import Control, Floats, Mask
from mixwell.panel.roles import Roles, likeliest_typos

FIELD = "columns.controls"
MAX_LEVELS = 200
# A control is redundant when the others leave less than this part of its variance.
REDUNDANT = 1e-10


def control_terms(roles: Roles, names: list[str]) -> list[Control]:
    """A term for each number, and for each level of a category but the first."""
    terms = []
    for name in dict.fromkeys(names):
        column = roles.column(name, FIELD)
        if column is None:
            continue
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            terms.append(Control(name))
        elif (labels := roles.labels(name, FIELD)) is not None:
            terms += [Control(name, level) for level in _levels(roles, name, labels)[1:]]
    return terms


def _levels(roles: Roles, name: str, labels: pl.Series) -> list[str]:
    levels = labels.unique().sort()
    # Numbers that a typo or a unit kept as text. Ids such as 007 and bands such as 18-24 pass.
    numeric = levels.str.contains(r"^\W*\d[\d.,' ]*\s?[\pL%]*$").sum()
    if len(levels) > 10 and numeric > 0.8 * len(levels) and not looks_like_ids(levels):
        words = likeliest_typos(labels, np.ones(len(labels), dtype=bool))
        advice = "The column looks like numbers, so it was not taken for categories. Correct it."
        roles.refuse(words, "not_a_number", name, FIELD, "is not a number", advice)
        return []
    if len(levels) > MAX_LEVELS:
        message = (
            f"`{name}` has {len(levels):,} categories, and a control may have {MAX_LEVELS}. "
            "If it names sites or geos, make it `columns.group`."
        )
        roles.findings.error("too_many_levels", message, FIELD, name)
        return []
    roles.warn_of_look_alikes(name, levels)
    if len(levels) == 1:
        roles.findings.warn("redundant_control", f"`{name}` never varies and was left out.", name)
    return levels.to_list()


def control_values(roles: Roles, terms: list[Control] | tuple[Control, ...]) -> Floats:
    """[table row, term]"""
    values = np.full((roles.table.height, len(terms)), np.nan, order="F")
    categories = {term.column for term in terms if term.level is not None}
    labels = {name: roles.labels(name, FIELD) for name in sorted(categories)}
    for index, term in enumerate(terms):
        if term.level is None:
            advice = "A control needs a value in every row: fill it in, or leave the control out."
            values[:, index] = roles.or_unknown(roles.numbers(term.column, FIELD, advice))
        elif (column := labels[term.column]) is not None:
            values[:, index] = (column == term.level).to_numpy()
    return values


def informative(terms: list[Control], values: Floats, findings: Findings) -> Mask:
    """[term] False for those that are constant, or follow from the ones before them."""
    kept = np.ones(len(terms), dtype=bool)
    if len(values) < 2:
        return kept
    readable = ~np.isnan(values).any(axis=0)
    constant = np.ptp(values, axis=0) <= 1e-12 * np.abs(values).max(axis=0)
    unit = unit_columns(values)
    correlation = unit.T @ unit
    # A Cholesky factor that grows by a row for each term that is kept, and its inverse.
    factor, inverse = np.zeros_like(correlation), np.zeros_like(correlation)
    basis: list[int] = []
    for index in np.flatnonzero(readable):
        size = len(basis)
        loadings = factor[:size, index]
        unexplained = correlation[index, index] - loadings @ loadings
        slopes = loadings @ inverse[:size, :size]
        if constant[index]:
            reason = "never varies"
        elif unexplained >= REDUNDANT:
            rest = correlation[index, index:] - loadings @ factor[:size, index:]
            factor[size, index:] = rest / np.sqrt(unexplained)
            inverse[size, : size + 1] = np.append(-slopes, 1) / np.sqrt(unexplained)
            basis.append(int(index))
            continue
        elif size + 1 >= len(values):
            continue  # The rows have run out, which is an error of its own.
        else:
            sources = [terms[basis[place]].term for place in np.flatnonzero(np.abs(slopes) > 1e-4)]
            reason = f"follows exactly from {listed(sources)}"
        kept[index] = False
        message = f"`{terms[index].term}` {reason} and was left out."
        findings.warn("redundant_control", message, terms[index].column)
    return kept


def unit_columns(values: Floats) -> Floats:
    """Centred and of length 1, so products are correlations. Zero if constant or unknown."""
    centred: Floats = values - values.mean(axis=0)
    length = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    centred[:, ~(length > 0)] = 0
    centred /= np.where(length > 0, length, 1)
    return centred
