"""Bytes by path, in a folder or in S3."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from mixwell.settings import SettingsError
from mixwell.store.errors import NotFoundError, UnavailableError

# A part is 5 MB, so a link of 35 kB a second is enough.
_PARTS_AT_ONCE, _PART_TIME = 4, "10min"


class Blobs:
    def __init__(self, url: str) -> None:
        self._root: Path | None = None
        self._store: LocalStore | S3Store
        self._writer: LocalStore | S3Store
        if url.startswith("s3://"):
            # The wait for an answer includes the time to send a part, when nothing can be read.
            self._store, self._writer = _s3(url, patience="30s"), _s3(url, patience=_PART_TIME)
        elif "://" in url.removeprefix("file://"):
            raise SettingsError("MIXWELL_BLOB_URL must be a folder or s3://bucket/prefix.")
        else:
            self._root = Path(url.removeprefix("file://")).resolve()
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._store = self._writer = LocalStore(self._root)

    def put(self, path: str, content: bytes | Path) -> None:
        """All or nothing, and on disk by the time it returns."""
        with _failures():
            self._writer.put(path, content, max_concurrency=_PARTS_AT_ONCE)
            if self._root:
                for part in (Path(path), *Path(path).parents):
                    _flush(self._root / part)

    def get(self, path: str) -> bytes:
        with _failures():
            try:
                return self._store.get(path).bytes().to_bytes()
            except FileNotFoundError:
                raise NotFoundError("This has been deleted.") from None

    def paths(self, folder: str | None = None) -> list[str]:
        with _failures():
            return [blob["path"] for blob in self._store.list(folder).collect()]

    def is_writable(self) -> bool:
        with _failures():
            self._store.put("ready", b"ready")
        return True

    def remove(self, folder: str) -> None:
        with _failures():
            if self._root:
                # Listing would miss half-written files and leave empty folders.
                with suppress(FileNotFoundError):
                    shutil.rmtree(self._root / folder)
            elif paths := self.paths(folder):
                self._store.delete(paths)


def _s3(url: str, patience: str) -> S3Store:
    """By default a whole transfer gets 30 seconds, which a large blob can exceed."""
    # Setting `client_options` instead would displace the environment's, such as AWS_ALLOW_HTTP.
    limits = {"AWS_TIMEOUT": "1h", "AWS_READ_TIMEOUT": patience}
    added = {name: value for name, value in limits.items() if name not in os.environ}
    os.environ.update(added)
    try:
        return S3Store.from_url(
            url, retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)}
        )
    finally:
        for name in added:
            del os.environ[name]


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise UnavailableError(f"The blob store failed: {error}".splitlines()[0]) from error


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
