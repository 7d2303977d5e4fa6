"""An HTTPS node that closes after a large response without TLS `close_notify`, and a slow reader."""

import http.client
import ssl
import time
from contextlib import closing, contextmanager

import trustme

from tests.support.upstreams import run_upstream

BODY = bytes(range(256)) * 32_768
"""8 MB."""


@contextmanager
def run_closing_node(ca_path):
    """Write the node's authority to `ca_path`, and yield its URL."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(ca_path)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with run_upstream(tls=context) as node:
        head = b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: %d\r\n\r\n" % len(BODY)
        node.override_handler = lambda request: head + BODY
        yield node.url


def read_slowly(url):
    """Return as much of a response's body as arrives."""
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        connection.request("GET", "/i/_doc/1")
        response, body = connection.getresponse(), bytearray()
        while chunk := response.read(65_536):
            body += chunk
            time.sleep(0.002)
        return body
