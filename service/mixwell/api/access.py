"""Who may call. This runs before any of a request's body is read."""

import hashlib
import re

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from mixwell.api.errors import problem
from mixwell.settings import Settings, is_loopback

LOCAL_OWNER = "local"
"""Owns everything that is made while the service has no keys."""
OPEN_PATHS = ("/", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json")


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._hosts = settings.allowed_hosts
        # Looking up digests takes no longer for a key that is nearly right.
        self._owners = {_digest(key): owner for key, owner in settings.api_keys.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            owner = self._by_key(headers) if self._owners else self._as_local(headers)
            if isinstance(owner, str):
                scope["state"]["owner"] = owner
            elif not (self._owners and scope["path"] in OPEN_PATHS):
                return await owner(scope, receive, send)
        return await self._app(scope, receive, send)

    def _by_key(self, headers: Headers) -> str | Response:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (owner := self._owners.get(_digest(key.strip()))):
            return owner
        message = "Send one of this service's API keys as `Authorization: Bearer KEY`."
        return problem(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})

    def _as_local(self, headers: Headers) -> str | Response:
        """A web page can send requests to this machine, but cannot hide where it came from."""
        host = headers.get("host", "").lower()
        name = re.sub(r":\d+$", "", host).strip("[]")
        if not (is_loopback(name) or name in self._hosts):
            message = (
                "Without API keys this service answers only as localhost. "
                "To reach it by another name, list that in MIXWELL_ALLOWED_HOSTS."
            )
            return problem(403, "foreign_host", message)
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            message = "Without API keys this service does not answer other sites' web pages."
            return problem(403, "foreign_origin", message)
        return LOCAL_OWNER


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
