"""Every error is a problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException

from mixwell.api.validation import problems_of
from mixwell.ingest.limits import TooLargeError
from mixwell.schemas.jobs import ProblemDocument
from mixwell.schemas.problems import InvalidInputError, Problem
from mixwell.store import errors as store

MEDIA_TYPE = "application/problem+json"
RETRY = {"Retry-After": "5"}
_STATUS = {
    store.MalformedError: 400,
    store.NotFoundError: 404,
    store.InUseError: 409,
    store.WrongStateError: 409,
    store.KeyReusedError: 422,
    store.QueueFullError: 429,
}
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The service has API keys, and the request has none of them.",
    403: "The service has no keys, and the request comes by a foreign host name or web page.",
    404: "You have nothing with this id or name.",
    409: "The job is not in the right state, or another job needs this.",
    413: "The request is past a limit on size, memory or time.",
    422: "The request or its data cannot be used. Every problem is listed.",
    429: "You have too many jobs queued or requests open. Try again after `Retry-After` seconds.",
    503: "The database or the blob store is failing. Try again after `Retry-After` seconds.",
}


def responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """These errors, for a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDocument"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def problem(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    return _document(status, [Problem(code=code, message=message)], headers)


def _document(
    status: int, problems: Sequence[Problem], headers: Mapping[str, str] | None = None
) -> Response:
    more = f" And {len(problems) - 5} more." if len(problems) > 5 else ""
    document = ProblemDocument(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=" ".join(problem.message for problem in problems[:5]) + more,
        problems=list(problems),
    )
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        return _document(422, problems_of(error))

    @app.exception_handler(InvalidInputError)
    async def unusable(request: Request, error: InvalidInputError) -> Response:
        return _document(413 if isinstance(error, TooLargeError) else 422, error.problems)

    @app.exception_handler(store.RefusedError)
    async def refused(request: Request, error: store.RefusedError) -> Response:
        status = _STATUS[type(error)]
        return problem(status, error.code, str(error), RETRY if status == 429 else None)

    @app.exception_handler(store.UnavailableError)
    async def unavailable(request: Request, error: store.UnavailableError) -> Response:
        logging.getLogger(__name__).error("%s", error)
        message = "The service's storage is full or cannot be reached. Try again shortly."
        return problem(503, "unavailable", message, RETRY)

    @app.exception_handler(HTTPException)
    async def other(request: Request, error: HTTPException) -> Response:
        if error.status_code == 413:
            return PlainTextResponse(status_code=413)  # For `Exchange`, which knows the limits.
        code = HTTPStatus(error.status_code).name.lower()
        return problem(error.status_code, code, f"{error.detail.rstrip('.')}.", error.headers)
