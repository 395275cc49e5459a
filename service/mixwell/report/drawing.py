"""Vega-Lite specs as SVG or PNG, drawn in processes of their own.

vl-convert holds the interpreter's lock while it draws, which would stall every other request.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

lazy import vl_convert

_CHARTS_PER_PROCESS = 4
"""A process takes as long to start as to draw about this many."""
_SECONDS = 300


def draw(specs: Sequence[dict[str, Any]], version: str, format: str = "svg") -> list[bytes]:
    texts = [json.dumps(spec, separators=(",", ":")) for spec in specs]
    count = max(min(len(texts) // _CHARTS_PER_PROCESS, os.cpu_count() or 1, 3), 1)
    # Dealt out from the largest down, so that the processes finish together.
    by_size = sorted(texts, key=len, reverse=True)
    hands = [tuple(by_size[first::count]) for first in range(count)]
    with ThreadPoolExecutor(count) as pool:
        pictures = pool.map(partial(_in_a_process, version, format), hands)
    drawn = {
        text: picture
        for hand, own in zip(hands, pictures, strict=True)
        for text, picture in zip(hand, own, strict=True)
    }
    return [drawn[text] for text in texts]


@lru_cache(maxsize=32)
def _in_a_process(version: str, format: str, specs: tuple[str, ...]) -> list[bytes]:
    command = [sys.executable, "-P", "-m", __name__, version, format]
    run = subprocess.run(
        command, input="\n".join(specs), capture_output=True, text=True, timeout=_SECONDS
    )
    if run.returncode:
        raise RuntimeError(f"A chart could not be drawn. {run.stderr[-2000:]}")
    return [bytes.fromhex(line[1:]) for line in run.stdout.splitlines() if line.startswith("=")]


def _main(version: str, format: str) -> None:
    for spec in sys.stdin:
        svg = vl_convert.vegalite_to_svg(spec, version, allowed_base_urls=[])
        picture = vl_convert.svg_to_png(svg, scale=2) if format == "png" else svg.encode()
        # Marked, as Vega's own log shares this stream.
        print(f"={picture.hex()}", flush=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])
