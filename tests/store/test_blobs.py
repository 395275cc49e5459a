import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mixwell.store.blobs import Blobs

SECONDS = 33


class Trickle(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(SECONDS))
        self.end_headers()
        for _ in range(SECONDS):
            self.wfile.write(b"x")
            time.sleep(1)

    def do_PUT(self):
        for _ in range(SECONDS):
            self.rfile.read(1)
            time.sleep(1)
        self.server.is_stored = True
        self.send_response(200)
        self.send_header("ETag", '"x"')
        self.send_header("Content-Length", "0")
        self.end_headers()


@pytest.fixture
def slow_s3(monkeypatch):
    """Answers one request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
            monkeypatch.setenv(name, "test")
        yield server


@pytest.mark.slow
def test_a_download_from_s3_may_take_as_long_as_it_keeps_moving(slow_s3):
    assert Blobs("s3://bucket").get("large") == b"x" * SECONDS


@pytest.mark.slow
def test_an_upload_to_s3_may_take_longer_than_the_wait_for_an_answer(slow_s3):
    Blobs("s3://bucket").put("large", b"x" * SECONDS)
    assert slow_s3.is_stored
