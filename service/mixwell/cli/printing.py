"""Results on standard output, and notes on standard error. Users' text is never markup."""

import sys
from typing import Any

from pydantic_core import to_json
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from mixwell.report.opening import Opening
from mixwell.report.tables import Table
from mixwell.report.words import level, printable
from mixwell.schemas.base import settled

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
        cells = [
            (printable(cell.text), f"\n{printable(cell.note)}" if cell.note else "") for cell in row
        ]
        shown.add_row(*(Text.assemble(text, (below, "dim")) for text, below in cells))
    _console().print(shown)


def print_opening(opening: Opening) -> None:
    say(f"Health: {opening.verdict}. {opening.advice}", f"bold {_COLOURS[opening.verdict]}")
    _print_points(opening.concerns, "!")
    say()
    _print_points(opening.findings, "-")
    if opening.table.rows:
        say()
        print_table(opening.table)
        say(f"Ranges are {level(settled(opening.interval))} intervals.", "dim")
    say()


def _print_points(points: list[str], mark: str) -> None:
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
