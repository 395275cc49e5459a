import os

import psutil

from mixwell import memory


def test_the_limit_holds_where_only_resident_memory_may_be_read_as_on_macos(monkeypatch):
    def denied(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "memory_full_info", denied)
    assert memory.exceeds(os.getpid(), 1_000_000)
    assert not memory.exceeds(os.getpid(), 10**13)
