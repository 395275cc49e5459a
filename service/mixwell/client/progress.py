"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from mixwell.schemas.jobs import Job

_EXPLAINED = {"compiling": "compiling the model (once; a minute or two)"}


@contextmanager
def progress_bar(shown: bool | None) -> Iterator[Callable[[Job], None]]:
    """Null shows it in terminals and notebooks. Elsewhere, true prints a line for each phase."""
    if shown is False:
        yield lambda job: None
        return
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield _phase_printer() if shown else lambda job: None
        return
    text = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(24), TaskProgressColumn(), TimeElapsedColumn(), text)
    with Progress(*columns, console=console, transient=True, refresh_per_second=5) as bar:
        task = bar.add_task("", total=1)
        yield lambda job: bar.update(task, completed=job.progress.fraction, description=_phase(job))


def _phase(job: Job) -> str:
    return _EXPLAINED.get(job.progress.phase, job.progress.phase)


def _phase_printer() -> Callable[[Job], None]:
    last = None

    def show(job: Job) -> None:
        nonlocal last
        if (phase := _phase(job).partition(":")[0]) != last and not job.has_ended:
            print(f"{job.progress.fraction:4.0%} {phase}", file=sys.stderr, flush=True)
        last = phase

    return show
