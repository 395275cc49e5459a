"""One function run on every core, with results that do not depend on how many there are."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from typing import Any

_inherited: list[Callable[[Any], Any]] = []


@contextmanager
def starter[Task, Outcome](
    work: Callable[[Task], Outcome], cores: int
) -> Iterator[Callable[[Task], Callable[[], Outcome]]]:
    """Gives a function that starts a task, and returns another that waits for its outcome.

    Small trees hold the interpreter's lock too often for threads to help much, so on Linux the
    work runs in forks. They inherit `work` with its data and imports, and must not use Polars.
    """
    if cores == 1:
        yield lambda task: partial(work, task)
    elif sys.platform != "linux":
        with ThreadPoolExecutor(cores) as threads:
            yield lambda task: threads.submit(work, task).result
    else:
        forks = ProcessPoolExecutor(cores, get_context("fork"), _inherited.append, (work,))
        try:
            yield lambda task: forks.submit(_run_inherited, task).result
        except BrokenProcessPool as error:
            message = "A process of the search was killed, most likely for lack of memory."
            raise ChildProcessError(message) from error
        finally:
            forks.shutdown(cancel_futures=True)


def each[Task, Outcome](
    work: Callable[[Task], Outcome], tasks: Iterable[Task], cores: int
) -> list[Outcome]:
    listed = list(tasks)
    with starter(work, max(min(cores, len(listed)), 1)) as start:
        return [outcome() for outcome in [start(task) for task in listed]]


def _run_inherited(task: Any) -> Any:
    return _inherited[-1](task)
