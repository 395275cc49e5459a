"""The sheets of any job: what it found, its documents' figures and lists, and its tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from mixwell.ingest.findings import counted
from mixwell.kinds import KINDS, load
from mixwell.report.kinds import report_of
from mixwell.report.vega import plain
from mixwell.report.workbook import writing
from mixwell.report.workbook.flattening import leaves, parts
from mixwell.report.workbook.writing import Book, Sheet
lazy from mixwell.store.outputs import Outputs

MOST_CELLS = 8_000_000
"""Of all tables together. More would take minutes to write, and to open."""
_SETTINGS = ("kind", "request", "provenance", "format_version")
_SAMPLE_ROWS = 2_000
_LEGEND = (
    "Sheets and columns have the names that the API gives them. Where a figure has a lower and "
    "an upper, it is a mean and they are the ends of its interval."
)


def write_workbook(outputs: Outputs, path: Path) -> None:
    schema = load(KINDS[outputs.kind].summary)
    summary = schema.model_validate_json(outputs.document("summary")).model_dump()
    settings = [
        *leaves({"id": outputs.job.id} | {key: summary.pop(key, None) for key in _SETTINGS})
    ]
    blocks, remarks = _findings(outputs), [_LEGEND]
    sheets = [*_of_documents(outputs, summary), *_of_tables(outputs, remarks)]
    with Book(path, blocks[0][0]) as book:
        book.add_page("overview", [*blocks, ("About this workbook", remarks)])
        for sheet in sheets:
            book.add_table(sheet)
        book.add_table(Sheet("settings", ["setting", "value"], settings, settings, is_by_row=True))


def _findings(outputs: Outputs) -> list[tuple[str, list[str]]]:
    """What the job's report opens with, so that no figure travels without its verdict."""
    if not KINDS[outputs.kind].report:
        return [(outputs.kind.capitalize(), [])]
    report = report_of(outputs)
    opening = report.opening
    blocks = [
        (report.title, [" · ".join(report.facts)]),
        (opening.advice, opening.concerns),
        ("Findings", opening.findings),
    ]
    return [(plain(heading), [*map(plain, texts)]) for heading, texts in blocks]


def _of_documents(outputs: Outputs, summary: dict[str, Any]) -> Iterator[Sheet]:
    """A sheet of all their single figures, and one for each of their lists."""
    names = [path[:-5] for path in outputs.job.outputs or () if path.endswith(".json")]
    others = {name: from_json(outputs.document(name)) for name in names if name != "summary"}
    found = [*parts(summary), *parts(others)]
    ends = ["value", "lower", "upper"]
    figures = [[name, *map(part.get, ends)] for name, part in found if isinstance(part, dict)]
    if figures:
        yield Sheet("summary", ["figure", *ends], figures, figures, is_by_row=True)
    for name, part in sorted(found, key=lambda pair: pair[0] != "channels"):
        if isinstance(part, list):
            rows = [list(row.values()) for row in part]
            name = f"summary_{name}" if name in outputs.table_names else name
            yield Sheet(name, list(part[0]), rows, rows)


def _of_tables(outputs: Outputs, remarks: list[str]) -> Iterator[Sheet]:
    """A table is there whole, over as many sheets as it takes, or else is named in `remarks`."""
    files = {name: outputs.file(f"tables/{name}.parquet") for name in outputs.table_names}
    scans = {name: pl.scan_parquet(file) for name, file in files.items()}
    heights = {name: scan.select(pl.len()).collect().item() for name, scan in scans.items()}
    sizes = {name: heights[name] * len(scan.collect_schema()) for name, scan in scans.items()}
    most = writing.SHEET_ROWS - 1
    for name, scan in scans.items():
        if sum(size for size in sizes.values() if size <= sizes[name]) > MOST_CELLS:
            remarks.append(
                f"The table {name} is left out, as its {counted(heights[name], 'row')} are too "
                f"many. It is at /v1/jobs/{outputs.job.id}/tables/{name}?format=csv."
            )
            continue
        table = scan.collect()
        sample = table.gather_every(table.height // _SAMPLE_ROWS + 1).rows()
        for start in range(0, max(table.height, 1), most):
            yield Sheet(name, table.columns, table.slice(start, most).iter_rows(), sample)
        if table.height > most:
            remarks.append(f"The table {name} has more rows than a sheet, and goes on in the next.")
