"""What the peers' scripts share. Arguments: a setting, then pairs of a request and its result.

A request is JSON with a CSV's `path`, its `columns` as Mixwell takes them, `chains` and `draws`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def serve(fit):
    """`fit` gives contributions [draw, channel], seconds without compiling, the least ESS, and
    perhaps further fields of the result."""
    for source, target in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
        request = json.loads(Path(source).read_text())
        columns = request["columns"]
        table = pd.read_csv(request["path"], parse_dates=[columns["time"]])
        table = table.rename(columns={columns["time"]: "period"})
        columns["time"] = "period"
        channels = [{"name": own} if isinstance(own, str) else own for own in columns["channels"]]
        spend = {own["name"]: own.get("spend", own["name"]) for own in channels}
        gained, seconds, ess, *more = fit(
            table, columns, spend, sys.argv[1], request["chains"], request["draws"]
        )
        lower, upper = np.quantile(gained, [0.05, 0.95], axis=0).tolist()
        ends = {"mean": gained.mean(axis=0).tolist(), "lower": lower, "upper": upper}
        Path(target).write_text(json.dumps(dict(*more, **ends, seconds=seconds, ess=ess)))
    print("null")
