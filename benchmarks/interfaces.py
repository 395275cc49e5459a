"""The same work over HTTP, through the Python client and on the command line, and start-up."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.features import SITES, WEEKLY, made_up, seconds_of
from benchmarks.harness import service
from mixwell import Client

SHAPES = {"weekly": WEEKLY, "sites": SITES | {"groups": 100, "periods": 200}}
SCALE = {"channel_0": 1.2}
EXAMPLE = Path(__file__).parents[1] / "examples/revenue.csv"


def command(folder, *words):
    mixwell = Path(sys.executable).with_name("mixwell")
    subprocess.run([mixwell, *map(str, words)], cwd=folder, check=True, capture_output=True)


def over_http(api, path, request):
    fit_id = api.run("fits", request | {"dataset_id": api.upload(path)})
    yield api.read(f"/v1/jobs/{fit_id}/summary"), api.get(f"/v1/jobs/{fit_id}/report")
    yield api.result(api.run("scenarios", {"fit_id": fit_id, "scale": SCALE}))
    yield api.result(api.run("allocations", {"fit_id": fit_id}))
    yield api.result(api.run("comparisons", {"fit_ids": two_fits(api), "folds": 1}))


def by_client(api, path, request):
    client = Client(str(api.base_url), progress=False)
    fit = client.fit(client.upload(path), request["columns"])
    yield fit.summary, fit.save_report(path.with_suffix(".html"))
    yield client.scenario(fit, scale=SCALE).summary
    yield client.allocate(fit).summary
    yield client.compare(two_fits(api), folds=1).summary


def by_command(api, path, request):
    run, url = partial(command, path.parent), ("--url", api.base_url)
    path.with_suffix(".json").write_text(json.dumps(request))
    yield run("fit", path, "--request", path.with_suffix(".json"), *url)
    yield run("scenario", "last", "--scale", "channel_0=1.2", "--no-report", *url)
    yield run("allocate", "last", "--no-report", *url)
    yield run("compare", *two_fits(api), "--folds", 1, "--no-report", *url)


def two_fits(api):
    """The newest of each family."""
    oldest_first = api.read("/v1/jobs", kind="fit")["items"][::-1]
    return sorted({job["request"]["model"]["family"]: job["id"] for job in oldest_first}.values())


def main():
    with service() as api, tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            table, _, columns = made_up(**shape)
            table.write_csv(path := Path(folder) / "data.csv")
            request = {"columns": columns, "model": {"family": "bayes"}}
            api.run(
                "fits", request | {"dataset_id": api.upload(path), "model": {"family": "forest"}}
            )
            for interface in (over_http, by_client, by_command):
                steps = interface(api, path, request)
                times = (
                    f"{step} {seconds_of(next, steps):.2f}"
                    for step in ("file to report", "scenario", "allocation", "comparison")
                )
                print(f"{name}, {interface.__name__}: {', '.join(times)} s", flush=True)
        roles = "--target revenue --channels tv radio print social search --controls price"
        seconds = seconds_of(command, folder, "fit", EXAMPLE, *roles.split())
        print(f"mixwell fit, from a file to a report with no service running: {seconds:.1f} s")
        print(f"mixwell --help: {seconds_of(command, folder, '--help'):.2f} s")
