"""The parts of the OpenAPI document that FastAPI cannot work out from the routes."""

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
        return spec

    app.openapi = document  # type: ignore[method-assign]
