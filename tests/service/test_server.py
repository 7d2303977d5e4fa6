"""Limits on clients, and how the server stops."""

import http.client
import json
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import pytest

from expander.service.wire import protocol
from tests.support.closing_node import BODY, read_slowly, run_closing_node
from tests.support.serving import run_service
from tests.support.upstreams import send_request
from tests.support.waiting import wait_until


def open_connection(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), 30)


def read_response(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response.status, json.loads(response.read())


@pytest.fixture
def short_timeouts(monkeypatch):
    for name in ("HEADER", "BODY", "WRITE"):
        monkeypatch.setattr(protocol, f"{name}_TIMEOUT_SECONDS", 0.3)


@pytest.mark.parametrize(
    "data",
    [b"", b"GET / HT", b"POST /i/_search HTTP/1.1\r\nhost: a\r\ncontent-length: 9\r\n\r\n{"],
    ids=["nothing", "part of the headers", "part of the body"],
)
def test_stalled_request_gets_a_408(mocked, short_timeouts, data):
    with open_connection(mocked) as client:
        client.sendall(data)
        status, body = read_response(client)
        assert status == body["status"] == 408
        assert client.recv(1) == b""


def test_slow_cluster_and_idle_connection_are_not_client_timeouts(mock, mocked, short_timeouts):
    mock.override_handler = lambda request: time.sleep(0.5)
    with open_connection(mocked) as client:
        for _ in range(2):
            client.sendall(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n")
            assert read_response(client)[0] == 200
            time.sleep(0.5)


def test_client_that_stops_reading_releases_the_upstream_connection(tiny_home, short_timeouts):
    with (
        socket.create_server(("127.0.0.1", 0)) as engine,
        run_service(home=tiny_home, upstream=f"http://127.0.0.1:{engine.getsockname()[1]}") as url,
        open_connection(url) as client,
    ):
        client.sendall(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n")
        with engine.accept()[0] as node, pytest.raises(ConnectionError):
            node.settimeout(30)
            node.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n" % (8 * len(BODY)) + 8 * BODY)


@pytest.mark.parametrize(("size", "expected_status"), [(60_000, 200), (70_000, 431)])
def test_header_size_is_limited(mocked, size, expected_status):
    with open_connection(mocked) as client:
        client.sendall(b"GET / HTTP/1.1\r\nhost: a\r\nx-padding: %b\r\n\r\n" % (b"a" * size))
        assert read_response(client)[0] == expected_status


def test_large_response_from_a_closing_https_node_arrives_whole(tiny_home, tmp_path):
    with (
        run_closing_node(tmp_path / "ca.pem") as node_url,
        run_service(home=tiny_home, upstream=node_url, ca_certs=tmp_path / "ca.pem") as url,
        ThreadPoolExecutor(4) as pool,
    ):
        assert [body == BODY for body in pool.map(read_slowly, [url] * 12)] == [True] * 12


def test_request_that_outlasts_the_grace_period_gets_a_503(tiny_home, mock):
    release = threading.Event()
    mock.override_handler = lambda request: release.wait(30) and b""
    with ThreadPoolExecutor() as pool:
        with run_service(home=tiny_home, upstream=mock.url, grace=1) as url:
            pending = pool.submit(send_request, url, "GET", "/i/_doc/1")
            wait_until(lambda: mock.requests)
        release.set()
        response = pending.result()
    assert response.status == response.json["status"] == 503
    assert "--grace" in response.json["error"]["reason"]


def test_workers_release_the_port_when_the_parent_is_killed(tiny_home):
    def is_listening():
        with suppress(ConnectionError), open_connection(url):
            return True

    command = [
        sys.executable,
        "-m",
        "expander",
        "serve",
        "--home",
        tiny_home,
        "--port",
        "0",
        "--workers",
        "2",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as parent:
        try:
            url = next(json.loads(line)["url"] for line in parent.stderr if '"serving"' in line)
            assert send_request(url, "GET", "/_expander/health").status == 200
            workers = psutil.Process(parent.pid).children()
        finally:
            parent.kill()
        try:
            wait_until(lambda: not is_listening())
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
