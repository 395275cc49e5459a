"""The parts of the OpenAPI document that FastAPI cannot work out from the routes."""

import json
import re
from functools import cache
from typing import Any

from fastapi import FastAPI

from mixwell.schemas.jobs import ProblemDocument

DESCRIPTION = """\
What did each channel really do, and what should we do next?

Upload a dataset (or simulate one), submit a fit, wait for its job, and fetch the results by the
job's id. Errors are problem documents (RFC 9457) that list everything wrong with a request.
"""


def complete(app: FastAPI) -> None:
    generate = app.openapi

    @cache
    def document() -> dict[str, Any]:
        spec = generate()
        problems = ProblemDocument.model_json_schema(ref_template="#/components/schemas/{model}")
        schemas = spec["components"]["schemas"]
        schemas |= problems.pop("$defs") | {"ProblemDocument": problems}
        # Keys are checked before routing, so no route declares them.
        spec["components"]["securitySchemes"] = {
            "key": {
                "type": "http",
                "scheme": "bearer",
                "description": "One of the service's API keys. Not needed where it has none.",
            }
        }
        for path, operations in spec["paths"].items():
            for operation in operations.values():
                operation["security"] = [{"key": []}] if path.startswith("/v1/") else []
        _describe_requests(spec)
        return spec

    app.openapi = document  # type: ignore[method-assign]


def _describe_requests(spec: dict[str, Any]) -> None:
    schemas = spec["components"]["schemas"]
    posts = [routes["post"] for routes in spec["paths"].values() if "post" in routes]
    posts = [post for post in posts if "application/json" in _forms(post)]
    submitted = [_forms(post)["application/json"] for post in posts if "202" in post["responses"]]
    schemas["Job"]["properties"]["request"] = {
        "description": schemas["Job"]["properties"]["request"]["description"],
        "anyOf": [
            one for form in submitted for one in form["schema"].get("oneOf", [form["schema"]])
        ],
    }
    # Generators of clients make a field that has a `default` required, so say it in words.
    for name in _reached([_forms(post) for post in posts], schemas, set()):
        for field in schemas[name].get("properties", {}).values():
            if (default := field.pop("default", None)) is not None:
                words = f"{field.get('description', '')} By default `{json.dumps(default)}`."
                field["description"] = words.strip()


def _forms(operation: dict[str, Any]) -> Any:
    return operation.get("requestBody", {}).get("content", {})


def _reached(part: Any, schemas: dict[str, Any], found: set[str]) -> set[str]:
    """The names of the schemas that this refers to, at any depth."""
    for name in re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(part)):
        if name not in found:
            found.add(name)
            _reached(schemas[name], schemas, found)
    return found
