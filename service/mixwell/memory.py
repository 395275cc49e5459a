"""How much memory there is, and how much a process and its descendants hold."""

from contextlib import suppress
from pathlib import Path

import psutil


def available() -> int:
    """The machine's, or the container's if that is less."""
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def resident(pid: int) -> int:
    """Quick to measure, but counts a shared page once for each process."""
    return sum(map(_resident, _family(pid)))


def exceeds(pid: int, limit: int) -> bool:
    """Whether they hold more than so many bytes, counting shared pages once."""
    family = _family(pid)
    return sum(map(_resident, family)) > limit and sum(map(_proportional, family)) > limit


def _family(pid: int) -> list[psutil.Process]:
    try:
        leader = psutil.Process(pid)
        return [leader, *leader.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess, psutil.AccessDenied:  # macOS denies it for one that is ending.
        return 0


def _proportional(process: psutil.Process) -> int:
    try:
        usage = process.memory_full_info()
    except psutil.NoSuchProcess, psutil.AccessDenied:  # macOS tells this only to root.
        return _resident(process)
    return int(getattr(usage, "pss", usage.uss))
