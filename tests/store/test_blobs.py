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


@pytest.mark.slow
def test_a_download_from_s3_may_take_as_long_as_it_keeps_moving(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
            monkeypatch.setenv(name, "test")
        assert Blobs("s3://bucket").get("large") == b"x" * SECONDS
