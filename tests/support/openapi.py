"""Walks a service's OpenAPI document, so that tests cover routes that are added later."""

import json

from tests.support.requests import SMALL, brief_fit, fit_request


def operations(api):
    for path, methods in api.read("/openapi.json")["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def real_ids(api):
    """New datasets and fits, by the placeholder that stands for each in the examples."""
    simulation = api.simulate(**SMALL)
    return {
        "DATASET_ID": simulation["dataset_id"],
        # Allocations refuse a fit that is too brief to have converged.
        "FIT_ID": api.run("fits", fit_request(simulation, max_lag=4)),
        "OTHER_FIT_ID": api.run("fits", brief_fit(simulation)),
        "SITES_ID": api.upload("site,opened,closed\nA,2024-01-01,2024-03-31\n"),
        "LOG_ID": api.upload("site,date\nA,2024-01-17\nA,2024-02-20\n"),
        "ADS_ID": api.upload("date,channel,cost\n2024-01-01,tv,90\n2024-01-07,search,40\n"),
        "SALES_ID": api.upload("week,revenue\n2024-01-01,700\n"),
    }


def examples(operation, ids):
    """The operation's JSON examples, with these ids in place of their placeholders."""
    content = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    values = [example["value"] for example in content.get("examples", {}).values()]
    for value in values + [content.get("example")] * ("example" in content):
        text = json.dumps(value)
        for placeholder, id in ids.items():
            text = text.replace(f'"{placeholder}"', f'"{id}"')
        yield json.loads(text)
