"""HTTP to one service: retries where they are safe, and errors as problems."""

import json
import random
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import ConfigDict, TypeAdapter, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from mixwell.client.errors import MixwellError, RefusedError, UnreachableError
from mixwell.schemas.jobs import ProblemDocument
from mixwell.schemas.problems import Problem
from mixwell.settings import is_loopback

# NaN stays NaN, so that the service refuses it rather than reading a null as "the default".
_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any, config=ConfigDict(ser_json_inf_nan="constants"))
_adapter = cache(TypeAdapter[Any])


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        address = _address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.retries = retries
        stop, retry = stop_after_attempt(retries + 1), retry_if_exception(_is_transient)
        self._retrying = Retrying(stop=stop, wait=_backoff, retry=retry, reraise=True)
        if api_key and not (api_key.isascii() and api_key.strip().isprintable()):
            message = "An API key is made of plain letters, digits and punctuation."
            raise RefusedError([Problem(code="unauthorized", message=message)], 401)
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            # A proxy cannot reach this machine's loopback, and must not see its data.
            trust_env=not is_loopback(address.host),
            event_hooks={"response": [_raise_for_status]},
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: bytes | Mapping[str, Any] | None = None,
        key: str | None = None,
        stream: bool = False,
    ) -> httpx.Response:
        """A request may be sent again, so one that makes something needs a `key`."""
        headers = {"Idempotency-Key": key} if key else {}
        if isinstance(body, Mapping):
            body, headers["Content-Type"] = _as_json(body), "application/json"
        given = {name: value for name, value in (query or {}).items() if value is not None}
        request = self._http.build_request(
            method, path, params=given, content=body, headers=headers
        )
        try:
            return self._retrying(self._http.send, request, stream=stream)
        except httpx.HTTPStatusError as error:
            raise self._refusal(error.response) from None
        except httpx.TransportError as error:
            raise self.unreachable(str(error) or type(error).__name__) from error

    def read[Document](self, schema: type[Document], path: str, **query: Any) -> Document:
        return self.parse(schema, self.send("GET", path, query=query).content)

    def parse[Document](self, schema: type[Document], content: bytes | str) -> Document:
        """Fields that a newer service has added are left out."""
        try:
            return _adapter(schema).validate_json(content, extra="ignore")  # type: ignore[no-any-return, arg-type]
        except ValidationError as error:
            raise self.unreachable("its answer is not one that this client knows") from error

    def events(self, path: str, field: str = "data", **query: Any) -> Generator[str]:
        """One field of each server-sent event, until the stream ends or breaks."""
        with closing(self.send("GET", path, query=query, stream=True)) as response:
            unread, start = b"", f"{field}:"
            with suppress(httpx.TransportError):
                # `iter_lines` also splits at Unicode's line breaks, which a column name may hold.
                for chunk in response.iter_bytes():
                    *lines, unread = (unread + chunk).split(b"\n")
                    texts = (line.decode() for line in lines)
                    yield from (own[len(start) :] for own in texts if own.startswith(start))

    def unreachable(self, cause: str) -> UnreachableError:
        message = f"Cannot use Mixwell at {self.url}: {cause.rstrip('.')}."
        return UnreachableError([Problem(code="unreachable", message=message)])

    def _refusal(self, response: httpx.Response) -> MixwellError:
        try:
            document = ProblemDocument.model_validate_json(response.content, extra="ignore")
        except ValidationError:
            return self.unreachable(f"it answered {response.status_code} {response.reason_phrase}")
        return RefusedError(document.problems, response.status_code)


def path_of(*parts: object) -> str:
    """A path under /v1, in which no part can stand for another path."""
    quoted = (quote(str(part), safe="").replace(".", "%2E") or "%20" for part in parts)
    return "/v1/" + "/".join(quoted)


def _raise_for_status(response: httpx.Response) -> None:
    if not response.is_success:
        response.read()
        response.raise_for_status()


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (429, 502, 503, 504)
    return isinstance(error, httpx.TransportError)


def _backoff(state: RetryCallState) -> float:
    """Seconds: what the service asks for, or else twice as many each time."""
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    asked = response.headers.get("Retry-After", "") if response else ""
    seconds = int(asked) if asked.isdecimal() else 2.0**state.attempt_number / 8
    return min(seconds, 30) * random.uniform(1, 1.25)


def _address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host:
            return address
    message = "The service's URL must look like http://127.0.0.1:8000."
    raise UnreachableError([Problem(code="invalid_url", message=message)])


def _as_json(body: Mapping[str, Any]) -> bytes:
    """Schemas, dates and NumPy's numbers may be anywhere within it."""
    plain = _ANYTHING.dump_python(body, mode="json", exclude_unset=True, fallback=_plain)
    return json.dumps(plain).encode()


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A request cannot hold a {type(value).__name__}.")
