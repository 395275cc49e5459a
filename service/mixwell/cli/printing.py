"""Results on standard output, and notes on standard error. Users' text is never markup."""

import sys
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from mixwell.client import Fit, Run
from mixwell.report.findings import VERDICTS, fit_findings
from mixwell.report.tables import Table, channel_table
from mixwell.report.words import level, printable
from mixwell.schemas.results import FitSummary, Health

_COLOURS = {"pass": "green", "review": "yellow", "fail": "red"}


def note(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def say(text: str = "", style: str = "") -> None:
    _console().print(Text(printable(text), style), soft_wrap=True)


def print_json(document: Any) -> None:
    print(to_json(document, indent=2, ensure_ascii=True).decode())


def print_table(table: Table) -> None:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, head in enumerate(table.heads):
        justify: Any = "left" if place < table.labels else "right"
        shown.add_column(Text(printable(head)), justify=justify, overflow="fold")
    for row in table.rows:
        cells = [(printable(cell.text), f"\n{cell.note}" if cell.note else "") for cell in row]
        shown.add_row(*(Text.assemble(text, (below, "dim")) for text, below in cells))
    _console().print(shown)


def print_result_json(run: Run[Any], report: Path | None) -> None:
    shares = {"shares": run.shares} if isinstance(run, Fit) else {}
    print_json({"id": run.id, "summary": run.summary, **shares, "report": report})


def print_result(run: Run[Any]) -> None:
    if isinstance(summary := run.summary, FitSummary):
        _print_fit(summary)
    say(f"Job: {run.id}")


def _print_fit(summary: FitSummary) -> None:
    _print_health(summary.health)
    _print_points([warning.message for warning in summary.warnings], "!")
    say()
    _print_points(fit_findings(summary))
    if summary.channels:
        say()
        print_table(channel_table(summary))
        say(f"Ranges are {level(summary.request.interval)} intervals.", "dim")
    say()


def _print_health(health: Health) -> None:
    say(f"Health: {health.verdict}. {VERDICTS[health.verdict]}", f"bold {_COLOURS[health.verdict]}")
    _print_points([check.message for check in health.checks if check.verdict != "pass"], "!")


def _print_points(points: list[str], mark: str = "-") -> None:
    grid = RichTable.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for point in points:
        grid.add_row(mark, Text(printable(point)))
    if points:
        _console().print(grid)


def _console() -> Console:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    console = Console(highlight=False)
    console.width = min(console.width, 110) if console.is_terminal else 110
    return console
