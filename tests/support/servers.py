"""Real PostgreSQL and S3 servers on loopback, installed from conda-forge on first use."""

import os
import pwd
import secrets
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

from mixwell.guardian import guarded_group
from mixwell_stan.toolchain import conda_prefix
from tests.support.waiting import until


def free_ports(count):
    with ExitStack() as stack:
        bound = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in bound]


class Postgres:
    def __init__(self, group):
        # PostgreSQL refuses to run as root, and `nobody` cannot read root's home.
        is_root, nobody = os.geteuid() == 0, pwd.getpwnam("nobody")
        elsewhere = {"MIXWELL_CACHE_DIR": "/var/cache/mixwell-tests"} if is_root else {}
        with patch.dict(os.environ, elsewhere):
            self._bin = conda_prefix("postgresql", ["postgresql"], "Try again") / "bin"
        self._data = group.folder / "data"
        self._options = {"cwd": group.folder, "process_group": group.id}
        if is_root:
            os.chown(group.folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        initdb = [self._bin / "initdb", "-D", self._data, "-U", "mixwell", "-A", "trust", "-N"]
        subprocess.run(
            [*initdb, "-E", "UTF8", "--no-locale"], **self._options, **_QUIET, check=True
        )
        (self._port,) = free_ports(1)
        self.start()

    def start(self):
        command = [self._bin / "postgres", "-D", self._data, "-h", "127.0.0.1", "-k", "", "-F"]
        self._process = subprocess.Popen([*command, f"-p{self._port}"], **self._options, **_QUIET)
        until(self._answers)

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {"MIXWELL_DATABASE_URL": self._url(name)}

    def _url(self, database):
        return f"postgresql://mixwell@127.0.0.1:{self._port}/{database}"

    def _answers(self):
        assert self._process.poll() is None, "PostgreSQL could not start."
        with suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True


class S3:
    def __init__(self, group):
        weed = conda_prefix("seaweedfs", ["seaweedfs"], "Try again") / "bin/weed"
        parts = ("master", "volume", "filer", "s3")
        names = [f"{part}.{port}" for part in parts for port in ("port", "port.grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self._variables = {
            "AWS_ACCESS_KEY_ID": "mixwell",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }
        command = [weed, "server", "-s3", "-ip=127.0.0.1", f"-dir={group.folder}"]
        command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
        command += ["-master.volumeSizeLimitMB=256", "-volume.max=50", "-volume.minFreeSpace=0"]
        command += [f"-{part}.localSocket={group.folder / part}.sock" for part in ("s3", "filer")]
        command += [f"-{name}={port}" for name, port in ports.items()]
        self._process = subprocess.Popen(
            command,
            env=os.environ | self._variables | {"TMPDIR": str(group.folder)},
            cwd=group.folder,
            process_group=group.id,
            **_QUIET,
        )
        until(self._takes_a_blob, every=0.2)

    def new_prefix(self):
        return self._variables | {"MIXWELL_BLOB_URL": f"s3://mixwell/{secrets.token_hex(4)}"}

    def _takes_a_blob(self):
        """SeaweedFS makes the bucket on the first write."""
        assert self._process.poll() is None, "SeaweedFS could not start."
        with patch.dict(os.environ, self._variables), suppress(BaseError, OSError):
            return S3Store("mixwell", retry_config={"max_retries": 0}).put("first", b"blob")


@contextmanager
def running(kind):
    with guarded_group() as group:
        server = kind(group)
        yield server
        server._process.send_signal(signal.SIGQUIT)
        server._process.wait()


_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
