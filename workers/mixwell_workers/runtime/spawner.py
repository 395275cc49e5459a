"""Forks each job's child from a process that has already paid for the imports.

Importing a library is safe before a fork; running it is not (Polars would hang). So nothing is
ever computed here.
"""

import gc
import importlib
import logging
import os
import select
import socket
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import get_args

from mixwell.schemas.jobs import Kind
from mixwell.settings import Settings

_log = logging.getLogger(__name__)
_KINDS: tuple[Kind, ...] = get_args(Kind)
_IDLE_SECONDS = 0.3


def module_of(kind: str) -> str:
    return f"mixwell_workers.jobs.{kind}"


@contextmanager
def new_child(spawner: socket.socket, kind: Kind) -> Iterator[Connection]:
    """A line to a new child, whose process group ends with this block or with this process."""
    ours, theirs = Pipe()
    watched, lifeline = os.pipe()
    try:
        try:
            # One byte, so that requests from many threads and processes cannot interleave.
            socket.send_fds(spawner, [bytes([_KINDS.index(kind)])], [theirs.fileno(), watched])
        finally:
            theirs.close()
            os.close(watched)
        yield ours
    finally:
        os.close(lifeline)
        ours.close()


def serve(requests: socket.socket, settings: Settings) -> None:
    from mixwell_workers.runtime import child

    child.versions()
    first, *others = map(module_of, _KINDS)
    later = deque([*_import(first), *others])
    children: set[int] = set()
    forks = 0
    while True:
        if select.select([requests], [], [], _IDLE_SECONDS)[0]:
            kind, (line, lifeline), _, _ = socket.recv_fds(requests, 1, 2)
            _import(module_of(_KINDS[kind[0]]))
            gc.freeze()  # A child's collections would otherwise copy every shared page.
            if (pid := os.fork()) == 0:
                try:
                    requests.close()
                    child.main(line, lifeline, settings)
                finally:
                    os._exit(1)
            children.add(pid)
            forks += 1
            os.close(line)
            os.close(lifeline)
        elif later and (not children or forks > 2):
            # Not beside the first job, but a worker that is never idle must import some time.
            later.extend(_import(later.popleft()))
        children = {pid for pid in children if not os.waitpid(pid, os.WNOHANG)[0]}


def _import(name: str) -> tuple[str, ...]:
    """The modules that it wants preloaded. If it fails, the jobs that need it will say so."""
    with suppress(Exception):
        return tuple(getattr(importlib.import_module(name), "PRELOAD", ()))
    _log.warning("Could not import %s.", name)
    return ()
