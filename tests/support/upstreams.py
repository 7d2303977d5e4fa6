"""Upstreams for the proxy's tests, and a client that sends exactly what it is given."""

import gzip
import http.client
import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

JSON = {"content-type": "application/json"}
NDJSON = {"content-type": "application/x-ndjson"}
NO_HITS = {"took": 1, "_shards": {"total": 1, "successful": 1, "failed": 0}, "hits": {"hits": []}}


@dataclass
class Message:
    """A request that an upstream received, or a response."""

    body: bytes = b""
    headers: list = field(default_factory=list)
    status: int = 200
    method: str = ""
    target: str = ""

    def get_header(self, name):
        return next((value for key, value in self.headers if key.lower() == name), None)

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def json(self):
        return json.loads(
            gzip.decompress(self.body) if self.get_header("content-encoding") == "gzip" else self.body
        )

    @property
    def outcome(self):
        return self.get_header("x-expander")

    @property
    def ids(self):
        return get_hit_ids(self.json)


def get_hit_ids(response):
    return [hit["_id"] for hit in response["hits"]["hits"]]


def build_response(data, status=200, headers=()):
    return Message(json.dumps(data, separators=(",", ":")).encode(), [*JSON.items(), *headers], status)


def build_failure(status, error_type):
    cause = {"type": error_type, "reason": "injected by the test"}
    return {"error": {"root_cause": [cause], **cause}, "status": status}


def encode_ndjson(*lines):
    return b"".join(
        (line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n" for line in lines
    )


def send_request(url, method, target, body=None, headers=None, *, context=None, timeout=60):
    """Send JSON data, bytes, or an iterable of bytes as chunks."""
    address = urlsplit(url)
    if context:
        connection = http.client.HTTPSConnection(address.netloc, context=context, timeout=timeout)
    else:
        connection = http.client.HTTPConnection(address.netloc, timeout=timeout)
    if isinstance(body, dict):
        body = json.dumps(body).encode()
    try:
        connection.request(method, target, body, (JSON if body is not None else {}) | (headers or {}))
        response = connection.getresponse()
        return Message(response.read(), response.getheaders(), response.status)
    finally:
        connection.close()


def read_metric(url, name, **labels):
    """Return the sum of a metric's samples that have these labels."""
    from prometheus_client.parser import text_string_to_metric_families

    families = text_string_to_metric_families(send_request(url, "GET", "/_expander/metrics").body.decode())
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def respond_as_empty_cluster(request):
    """A cluster whose every index has the text field `body`, and no documents."""
    index = request.path.split("/")[1]
    if request.path.endswith("/_mapping"):
        return build_response({index: {"mappings": {"properties": {"body": {"type": "text"}}}}})
    return build_response({} if "/_settings" in request.path or "/_alias" in request.path else NO_HITS)


def create_relay_handler(url):
    """Return a handler that relays requests to a real engine."""

    def handle_request(request):
        framing_headers = ("host", "content-length", "transfer-encoding")
        headers = {
            name.lower(): value for name, value in request.headers if name.lower() not in framing_headers
        }
        response = send_request(url, request.method, request.target, request.body or None, headers)
        response.headers = [header for header in response.headers if header[0].lower() not in framing_headers]
        return response

    return handle_request


class MockUpstream:
    """Records requests. A handler returns a Message, bytes to write before closing, or None."""

    def __init__(self, default):
        self.default = default
        self.override_handler = lambda request: None
        self.requests = []
        self.connections = 0
        self.url = ""

    def reset(self):
        self.override_handler = lambda request: None
        self.requests.clear()

    @property
    def search_requests(self):
        """The requests other than those for mappings, settings and aliases."""
        return [
            r for r in self.requests if not any(p in r.path for p in ("/_mapping", "/_settings", "/_alias"))
        ]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.upstream.connections += 1
        with suppress(OSError):
            super().handle()

    def _iter_chunks(self):
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size + 2)[:-2]
        self.rfile.readline()

    def _handle_request(self):
        upstream = self.server.upstream
        chunked = "transfer-encoding" in self.headers
        body = (
            b"".join(self._iter_chunks())
            if chunked
            else self.rfile.read(int(self.headers["content-length"] or 0))
        )
        target = self.requestline.split()[1]
        request = Message(body, self.headers.items(), method=self.command, target=target)
        upstream.requests.append(request)
        response = upstream.override_handler(request)
        if isinstance(response, bytes):
            self.wfile.write(response)
            self.close_connection = True
            return
        response = response or upstream.default(request)
        self.send_response_only(response.status)
        for name, value in [*response.headers, ("content-length", len(response.body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = _handle_request


@contextmanager
def run_upstream(default=respond_as_empty_cluster, *, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.upstream = upstream = MockUpstream(default)
        upstream.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield upstream
        finally:
            server.shutdown()
