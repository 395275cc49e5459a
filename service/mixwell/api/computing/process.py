"""A process that does one piece of work after another, and the process that forks those."""

import logging
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from mixwell import logs
from mixwell.forking import Forker, move_in, new_child
from mixwell.guardian import guarded_group, kill_group
from mixwell.schemas.problems import InvalidInputError
from mixwell.settings import Settings
from mixwell.store import open_store
from mixwell.store.errors import RefusedError, UnavailableError
from mixwell.store.holdings import Holdings

_FORESEEN = (InvalidInputError, RefusedError, UnavailableError, MemoryError, OSError)


class FaultError(Exception):
    """The work failed in a way that nobody foresaw. Its own process has logged where."""


class DiedIdleError(Exception):
    """The process had been killed before it was given the work."""


@dataclass(frozen=True)
class Source:
    """Where new processes come from."""

    requests: socket.socket
    pid: int
    folder: Path
    """Scratch space that ends with the API, however that ends."""


@contextmanager
def forker(settings: Settings, listener: socket.socket) -> Iterator[Source]:
    """Call this before any thread, connection or computation has been started."""
    ours, theirs = socket.socketpair()
    with ours, guarded_group() as group:
        if (pid := os.fork()) == 0:
            try:
                os.setpgid(0, group.id)
                os.close(group.lifeline)
                listener.close()
                ours.close()
                threadpool_limits(1)
                forks = Forker(theirs, partial(_serve, settings))
                while True:
                    forks.answer(1)
            finally:
                os._exit(1)
        theirs.close()
        yield Source(ours, pid, group.folder)


def _serve(settings: Settings, line: Connection, lifeline: int) -> None:
    folder, owner = line.recv()
    move_in(lifeline, folder, oom_score=900)
    holdings = Holdings(open_store(settings), owner)
    while True:
        line.recv()
        line.send(os.getpid())
        request_id, work = line.recv()
        with logs.about(request_id=request_id):
            line.send(_outcome(partial(work, holdings)))


def _outcome(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except _FORESEEN as error:
        return error.with_traceback(None)  # The frames would keep their tables alive.
    except BaseException:  # A panic in Polars is no Exception.
        logging.getLogger(__name__).exception("The work failed.")
        return FaultError()


class Process:
    """The API's end of one. Its methods block, and raise `EOFError` or `OSError` if it has died."""

    def __init__(self, source: Source, owner: str) -> None:
        self.owner = owner
        self._folder = Path(tempfile.mkdtemp(dir=source.folder))
        self._ending = ExitStack()
        self._line = self._ending.enter_context(new_child(source.requests))
        self._line.send((self._folder, owner))
        self.pid: int | None = None
        self.has_given_way, self._seconds_before = False, 0.0
        self.held = 0
        """Bytes of its own, when last measured."""

    def run(self, request_id: str, work: Callable[[Holdings], Any]) -> Any:
        """What the work returns or raises."""
        try:
            self._line.send("Are you there?")
            self.pid = self._line.recv()
        except (EOFError, OSError) as error:
            raise (DiedIdleError if self.pid else EOFError) from error
        with suppress(psutil.NoSuchProcess):
            self._seconds_before = self._processor_seconds()
        self._line.send((request_id, work))
        return self._line.recv()

    def give_way_after(self, seconds: float) -> None:
        """Lower its priority, less than a fit's, once this work has had so much processor time."""
        with suppress(OSError, psutil.Error):
            if self.pid and self._processor_seconds() - self._seconds_before > seconds:
                self.has_given_way = True
                os.setpriority(os.PRIO_PGRP, self.pid, 5)

    def _processor_seconds(self) -> float:
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    def kill(self) -> None:
        if self.pid:
            kill_group(self.pid)

    def close(self) -> None:
        self._ending.close()
        shutil.rmtree(self._folder, ignore_errors=True)
