"""How a worker divides its cores and memory among its jobs."""

from dataclasses import dataclass

from celery.utils.sysinfo import cpu_budget

from mixwell import memory
from mixwell.kinds import Queue
from mixwell.settings import MB, Settings


@dataclass(frozen=True)
class Resources:
    cores: int
    slots: dict[Queue, int]
    job_bytes: int

    @classmethod
    def of(cls, settings: Settings) -> Resources:
        cores = settings.cores or int(cpu_budget(use_cgroup_quota=True).count)
        # Two at least, so that a short fit need not wait for the whole of a long one.
        long, quick = settings.slots or max(2, cores // 4), settings.quick_slots
        share = int(0.9 * memory.available() / (long + quick))
        limit = settings.job_memory_mb * MB if settings.job_memory_mb else share
        return cls(cores, {"long": long, "quick": quick}, limit)

    def cores_for(self, running: int) -> int:
        """For a job that starts as one of so many in its queue. A lone job gets every core."""
        return max(1, self.cores // running)
