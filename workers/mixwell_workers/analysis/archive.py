"""A stored model: plain arrays, with the version of their format."""

import io
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mixwell.schemas.results import FORMAT_VERSION, newer_format
from mixwell_workers.work import WorkError

Archive = dict[str, Any]


def write_archive(compressed: bool = False, **arrays: Any) -> bytes:
    content, save = io.BytesIO(), np.savez_compressed if compressed else np.savez
    save(content, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)
    return content.getvalue()


def read_archive(
    content: bytes, migrations: Mapping[int, Callable[[Archive], Archive]] | None = None
) -> Archive:
    """In today's format. Each of `migrations` takes an archive from its version to the next."""
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        archive = dict(stored)
    version = int(archive["format_version"])
    if version > FORMAT_VERSION:
        raise WorkError(newer_format(version))
    for since, migrate in sorted((migrations or {}).items()):
        if version <= since:
            archive = migrate(archive)
    return archive
