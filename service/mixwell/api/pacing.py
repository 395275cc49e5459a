"""Each owner's share of the server itself, which has one interpreter for everybody."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mixwell.api.errors import RETRY, problem
from mixwell.api.exchange import MAX_JSON_BYTES
from mixwell.settings import MB

MAX_JSON_VALUES = 50_000
MAX_OPEN_REQUESTS = 500
MAX_OPEN_BYTES = 10 * MAX_JSON_BYTES
_AT_ONCE = 4
# Many times what it takes to refuse a value, or to write a byte of JSON.
_REST_PER_VALUE = 20e-6
_REST_PER_BYTE = 0.5 / MB
_NEGLIGIBLE_SECONDS = 0.15


@dataclass
class _Share:
    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))
    requests: int = 0
    size: int = 0
    """Of the JSON bodies of the open requests."""
    rested_at: float = 0

    async def take_place(self, values: int) -> Place:
        await self.places.acquire()
        while (left := self.rested_at - time.monotonic()) > 0:
            await asyncio.sleep(left)
        self.rest(min(values, MAX_JSON_VALUES) * _REST_PER_VALUE)
        return Place(self.places)

    def rest(self, seconds: float) -> None:
        """After a large body or answer, all the owner's requests pause so that others' get on."""
        if seconds > _NEGLIGIBLE_SECONDS:
            self.rested_at = max(self.rested_at, time.monotonic()) + seconds

    @contextmanager
    def opened(self, requests: int = 0, size: int = 0) -> Iterator[None]:
        self.requests, self.size = self.requests + requests, self.size + size
        try:
            yield
        finally:
            self.requests, self.size = self.requests - requests, self.size - size


@dataclass
class Place:
    """One of the few in which an owner's requests are handled."""

    places: asyncio.Semaphore | None

    def leave(self) -> None:
        """Call this before any long wait."""
        if self.places:
            self.places.release()
        self.places = None


class Pacing:
    def __init__(self, app: ASGIApp, upload_path: str) -> None:
        self._app, self._upload_path = app, upload_path
        self._shares: dict[str, _Share] = defaultdict(_Share)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1/"):
            return await self._app(scope, receive, send)
        share, size = self._shares[scope["state"]["owner"]], self._json_size(scope)
        if share.requests >= MAX_OPEN_REQUESTS or (size and share.size + size > MAX_OPEN_BYTES):
            message = (
                f"You may have {MAX_OPEN_REQUESTS} requests open at once, with "
                f"{MAX_OPEN_BYTES // MB} MB of JSON between them. Wait for some to be answered."
            )
            return await problem(429, "too_many_requests", message, RETRY)(scope, receive, send)
        with share.opened(1, size):
            values = 0
            if size:
                body = await _body(Request(scope, receive))
                values, receive = sum(map(body.count, b",[{")), _replaying(body, receive)
                if values > MAX_JSON_VALUES and len(body) <= MAX_JSON_BYTES:
                    message = f"The body has more than the limit of {MAX_JSON_VALUES:,} values."
                    return await problem(413, "too_large", message)(scope, receive, send)
            place = await share.take_place(values)
            return await self._in(share, place, scope, receive, send)

    async def _in(
        self, share: _Share, place: Place, scope: Scope, receive: Receive, send: Send
    ) -> None:
        async def answering(message: Message) -> None:
            # A request that has left its place had its answer made elsewhere.
            if message["type"] == "http.response.start" and place.places:
                size = int(Headers(scope=message).get("content-length", 0))
                share.rest(min(size, MAX_JSON_BYTES) * _REST_PER_BYTE)
                place.leave()
            await send(message)

        scope["state"]["place"] = place
        try:
            await self._app(scope, receive, answering)
        finally:
            place.leave()

    def _json_size(self, scope: Scope) -> int:
        """The most that will be read into memory. The route refuses a body that is longer."""
        headers = Headers(scope=scope)
        if (scope["method"], scope["path"]) == ("POST", self._upload_path):
            return 0
        if "transfer-encoding" in headers:
            return MAX_JSON_BYTES
        return min(int(headers.get("content-length", 0)), MAX_JSON_BYTES)


async def _body(request: Request) -> bytes:
    """All of it, or enough to show that it is too long."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_JSON_BYTES:
            break
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
