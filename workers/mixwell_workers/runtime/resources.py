"""How a worker divides its cores and memory among its jobs."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from celery.utils.sysinfo import cpu_budget

from mixwell.schemas.jobs import Queue
from mixwell.settings import MB, Settings


@dataclass(frozen=True)
class Resources:
    cores: int
    slots: dict[Queue, int]
    job_bytes: int

    @classmethod
    def of(cls, settings: Settings) -> "Resources":
        cores = settings.cores or int(cpu_budget(use_cgroup_quota=True).count)
        # Two at least, so that a short fit need not wait for the whole of a long one.
        long, quick = settings.slots or max(2, cores // 4), settings.quick_slots
        share = int(0.9 * _memory() / (long + quick))
        limit = settings.job_memory_mb * MB if settings.job_memory_mb else share
        return cls(cores, {"long": long, "quick": quick}, limit)

    def cores_for(self, running: int) -> int:
        """For a job that starts as one of so many in its queue. A lone job gets every core."""
        return max(1, self.cores // running)


def _memory() -> int:
    """The machine's, or the container's if that is less."""
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def exceeds(pid: int, limit: int) -> bool:
    """Whether a process and its descendants hold more than so many bytes."""
    try:
        leader = psutil.Process(pid)
        family = [leader, *leader.children(recursive=True)]
        if sum(process.memory_info().rss for process in family) <= limit:
            return False
        # That counted shared pages once for each process. This does not, but it is slower.
        usage = [process.memory_full_info() for process in family]
        return bool(sum(getattr(used, "pss", used.uss) for used in usage) > limit)
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        return False
