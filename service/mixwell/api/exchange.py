"""What every request gets: an id, a line in the log, its metrics, and an answer whatever fails."""

import logging
import re
import secrets
import time

from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mixwell import logs
from mixwell.api.errors import problem
from mixwell.settings import MB

MAX_JSON_BYTES = 2 * MB
DURATIONS = Histogram(
    "mixwell_http_request_seconds",
    "Time to answer a request, with any `wait` that it asked for.",
    ["operation", "status"],
    buckets=(0.005, 0.02, 0.05, 0.2, 1, 5, 30),
    registry=None,
)
_log = logging.getLogger(__name__)


class Exchange:
    def __init__(self, app: ASGIApp, max_upload_mb: float) -> None:
        self._app = app
        self._too_large = (
            f"The request is too large. The limit is {max_upload_mb:,g} MB for an upload, "
            f"and {MAX_JSON_BYTES // MB} MB for anything else."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if re.fullmatch(r"[\w.-]{1,64}", given) else secrets.token_hex(8)
        scope["state"]["request_id"] = request_id
        started, status, is_replaced = time.perf_counter(), 0, False

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        async def reworded(message: Message) -> None:
            """Starlette refuses a large body in plain text, past every exception handler."""
            nonlocal is_replaced
            if (
                message.get("status") == 413
                and "json" not in Headers(scope=message)["content-type"]
            ):
                is_replaced = True
                await problem(413, "too_large", self._too_large)(scope, receive, stamped)
            elif not is_replaced:
                await stamped(message)

        with logs.about(request_id=request_id):
            try:
                await self._app(scope, receive, reworded)
            except ClientDisconnect:
                status = 499
            except Exception:
                _log.exception("The request failed.")
                if not status:
                    text = f"This is a fault in Mixwell. The log has more, under {request_id}."
                    await problem(500, "internal", text)(scope, receive, stamped)
            return _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    operation = getattr(scope.get("route"), "name", "none")
    DURATIONS.labels(operation, status).observe(seconds)
    fields = {"status": status, "seconds": round(seconds, 4), "owner": scope["state"].get("owner")}
    if job_id := scope.get("path_params", {}).get("job_id"):
        fields["job_id"] = job_id
    # The query is left out, as it may name the user's columns.
    level = logging.DEBUG if operation in ("healthz", "readyz", "metrics") else logging.INFO
    _log.log(level, "%s %s", scope["method"], scope["path"], extra={"fields": fields})
