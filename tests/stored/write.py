"""Writes a tiny data folder in today's format: `python -m tests.stored.write tests/stored/vN`.

Run it once when the format changes. Never rewrite a folder that has been released.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from socket import gethostname

from mixwell.stack import local_stack
from tests.support.api import Api

MODELS = (
    {"family": "bayes", "chains": 1, "draws": 50, "random_slopes": True, "holidays": "DE"},
    {"family": "forest", "trials": 2, "n_estimators": 5},
)

folder = Path(sys.argv[1])
folder.mkdir()
with local_stack(folder) as url, Api(url) as api:
    made = api.simulate(simulator="revenue", weeks=60, geos=2)
    columns = made["columns"] | {"channels": ["tv", "search"]}
    for model in MODELS:
        api.run("fits", {"dataset_id": made["dataset_id"], "columns": columns, "model": model})
with closing(sqlite3.connect(folder / "mixwell.db", isolation_level=None)) as database:
    # The logs name this host.
    database.execute(
        "UPDATE log_entries SET message = replace(message, ?, 'host')", [gethostname()]
    )
    database.execute("VACUUM")
(folder / "mixwell.db.lock").unlink()
