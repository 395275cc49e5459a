"""Children forked from a process that has already paid for the imports.

Importing a library is safe before a fork; running it is not (Polars would hang). So nothing is
ever computed in the process that forks.
"""

import gc
import os
import select
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from mixwell.guardian import start_guardian


@contextmanager
def new_child(forker: socket.socket, tag: int = 0) -> Iterator[Connection]:
    """A line to a new child, whose process group ends with this block or with this process."""
    ours, theirs = Pipe()
    watched, lifeline = os.pipe()
    try:
        try:
            # One byte, so that requests from many threads and processes cannot interleave.
            socket.send_fds(forker, [bytes([tag])], [theirs.fileno(), watched])
        finally:
            theirs.close()
            os.close(watched)
        yield ours
    finally:
        os.close(lifeline)
        ours.close()


class Forker:
    """Answers `new_child`. A child runs `main` with its line and its lifeline."""

    def __init__(self, requests: socket.socket, main: Callable[[Connection, int], None]) -> None:
        self._requests, self._main = requests, main
        self.children: set[int] = set()
        self.forks = 0

    def answer(self, seconds: float, prepare: Callable[[int], object] = lambda tag: None) -> bool:
        """Whether a request came within this time. `prepare` runs before the fork."""
        self.children = {pid for pid in self.children if not os.waitpid(pid, os.WNOHANG)[0]}
        if not select.select([self._requests], [], [], seconds)[0]:
            return False
        tag, (line, lifeline), _, _ = socket.recv_fds(self._requests, 1, 2)
        prepare(tag[0])
        gc.freeze()  # A child's collections would otherwise copy every shared page.
        if (pid := os.fork()) == 0:
            try:
                self._requests.close()
                os.set_inheritable(line, False)
                self._main(Connection(line), lifeline)
            finally:
                os._exit(1)
        self.children.add(pid)
        self.forks += 1
        os.close(line)
        os.close(lifeline)
        return True


def move_in(lifeline: int, folder: Path, oom_score: int) -> None:
    """Make this child a process group that works in `folder`, and ends with its lifeline.

    If the machine runs out of memory, Linux first ends what has the highest score, up to 1000.
    """
    os.setpgid(0, 0)
    start_guardian(lifeline, folder, group=os.getpid())
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text(str(oom_score))
