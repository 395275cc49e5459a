"""Programs that pip cannot install: used where present, otherwise fetched from conda-forge."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
lazy import rattler

CMDSTAN_SPEC = "cmdstan 2.39.*"


class ToolchainError(Exception):
    """A program is missing and cannot be installed or built. The message says what to set."""


@dataclass(frozen=True)
class CmdStan:
    home: Path
    prefix: Path | None = None
    """The cache's conda prefix that holds it, unless it is the user's own."""

    @property
    def identity(self) -> str:
        """The same wherever the cache is moved to."""
        return f"{'conda' if self.prefix else self.home} {self.version}"

    def make(self, arguments: list[str], scratch: Path) -> subprocess.CompletedProcess[str]:
        """Builds a program that is to be kept two folders deep in the cache."""
        # An outer make's settings must not reach this one.
        environment = os.environ | {"MAKEFLAGS": ""}
        if self.prefix:
            # Neither make nor the compiler's own settings can take a path with a space in it.
            (link := scratch / "tools").symlink_to(self.prefix)
            compiler = str(next(link.glob("bin/*-*-*++")))
            for specs in link.glob("lib/gcc/*/*/specs"):
                (scratch / "specs").write_text(
                    re.sub(r"%{!static:-rpath .*}", "", specs.read_text())
                )
                # With link-time optimisation, GCC does half of its work on all cores.
                compiler += f" -specs={scratch / 'specs'} -flto=auto"
            origin = "@loader_path" if sys.platform == "darwin" else "$$ORIGIN"
            libraries = f"{origin}/../../{self.prefix.relative_to(cache_folder())}/lib"
            arguments = [
                f"CXX={compiler}",
                f"TBB_INC={link}/include/",
                f"TBB_LIB={link}/lib/",
                f"LDFLAGS_TBB_RPATH=-Wl,-rpath,'{libraries}'",
                *arguments,
            ]
            environment["PATH"] = f"{link / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
        return subprocess.run(
            ["make", *arguments], cwd=self.home, env=environment, capture_output=True, text=True
        )

    @property
    def version(self) -> str:
        found = re.search(r"^CMDSTAN_VERSION := (\S+)", (self.home / "makefile").read_text(), re.M)
        return found[1] if found else "unknown"


def cache_folder() -> Path:
    folder = Path(os.environ.get("MIXWELL_CACHE_DIR") or user_cache_path("mixwell")).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def conda_prefix(name: str, specs: list[str], otherwise: str) -> Path:
    """A prefix in the cache that holds these packages, installed on first use.

    `otherwise` tells a user who cannot reach the channel how to supply the program.
    """
    prefix = cache_folder() / "tools" / name
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    prefix.parent.mkdir(exist_ok=True)
    with FileLock(prefix.parent / f"{name}.lock"):
        if not complete.exists():
            channel = os.environ.get("MIXWELL_CONDA_CHANNEL") or "conda-forge"
            print(f"Installing {', '.join(specs)} into {prefix} (once).", file=sys.stderr)
            try:
                # In a thread, because this one may have a loop running already, as in a notebook.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(asyncio.run, _install(channel, specs, prefix)).result()
            except Exception as error:  # rattler's errors share no base class
                raise ToolchainError(
                    f"Could not install {', '.join(specs)} from conda-forge. {otherwise}, or set "
                    f"MIXWELL_CONDA_CHANNEL to the URL of a conda-forge mirror. Cause: {error}"
                ) from error
            complete.touch()
    return prefix


async def _install(channel: str, specs: list[str], prefix: Path) -> None:
    downloads = cache_folder() / "downloads"
    records = await rattler.solve(
        [channel],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=True)


def redis_server() -> Path:
    if found := shutil.which("redis-server"):
        return Path(found)
    return conda_prefix("redis", ["redis-server"], "Put redis-server on PATH") / "bin/redis-server"


def cmdstan() -> CmdStan:
    if home := os.environ.get("CMDSTAN"):
        if not (Path(home) / "makefile").exists():
            raise ToolchainError(f"CMDSTAN is {home}, which holds no CmdStan. Correct or unset it.")
        return CmdStan(Path(home).resolve())
    prefix = conda_prefix(
        "cmdstan-2.39", [CMDSTAN_SPEC], "Set CMDSTAN to the folder of CmdStan 2.37 or later"
    )
    return CmdStan(prefix / "bin/cmdstan", prefix)
