"""Ids go to the Redis that MIXWELL_REDIS_URL names, and to no other."""

import subprocess
from contextlib import suppress

import pytest

from mixwell.settings import Settings, SettingsError
from mixwell.store.broker import Broker
from mixwell.store.errors import UnavailableError
from mixwell_stan.toolchain import redis_server
from tests.support.commands import needed
from tests.support.deployment import deployed
from tests.support.servers import free_ports
from tests.support.waiting import until


def answers(broker):
    with suppress(UnavailableError):
        return broker.length("long") == 0


def test_another_programs_celery_variables_are_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis+socket://{tmp_path}/other.sock")
    with deployed(tmp_path) as service:
        broker = Broker(service.store.settings)
        until(lambda: answers(broker), seconds=20)
        broker.publish("an id", "long")
        assert service.redis_client.llen("long") == 1


def test_tls_refuses_a_certificate_that_no_trusted_authority_has_signed(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "cert.pem", free_ports(1)[0]
    make = [needed("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    make += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(make, check=True, capture_output=True)
    serve = [redis_server(), "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port)]
    serve += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    url = f"rediss://127.0.0.1:{port}"
    with subprocess.Popen(serve, cwd=tmp_path) as server:
        try:
            trusting = Broker(Settings(redis_url=f"{url}/0?ssl_ca_certs={certificate}"))
            until(lambda: answers(trusting), seconds=20)
            with pytest.raises(UnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
                # Another database, or kombu would lend it the first one's pool of connections.
                Broker(Settings(redis_url=f"{url}/1")).publish("an id", "long")
        finally:
            server.kill()


def test_a_url_that_cannot_be_read_is_refused_at_once_without_its_password():
    with pytest.raises(SettingsError, match="percent-encode") as refusal:
        Broker(Settings(redis_url="redis://:hunter2/x@127.0.0.1:1/0"))
    assert "hunter2" not in str(refusal.value)
