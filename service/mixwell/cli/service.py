"""Commands that run the service."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from mixwell.cli.session import DATA_DIR, interrupt_on_stops
lazy from mixwell.api import server
lazy from mixwell.settings import SettingsError, load_settings
lazy from mixwell.stack import WORKER, listen, local_stack
lazy from mixwell.store.errors import UnavailableError
lazy from mixwell_stan import toolchain
lazy from mixwell_stan.programs import executables
lazy from mixwell_stan.toolchain import ToolchainError

commands = typer.Typer()

Host = Annotated[
    str, typer.Option(envvar="MIXWELL_HOST", help="Beyond loopback, MIXWELL_API_KEYS must be set.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (SettingsError, ToolchainError) as error:
        sys.exit(str(error))


@commands.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: Annotated[
        Path, typer.Option(envvar="MIXWELL_DATA_DIR", help="Where datasets and results are kept.")
    ] = DATA_DIR,
) -> None:
    """Run the whole service on this machine: the API, a worker and a private Redis."""
    interrupt_on_stops()
    with _plain_errors(), suppress(KeyboardInterrupt), local_stack(data_dir, host, port) as url:
        print(f"Mixwell is at {url} (try {url}/docs). Ctrl-C stops it.", flush=True)
        while True:
            signal.pause()


@commands.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run only the API, on the Redis, database and blob store that MIXWELL_* variables name."""
    with _plain_errors():
        settings = load_settings()
        listener = listen(settings, host, port)
        try:
            server.serve(settings, listener)
        except UnavailableError as error:
            raise SettingsError(str(error)) from error


@commands.command()
def worker() -> None:
    """Run only a worker, with the same MIXWELL_* variables as the API."""
    os.execv(WORKER[0], WORKER)


@commands.command()
def setup(
    redis: Annotated[bool, typer.Option(help="Only `mixwell serve` needs its own Redis.")] = True,
) -> None:
    """Install CmdStan and Redis and compile the model now, rather than on first use."""
    with _plain_errors():
        if redis:
            print(f"Redis: {toolchain.redis_server()}")
        for program in executables():
            print(f"Stan program: {program}")
