"""The worker's first process, which starts the others and ends them."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.process import BaseProcess
from typing import get_args

from mixwell import logs
from mixwell.guardian import Group, guarded_group
from mixwell.kinds import Queue
from mixwell.settings import Settings, SettingsError, load_settings
from mixwell.store import Store, census, open_store
from mixwell.store.broker import Broker
from mixwell.store.errors import UnavailableError
from mixwell.store.sweep import start_sweeping
from mixwell_workers.runtime import spawner
from mixwell_workers.runtime.lane import Lane
lazy from mixwell_stan.programs import PROGRAMS, executable

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_COMPILES = 120


def main() -> None:
    # Jobs divide the cores themselves. Threads that libraries add on top only slow them down.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    try:
        settings = load_settings()
        logs.configure(settings.log_level)
        store, broker = open_store(settings), Broker(settings)
        store.database.migrate()
    except (SettingsError, UnavailableError) as error:
        sys.exit(str(error))
    store.database.engine.dispose()  # No connection may cross a fork.
    with guarded_group() as group:
        asked_to_stop = _work(store, broker, group)
    os._exit(0 if asked_to_stop else 1)


def _work(store: Store, broker: Broker, group: Group) -> bool:
    name, settings = f"{socket.gethostname()}:{os.getpid()}", store.settings
    to_spawner, from_lanes = socket.socketpair()

    def lane(queue: Queue) -> None:
        Lane(queue, name, to_spawner, settings).serve()

    # Every fork comes before the first thread.
    forker = _fork(group, partial(spawner.serve, from_lanes, settings))
    lanes = [_fork(group, partial(lane, queue)) for queue in get_args(Queue)]
    compiler = _fork(group, partial(_compile, settings))

    stop, signals = threading.Event(), list[int]()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    start_sweeping(store, broker, stop, partial(census.check_in, store, name))
    _log.info("Worker %s has started.", name)
    while not signals and all(part.is_alive() for part in (forker, *lanes)):
        compiler.join(0)
        time.sleep(0.1)
    if not signals:
        _log.error("One of the worker's processes has died, so the worker ends.")

    stop.set()
    for part in lanes:
        part.terminate()
    deadline = time.monotonic() + settings.grace_seconds + 3
    for part in lanes:
        part.join(max(0, deadline - time.monotonic()))
    with suppress(UnavailableError):
        census.check_out(store, name)
    return bool(signals)


def _fork(group: Group, target: Callable[[], None]) -> BaseProcess:
    def join_and_run() -> None:
        os.setpgid(0, group.id)
        os.close(group.lifeline)
        tempfile.tempdir = str(group.folder)
        target()

    process = multiprocessing.get_context("fork").Process(target=join_and_run)
    process.start()
    return process


def _compile(settings: Settings) -> None:
    """So that the first fit need not wait for all of it. A fit reports any failure itself."""
    os.nice(settings.job_niceness)
    try:
        for program in PROGRAMS:
            executable(program)
            # Few fits need any but the first, and a service for one command is over by then.
            time.sleep(_SECONDS_BETWEEN_COMPILES)
    except Exception as error:
        _log.warning("The Stan program is not ready. %s", error)
