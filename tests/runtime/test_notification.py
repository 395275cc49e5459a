import base64
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from signal import SIGKILL

import pytest

from mixwell import Client
from mixwell.settings import SettingsError, load_settings
from mixwell.store.webhooks import signature
from tests.support.deployment import HURRIED, deployed, family, send
from tests.support.waiting import until

KEY = bytes(range(32))
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"
KEYS = {"trials": "trials-key-0123456789", "brand": "brand-key-0123456789"}


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), server.status
            server.received.append((status, self.path, self.headers, body))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 307
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_events_and_signed_webhooks_reach_only_their_owner_across_a_restart(tmp_path, receiver):
    hook = {"url": f"http://127.0.0.1:{receiver.server_port}/hook?token=hush", "secret": SECRET}
    settings = HURRIED | {
        "MIXWELL_API_KEYS": ",".join(f"{owner}:{key}" for owner, key in KEYS.items()),
        "MIXWELL_WEBHOOKS": json.dumps({"trials": hook}),
    }
    with deployed(tmp_path, **settings) as service:
        front = service.start_api()
        trials, brand = (Client(str(front.api.base_url), key) for key in KEYS.values())
        trials.simulate(name="before the stream")
        events = trials.events()
        brand.simulate().cancel()
        (run := trials.simulate(name="Größe", labels={"week": "7"})).cancel()
        assert [(own.type, own.data.id) for own in islice(events, 2)] == [
            ("job.queued", run.id),
            ("job.cancelled", run.id),
        ]

        until(lambda: len(run.log()) >= 4)  # Queued, cancelled, and two tries.
        send(SIGKILL, *family(front))
        front.wait()
        receiver.status = 204
        service.start_api(front.port)
        later = trials.simulate(name="after the restart")
        assert next(events).data.id == later.id
        events.close()
        until(lambda: run.log()[-1].message == "The webhook was delivered.")

        assert [own[0] for own in receiver.received].count(204) == 1
        for _, path, headers, body in receiver.received:
            signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
            expected = base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
            assert headers["webhook-signature"] == f"v1,{expected}"
            assert (path, headers["webhook-id"]) == ("/hook?token=hush", f"evt_{run.id}")
            event = json.loads(body)
            assert (event["type"], event["data"]["name"]) == ("job.cancelled", "Größe")
        assert "hush" not in service.log.read_text() + str(run.log())


def test_the_signature_is_that_of_the_standards_own_example():
    key = base64.b64decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    signed = signature(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, '{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


@pytest.mark.parametrize(
    "hooks",
    [
        json.dumps({"local": {"url": "ftp://hush", "secret": SECRET}}),
        json.dumps({"local": {"url": "https://hush.example", "secret": "whsec_aHVzaA=="}}),
        "local:https://hush.example",
    ],
)
def test_a_bad_webhook_stops_the_start_without_quoting_it(hooks, monkeypatch):
    monkeypatch.setenv("MIXWELL_WEBHOOKS", hooks)
    with pytest.raises(SettingsError, match="MIXWELL_WEBHOOKS") as refused:
        load_settings()
    assert "hush" not in str(refused.value)
