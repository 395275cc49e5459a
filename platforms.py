"""Refuses, in one message, a system that the pinned libraries have no builds for.

Make runs this before it installs anything, so it has to work on Python 3.6 and later.
"""

import platform
import sys


def fault(system, machine, version):
    if version < (3, 15):
        return (
            f"Mixwell needs Python 3.15 or later, and this is {version[0]}.{version[1]}. "
            "Choose another, as in `make demo PYTHON=python3.15`."
        )
    if system != "Linux" and (system, machine) != ("Darwin", "arm64"):
        return (
            f"Mixwell supports Linux and Macs with Apple silicon, and this Python is for {system} "
            f"on {machine}. Use the Docker image."
        )
    return None


if __name__ == "__main__":
    sys.exit(fault(platform.system(), platform.machine(), sys.version_info[:2]))
