"""What is wrong with a request's form, as problems that name the field as the client wrote it."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError

from mixwell.ingest.findings import did_you_mean, shortened
from mixwell.schemas.problems import InvalidInputError, Problem

_MOST = 200
_WORDING = {
    "missing": "This is required.",
    "extra_forbidden": "There is no such field. Check its spelling and its place.",
}


async def refuse_unknown_parameters(request: Request) -> None:
    """FastAPI ignores them, so `?fromat=csv` would quietly give JSON."""
    if not request.query_params:
        return
    known = [
        field.alias
        for field in get_flat_params(request.scope["route"].dependant)
        if not isinstance(field.field_info, params.Path | params.Header)
    ]
    unknown = [shortened(name) for name in request.query_params if name not in known]
    problems = []
    for name in unknown[:_MOST]:
        advice = did_you_mean(name, known) if known else "This route takes none."
        message = f"`{name}`: There is no such query parameter. {advice}"
        problems.append(Problem(code="extra_forbidden", message=message, field=name))
    if problems:
        raise InvalidInputError(problems)


def problems_of(error: RequestValidationError) -> list[Problem]:
    if isinstance(error.body, bytes):
        message = "Send the request as JSON, with the header `Content-Type: application/json`."
        return [Problem(code="not_json", message=message)]
    located = [(_path(fault, error.body), fault) for fault in error.errors()[:_MOST]]
    # A union reports a failure for each of its forms. The one that got furthest is what was meant.
    parents = {path[:depth] for path, _ in located for depth in range(len(path))}
    by_path: dict[tuple[str | int, ...], Mapping[str, Any]] = {}
    for path, fault in located:
        is_wrong_form = fault["type"].endswith("_type")
        if not (is_wrong_form and path in parents) and not (is_wrong_form and path in by_path):
            by_path[path] = fault
    return [_problem(path, fault) for path, fault in by_path.items()]


def _path(fault: Mapping[str, Any], body: Any) -> tuple[str | int, ...]:
    """The fault's place, without the names that Pydantic gives to the forms of a union."""
    source, *steps = fault["loc"]
    if source != "body":
        return tuple(steps)
    path = []
    for number, step in enumerate(steps, 1):
        places = range(len(body)) if isinstance(body, list) else body
        if isinstance(body, dict | list) and step in places:
            body = body[step]
        elif not (fault["type"] == "missing" and number == len(steps)):
            continue
        path.append(step)
    return tuple(path)


def _problem(path: Sequence[str | int], fault: Mapping[str, Any]) -> Problem:
    if fault["type"] == "json_invalid":
        cause = f"{fault['ctx']['error']} at character {fault['loc'][-1]}"
        return Problem(code="json_invalid", message=f"The body is not valid JSON: {cause}.")
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    field = _printable("".join(steps).removeprefix("."))
    text = _WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    message = f"{f'`{field}`' if field else 'The body'}: {_printable(text).rstrip('.')}."
    return Problem(code=fault["type"], message=message, field=field or None)


def _printable(text: str) -> str:
    return text[:500].encode(errors="replace").decode()
