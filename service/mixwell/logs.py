"""Logs as lines of JSON, each with the request or job that it is about."""

import json
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_ids: ContextVar[tuple[tuple[str, str], ...]] = ContextVar("ids", default=())
_log = logging.getLogger("mixwell")


@contextmanager
def about(**ids: str) -> Iterator[None]:
    """Every line logged within carries these ids."""
    token = _ids.set((*_ids.get(), *ids.items()))
    try:
        yield
    finally:
        _ids.reset(token)


def trace(error: BaseException) -> str:
    """Where an error arose. Its text may quote users' data, so only the debug level has it."""
    if _log.isEnabledFor(logging.DEBUG):
        return "".join(traceback.format_exception(error))
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
            **dict(_ids.get()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["trace"] = trace(record.exc_info[1])
        return json.dumps(line, default=str)


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("mixwell", "mixwell_workers"):
        logging.getLogger(name).setLevel(level.upper())
