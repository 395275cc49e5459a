"""Walks a service's OpenAPI document, so that tests cover routes that are added later."""

import json


def operations(api):
    for path, methods in api.read("/openapi.json")["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def examples(operation, dataset_id, fit_id, other_fit_id, only_with_ids=False):
    """The operation's JSON examples, with these ids in place of their placeholders."""
    content = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    for example in content.get("examples", {}).values():
        text = filled = json.dumps(example["value"])
        ids = {"DATASET_ID": dataset_id, "FIT_ID": fit_id, "OTHER_FIT_ID": other_fit_id}
        for placeholder, id in ids.items():
            filled = filled.replace(f'"{placeholder}"', f'"{id}"')
        if filled != text or not only_with_ids:
            yield json.loads(filled)
