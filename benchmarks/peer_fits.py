"""The peers' fits of worlds. They take hours, so each is kept, under a hash of all its inputs."""

import hashlib
import json
from pathlib import Path

from benchmarks.harness import PEERS, run_peer

KEPT = Path("mixwell-data/peer-fits")
SETTINGS = {
    "PyMC-Marketing": ("marketing.py", ("trend", "moving")),
    "Meridian": ("google_meridian.py", ("automatic", "quarterly")),
}


def peer_fits(script, setting, worlds, draws=500, folder=KEPT):
    """For each world: `mean`, `lower` and `upper` of the contributions, `seconds` and `ess`."""
    # Meridian runs its chains in step, so that more of them only take longer.
    chains = 2 if "meridian" in script else 4
    folder.mkdir(parents=True, exist_ok=True)
    results, wanted = [], []
    for world in worlds:
        text, request = world.table.write_csv(), {"columns": world.columns}
        request |= {"chains": chains, "draws": draws}
        inputs = repr((text, request, setting, (PEERS / script).read_text()))
        stem = folder / hashlib.sha256(inputs.encode()).hexdigest()[:16]
        data, asked, result = (stem.with_suffix(end) for end in (".csv", ".request", ".json"))
        results.append(result)
        if not result.exists():
            data.write_text(text)
            asked.write_text(json.dumps(request | {"path": str(data)}))
            wanted += [asked, result]
    if wanted:
        run_peer(script, setting, *wanted)
    return [json.loads(result.read_text()) for result in results]
