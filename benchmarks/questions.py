"""Each question that a fit can be asked, over HTTP, by the client and on the command line."""

import json
import tempfile

from benchmarks.features import WEEKLY, made_up, seconds_of
from benchmarks.harness import peak_memory, service, timed_fit
from benchmarks.interfaces import command
from mixwell import Client

SHAPES = {"156 weeks": WEEKLY, "20 geos": WEEKLY | {"groups": 20}}
# The kind of job, its command, and the request.
QUESTIONS = {
    "breakdown": ("breakdown", "breakdown", {"by": "quarter"}),
    "forecast": ("scenario", "scenario", {"horizon": 13}),
    "allocation": ("allocation", "allocate", {"horizon": 13}),
    "flighting": ("allocation", "allocate", {"horizon": 13, "flighting": True}),
    "experiments": ("experiment", "experiments", {}),
    "audit": ("audit", "audit", {}),
}


def times(api, fit_id, kind, word, fields):
    client, request = Client(str(api.base_url), progress=False), {"fit_id": fit_id, **fields}
    yield seconds_of(lambda: api.result(api.run(f"{kind}s", request)))
    yield seconds_of(lambda: client.submit(kind, request).summary)
    settings = [f"--set={name}={json.dumps(value)}" for name, value in fields.items()]
    with tempfile.TemporaryDirectory() as folder:
        yield seconds_of(command, folder, word, fit_id, "--url", api.base_url, *settings)


def main():
    with service() as api:
        for label, shape in SHAPES.items():
            table, _, columns = made_up(**shape)
            seconds, fit = timed_fit(api, {"dataset_id": api.upload(table), "columns": columns})
            print(f"{label}: fit {seconds:.1f} s; then HTTP, client, and command with its report")
            for name, question in QUESTIONS.items():
                with peak_memory() as peak:
                    found = [f"{own:.2f}" for own in times(api, fit["id"], *question)]
                print(f"  {name}: {', '.join(found)} s; {peak[0]:.0f} MB", flush=True)
