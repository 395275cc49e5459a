"""Forks each job's child, and imports what jobs need while there is nothing to fork."""

import importlib
import logging
import socket
from collections import deque
from contextlib import suppress
from functools import partial

from mixwell.forking import Forker
from mixwell.settings import Settings
from mixwell_workers.runtime.messages import KINDS, module_of
lazy from mixwell_workers.runtime import child  # Only the spawner is to load the numerics.

_log = logging.getLogger(__name__)
_IDLE_SECONDS = 0.3


def serve(requests: socket.socket, settings: Settings) -> None:
    child.versions()
    first, *others = map(module_of, KINDS)
    later = deque([*_import(first), *others])
    forker = Forker(requests, partial(child.main, settings))
    while True:
        is_idle = not forker.answer(_IDLE_SECONDS, lambda tag: _import(module_of(KINDS[tag])))
        # Not beside the first job, but a worker that is never idle must import some time.
        if is_idle and later and (not forker.children or forker.forks > 2):
            later.extend(_import(later.popleft()))


def _import(name: str) -> tuple[str, ...]:
    """The modules that it wants preloaded. If it fails, the jobs that need it will say so."""
    with suppress(Exception):
        return tuple(getattr(importlib.import_module(name), "PRELOAD", ()))
    _log.warning("Could not import %s.", name)
    return ()
