"""The compile cache. A program is built once for its sources, flags and CmdStan."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from mixwell_stan.toolchain import CmdStan, ToolchainError, cache_folder, cmdstan

SOURCES = Path(__file__).parent
PROGRAMS = ("marginal", "joint")
FLAGS = (
    # O1 keeps whole vectors on the autodiff tape, which the program's speed rests on.
    "STANCFLAGS=--O1 --include-paths={folder}",
    "STAN_NO_RANGE_CHECKS=true",
    "O=2",
    "PRECOMPILED_HEADERS=false",
    "CMDSTAN_MAIN={folder}/main.cpp",
)
# These change Eigen's memory layout, so CmdStan's own part must be compiled too, which more than
# doubles the wait. That pays only for the program that works row by row.
AVX2_FLAGS = {"joint": ("CXXFLAGS_OPTIM=-mavx2 -mfma",)}


def executable(program: str, on_wait: Callable[[], None] = lambda: None) -> Path:
    """Compiles the program if need be, which takes a while. Safe to call concurrently."""
    toolchain = cmdstan()
    target, portable = (_cached(program, flags, toolchain) for flags in (_flags(program), FLAGS))
    # An image that was built on a processor without AVX2 runs on any.
    if not target.exists() and portable.exists():
        return portable
    if not target.exists():
        on_wait()
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                _build(target, toolchain)
    return target


def executables() -> list[Path]:
    return [executable(program) for program in PROGRAMS]


def _cached(program: str, flags: tuple[str, ...], toolchain: CmdStan) -> Path:
    text = (SOURCES / f"{program}.stan").read_text()
    included = [(SOURCES / name).read_text() for name in re.findall(r"#include (\S+)", text)]
    key = repr((flags, toolchain.identity, text, included))
    return cache_folder() / "programs" / hashlib.sha256(key.encode()).hexdigest()[:16] / program


def _flags(program: str) -> tuple[str, ...]:
    processor = Path("/proc/cpuinfo")
    has_avx2 = processor.exists() and {"avx2", "fma"} <= set(processor.read_text().split())
    return FLAGS + AVX2_FLAGS.get(program, ()) if has_avx2 else FLAGS


def _build(target: Path, toolchain: CmdStan) -> None:
    # Not in the cache, whose path may hold spaces that make cannot handle.
    with tempfile.TemporaryDirectory(prefix="mixwell-build-") as folder:
        shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
        shutil.copy(toolchain.home / "src/cmdstan/main.cpp", folder)
        built, flags = Path(folder) / target.name, _flags(target.name)
        for main in toolchain.home.glob("src/cmdstan/main*.o") if flags == FLAGS else ():
            copy = shutil.copy(main, built.with_name(f"{main.stem}_nochecks.o"))
            Path(copy).with_suffix(".d").touch()
        flags = tuple(flag.format(folder=folder) for flag in flags)
        run = toolchain.make(["-j2", *flags, str(built)], Path(folder))
        if run.returncode:
            raise ToolchainError(
                f"CmdStan in {toolchain.home} could not build the model. It needs make, a "
                f"C++17 compiler and 5 GB of memory.\n{run.stderr[-2000:]}"
            )
        Path(shutil.move(built, target.with_suffix(".partial"))).replace(target)
