"""Runs programs as a user would: from a folder, with this environment's commands on PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def environment(**variables):
    return os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | variables


def run(words, folder, **variables):
    return subprocess.run(
        words, cwd=folder, env=environment(**variables), capture_output=True, text=True
    )


def needed(program):
    """Its path. Without it a test is skipped, except in CI."""
    if not (path := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Install {program} for this test.")
    return path
