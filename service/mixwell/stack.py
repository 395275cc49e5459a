"""The whole service on one machine: the API, a worker and a private Redis, as child processes."""

import http.client
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from mixwell.guardian import guarded_group
from mixwell.settings import Settings, SettingsError, load_settings
from mixwell_stan.toolchain import redis_server

# -P keeps the user's own files, such as a `random.py`, from standing in for modules.
WORKER = [sys.executable, "-P", "-m", "mixwell_workers.runtime"]
_API = [sys.executable, "-P", "-m", "mixwell.api"]

Process = subprocess.Popen[bytes]


@contextmanager
def local_stack(
    data_dir: Path,
    host: str = "127.0.0.1",
    port: int = 0,
    environment: Mapping[str, str] | None = None,
    log: IO[Any] | None = None,
) -> Iterator[str]:
    """Yields the URL once the API answers. Nothing outlives the block, or this process.

    A part that dies is started again. `environment` adds settings to this process's own, and
    `log` is a file that takes the parts' output instead of standard error.
    """
    variables = {**os.environ, **(environment or {}), "MIXWELL_DATA_DIR": str(data_dir)}
    settings = load_settings(variables)
    with listen(settings, host, port) as listener, guarded_group() as group, ExitStack() as stack:
        redis_socket = group.folder / "redis.sock"
        variables["MIXWELL_REDIS_URL"] = f"redis+socket://{redis_socket}"
        start: Callable[..., Any] = partial(
            subprocess.Popen,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=log or subprocess.DEVNULL,
            stderr=log,
            process_group=group.id,
        )
        redis = [redis_server(), "--port", "0", "--unixsocket", redis_socket, "--save", ""]
        redis_log = stack.enter_context((group.folder / "redis.log").open("ab"))
        outputs = {
            "redis": _since_now(redis_log),
            "api": _since_now(log),
            "worker": _since_now(log),
        }
        starters: dict[str, Callable[[], Process]] = {
            "redis": partial(
                start,
                [*redis, "--dir", group.folder, "--loglevel", "warning"],
                # Redis exits if the locale is not installed, as after ssh into a container.
                env=variables | {"LC_ALL": "C"},
                stdout=redis_log,
                stderr=redis_log,
            ),
            "api": partial(start, [*_API, str(listener.fileno())], pass_fds=[listener.fileno()]),
            "worker": partial(start, WORKER),
        }
        parts = {name: starter() for name, starter in starters.items()}
        stop = threading.Event()
        keeper = threading.Thread(target=_keep_running, args=(parts, starters, stop), daemon=True)
        try:
            address = _address(listener)
            _wait_for_api(address, parts, outputs)
            keeper.start()
            yield f"http://{address}"
        finally:
            stop.set()
            if keeper.is_alive():
                keeper.join()
            _stop([parts["api"], parts["worker"]], settings.grace_seconds + 5)
            _stop([parts["redis"]], 0)


def listen(settings: Settings, host: str, port: int) -> socket.socket:
    settings.check_host(host)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SettingsError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _since_now(log: IO[Any] | None) -> Callable[[], str]:
    """Gives the end of what is written to this file from here on."""
    if log is None or not (path := Path(str(log.name))).is_file():
        return lambda: "See its output."
    start = path.stat().st_size
    return lambda: "It printed:\n" + path.read_bytes()[start:][-2000:].decode(errors="replace")


def _wait_for_api(
    address: str, parts: Mapping[str, Process], outputs: Mapping[str, Callable[[], str]]
) -> None:
    while True:
        for name, process in parts.items():
            if process.poll() is not None:
                raise SettingsError(
                    f"Mixwell's {name} process could not start. {outputs[name]()}".rstrip()
                )
        with suppress(OSError), closing(http.client.HTTPConnection(address, timeout=0.5)) as link:
            link.request("GET", "/healthz")
            link.getresponse()
            return


def _keep_running(
    parts: dict[str, Process], starters: Mapping[str, Callable[[], Process]], stop: threading.Event
) -> None:
    while not stop.wait(1):
        for name, process in parts.items():
            if process.poll() is not None:
                parts[name] = starters[name]()


def _stop(processes: list[Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        process.kill()
        process.wait()
