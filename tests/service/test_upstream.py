"""Several nodes, TLS, and a cluster that is down or slow."""

import http.client
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import trustme

from tests.support.serving import run_service
from tests.support.upstreams import build_failure, build_response, run_upstream, send_request

SOFA = {"query": {"match": {"body": "sofa"}}}


@pytest.fixture
def closed_port():
    """The URL of a port that is ours, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def test_a_cluster_that_is_down_is_a_502_and_not_ready(tiny_home, closed_port):
    with run_service(home=tiny_home, upstream=closed_port, fields="body") as url:
        for response in send_request(url, "POST", "/i/_search", SOFA), send_request(url, "PUT", "/i"):
            assert response.status == response.json["status"] == 502
            assert "Cannot reach" in response.json["error"]["root_cause"][0]["reason"]
        assert send_request(url, "GET", "/_expander/ready").status == 503
        assert send_request(url, "GET", "/_expander/health").status == 200


def test_timeout_is_a_504_and_is_not_retried(tiny_home, mock):
    release = threading.Event()
    mock.override_handler = lambda r: (release.wait(30) and b"") if "_search" in r.path else None
    with run_service(home=tiny_home, upstream=mock.url, fields="body", timeout=0.6) as url:
        response = send_request(url, "POST", "/i/_search", SOFA)
    release.set()
    assert response.status == response.json["status"] == 504
    assert len(mock.search_requests) == 1


def test_round_robin_reuses_connections_and_skips_a_dead_node(tiny_home, closed_port):
    with run_upstream() as first_node, run_upstream() as second_node:
        with run_service(
            home=tiny_home, upstream=(first_node.url, closed_port, f"{second_node.url}/prefix/")
        ) as url:
            assert {send_request(url, "POST", "/i/_doc", {}).status for _ in range(12)} == {200}
        assert {r.target for r in first_node.requests} == {"/i/_doc"}
        assert {r.target for r in second_node.requests} == {"/prefix/i/_doc"}
        assert len(first_node.requests) + len(second_node.requests) == 12
        assert first_node.connections == second_node.connections == 1


def test_broken_connection_retries_a_search_but_not_a_write_or_scroll(mock, mocked):
    mock.override_handler = lambda request: b"" if len(mock.search_requests) == 1 else None
    assert send_request(mocked, "POST", "/i/_search", {}).status == 200
    assert len(mock.search_requests) == 2
    for method, path in ("POST", "/i/_doc"), ("GET", "/_search/scroll"):
        mock.requests.clear()
        assert send_request(mocked, method, path, {}).status == 502
        assert len(mock.search_requests) == 1


def test_truncated_response_is_visible_to_the_client(mock, mocked):
    mock.override_handler = lambda request: (
        b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\n{}\r\n"
    )
    with pytest.raises(http.client.IncompleteRead):
        send_request(mocked, "GET", "/i/_doc/1")


def test_response_that_is_not_http_is_a_502(mock, mocked):
    mock.override_handler = lambda request: b"This is not an HTTP port"
    assert send_request(mocked, "GET", "/").status == 502


def test_client_disconnect_closes_the_upstream_connection(tiny_home):
    with (
        socket.create_server(("127.0.0.1", 0)) as engine,
        run_service(home=tiny_home, upstream=f"http://127.0.0.1:{engine.getsockname()[1]}") as url,
    ):
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as client:
            client.sendall(b"GET /i/_search HTTP/1.1\r\nhost: a\r\n\r\n")
            upstream_connection = engine.accept()[0]
            upstream_connection.settimeout(30)
            assert upstream_connection.recv(1000).startswith(b"GET /i/_search")
        with upstream_connection, suppress(ConnectionResetError):
            assert upstream_connection.recv(1000) == b""


def test_concurrent_searches_share_one_mappings_request(mock, mocked):
    with ThreadPoolExecutor(8) as pool:
        responses = list(
            pool.map(lambda _: send_request(mocked, "POST", "/at-once/_search", SOFA), range(16))
        )
    assert {response.outcome for response in responses} == {"expanded"}
    assert [r.path for r in mock.requests].count("/at-once/_mapping") == 1


def test_cached_mappings_are_used_while_the_cluster_is_overloaded(tiny_home, mock):
    with run_service(home=tiny_home, upstream=mock.url, fields="body", mappings_ttl=1e-6) as url:
        assert send_request(url, "POST", "/i/_search", SOFA).outcome == "expanded"
        mock.override_handler = lambda r: (
            build_response(build_failure(429, "busy"), 429) if "_mapping" in r.path else None
        )
        assert send_request(url, "POST", "/i/_search", SOFA).outcome == "expanded"
        assert send_request(url, "POST", "/never-read/_search", SOFA).outcome == "unchanged"


def test_tls_on_both_sides_with_a_private_authority(tiny_home, tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    files = {name: tmp_path / f"{name}.pem" for name in ("ca_certs", "tls_cert", "tls_key")}
    authority.cert_pem.write_to_path(files["ca_certs"])
    certificate.cert_chain_pems[0].write_to_path(files["tls_cert"])
    certificate.private_key_pem.write_to_path(files["tls_key"])
    server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(server_context)
    client_context = ssl.create_default_context(cafile=files["ca_certs"])

    with run_upstream(tls=server_context) as upstream:
        with run_service(home=tiny_home, upstream=upstream.url, fields="body", **files) as url:
            assert send_request(url, "POST", "/i/_search", SOFA, context=client_context).outcome == "expanded"
        with run_service(home=tiny_home, upstream=upstream.url) as url:
            response = send_request(url, "GET", "/")
    assert response.status == 502 and "--ca-certs" in response.json["error"]["reason"]
