"""Running Expander, its peers and a stub engine as processes."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

from benchmarks.common import ROOT

INDEX = "papers"

_HIT = {"_index": INDEX, "_id": "1", "_score": 1.5, "_source": {"title": "A title of about the usual length"}}
_RESPONSES = {
    "~ /_mapping$": {
        INDEX: {"mappings": {"properties": {"title": {"type": "text"}, "text": {"type": "text"}}}}
    },
    "~ /_(settings|alias)": {},
    "/": {
        "took": 1,
        "timed_out": False,
        "_shards": {"total": 1, "successful": 1, "skipped": 0, "failed": 0},
        "hits": {"total": {"value": 10, "relation": "eq"}, "max_score": 1.5, "hits": [_HIT] * 10},
    },
}
_NGINX_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 4096; }}
http {{
    access_log off;
    keepalive_requests 100000000;
    client_max_body_size 0;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
    {}
}}
"""


class Server(NamedTuple):
    url: str
    process: psutil.Process

    def get_cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def get_private_megabytes(self) -> float:
        """Return the resident memory without the pages of mapped files."""
        memory = self.process.memory_info()
        return (memory.rss - getattr(memory, "shared", 0)) / 2**20


def find_program(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return path or sys.exit(f"This benchmark needs {name}. On Debian: apt-get install {name}")


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def run_server(command: Sequence[object], port: int, probe_target: str = "/") -> Iterator[Server]:
    url = f"http://127.0.0.1:{port}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EXPANDER_")}
    with subprocess.Popen(list(map(str, command)), cwd=ROOT, env=environment) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(url + probe_target, timeout=300, trust_env=False)
                    break
                time.sleep(0.1)
            else:
                sys.exit(f"{command[0]} did not start.")
            yield Server(url, psutil.Process(process.pid))
        finally:
            process.terminate()


def run_expander(home: Path, upstream: str, *flags: object, module: str = "expander"):
    port = find_free_port()
    command = [sys.executable, "-m", module, "serve", "--home", home, "--upstream", upstream, "--port", port]
    command += ["--log-level", "warning", "--no-precompute"]
    return run_server([*command, *flags], port, "/_expander/health")


def run_peer(name: str, upstream: str):
    """Run the proxy `fastapi` or `aiohttp` from `peers.py`."""
    port = find_free_port()
    return run_server([sys.executable, "-m", "benchmarks.proxy.peers", name, upstream, port], port)


@contextmanager
def run_nginx(servers: str, port: int) -> Iterator[Server]:
    """Run one nginx process with `servers` as its `http` block."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "nginx.conf").write_text(_NGINX_CONFIGURATION.format(servers))
        with run_server(
            [find_program("nginx"), "-p", directory, "-c", "nginx.conf", "-e", "error.log"], port
        ) as server:
            yield server


def run_nginx_proxy(upstream: str):
    port = find_free_port()
    pool = f"upstream engine {{ server {upstream.removeprefix('http://')}; keepalive 64; }}"
    location = (
        'location / { proxy_pass http://engine; proxy_http_version 1.1; proxy_set_header Connection ""; }'
    )
    return run_nginx(f"{pool} server {{ listen 127.0.0.1:{port}; {location} }}", port)


def run_stub_engine():
    """Answer every search immediately with the same ten hits."""
    port = find_free_port()
    locations = " ".join(
        f"location {path} {{ return 200 '{json.dumps(response, separators=(',', ':'))}'; }}"
        for path, response in _RESPONSES.items()
    )
    return run_nginx(
        f"server {{ listen 127.0.0.1:{port}; default_type application/json; {locations} }}", port
    )
