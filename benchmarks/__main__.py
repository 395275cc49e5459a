"""Runs the named benchmarks, or all of them: `python -m benchmarks speed forest`."""

import importlib
import os
import pkgutil
import platform
import sys

import benchmarks

# Each process gets one thread: chains and trials are what run in parallel.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

names = sys.argv[1:] or [
    module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name[0] != "_"
]
print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores")
for name in names:
    module = importlib.import_module(f"benchmarks.{name}")
    if hasattr(module, "main"):
        print(f"\n== {name}: {module.__doc__.splitlines()[0]}", flush=True)
        module.main()
