"""Process groups that cannot outlive the process that wants them, however that one ends."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

# A shell, so that it costs a megabyte and survives whatever kills every Python process.
_SCRIPT = 'trap "" TERM INT HUP; read _; kill 0; rm -rf "$1"; kill -9 0'


def start_guardian(lifeline: int, folder: Path, group: int) -> subprocess.Popen[bytes]:
    """Join `group` (0 for a new one). Once the pipe closes, end the group and remove the folder."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "mixwell-guardian", folder],
        stdin=lifeline,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=group,
    )


@dataclass(frozen=True)
class Group:
    id: int
    folder: Path
    """Private scratch space that ends with the group."""
    lifeline: int
    """The descriptor that keeps the group alive. A forked member must close its copy."""


@contextmanager
def guarded_group() -> Iterator[Group]:
    """A new process group, which ends with this block or with this process."""
    folder = Path(tempfile.mkdtemp(prefix="mixwell-"))
    watched, lifeline = os.pipe()
    guardian = start_guardian(watched, folder, group=0)
    os.close(watched)
    try:
        yield Group(guardian.pid, folder, lifeline)
    finally:
        os.close(lifeline)
        guardian.wait()
        kill_group(guardian.pid)


def kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
