"""Runs the app under uvicorn."""

import gc
import logging
import socket
import sys

import uvicorn

from mixwell import logs
from mixwell.api.app import create_app
from mixwell.api.computing.process import Source, forker
from mixwell.settings import Settings


def serve(settings: Settings, listener: socket.socket) -> None:
    logs.configure(settings.log_level)
    with forker(settings, listener) as source:
        _run(settings, listener, source)


def _run(settings: Settings, listener: socket.socket, source: Source) -> None:
    app = create_app(settings, source, is_stopping=lambda: server.should_exit)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        # Longer than clients' and proxies' own, so that they never reuse a closing connection.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=max(1, round(settings.grace_seconds)),
    )
    server: uvicorn.Server = uvicorn.Server(config)
    logging.getLogger(__name__).info("Listening on %s, port %d.", *listener.getsockname()[:2])
    # Or each full collection would walk every imported object, and hold up requests for 40 ms.
    gc.freeze()
    # Each time that a small request has called the database, it waits this long behind a large one.
    sys.setswitchinterval(0.0005)
    server.run(sockets=[listener])
