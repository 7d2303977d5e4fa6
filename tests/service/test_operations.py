"""`expander serve` as a process."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from benchmarks.common import ROOT
from expander import Expander
from expander.cli import main
from expander.senses.vector_cache import VectorCache
from tests.support.lexicons import build_tiny_lexicon
from tests.support.serving import run_service
from tests.support.upstreams import build_failure, build_response, read_metric, send_request
from tests.support.waiting import wait_until

SOFA = {"query": {"match": {"body": "sofa"}}}


@contextmanager
def start_server_process(*arguments, **variables):
    command = [sys.executable, "-m", "expander", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | variables, text=True) as process:
        try:
            yield process, json.loads(process.stderr.readline())["url"]
        finally:
            process.terminate()


def is_port_closed(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) != 0


def test_shutdown_finishes_open_requests_and_the_log_has_no_secret(tiny_home, mock):
    arrived, released = threading.Event(), threading.Event()

    def handle_request(request):
        if b"couch" in request.body:
            error = build_failure(400, "parsing_exception")
            return build_response({**error, "echo": request.body.decode()}, 400)
        if request.path == "/slow/_search":
            arrived.set()
            released.wait(60)
        return None

    mock.override_handler = handle_request
    upstream = mock.url.replace("//", "//expander:own-secret@")
    variables = {
        "EXPANDER_UPSTREAM": upstream,
        "EXPANDER_FIELDS": "title,body",
        "EXPANDER_LOG_LEVEL": "debug",
    }
    with (
        start_server_process("--home", tiny_home, **variables) as (process, url),
        ThreadPoolExecutor() as pool,
    ):
        assert url.startswith("http://127.0.0.1:")
        assert (
            send_request(url, "GET", "/i/_search?q=sofa", headers={"authorization": "Bearer x-secret"}).status
            == 200
        )
        slow_response = pool.submit(send_request, url, "POST", "/slow/_search", {})
        assert arrived.wait(60)
        process.send_signal(signal.SIGTERM)
        wait_until(lambda: is_port_closed(url))
        released.set()
        assert slow_response.result().status == 200
        log = process.stderr.read()
        assert process.wait() == 0
    events = [json.loads(line)["event"] for line in log.splitlines()]
    assert events == ["fallback", "request", "request", "stopped"]
    assert "secret" not in log and "sofa" not in log and "couch" not in log


def test_metrics_are_summed_over_the_workers(tiny_home, mock):
    arguments = "--home", tiny_home, "--upstream", mock.url, "--fields", "body", "--workers", 2
    with start_server_process(*arguments, "--log-level", "debug") as (process, url):
        workers, request_count = set(), 0
        while len(workers) < 2 and request_count < 20_000:
            assert send_request(url, "POST", "/i/_search", SOFA).outcome == "expanded"
            workers.add(json.loads(process.stderr.readline())["pid"])
            request_count += 1
        assert len(workers) == 2
        for name in "requests_total", "request_seconds_count":
            assert read_metric(url, f"expander_{name}", endpoint="search") == request_count
        assert read_metric(url, "expander_rewrites_total") == request_count
        process.terminate()
        assert process.wait() == 0


def test_serving_imports_nothing_that_the_image_leaves_out():
    dockerfile = (ROOT / "docker" / "Dockerfile").read_text()
    removed = re.search(r"pip uninstall .*\n(.*)", dockerfile)[1].replace("py-", "").replace("-", "_").split()
    assert {"nltk", "scipy"} < set(removed)
    packages = ("service", "expansion", "dsl", "lexicon", "profile", "rules", "tagging")
    files = [path.relative_to(ROOT) for name in packages for path in (ROOT / "expander" / name).rglob("*.py")]
    modules = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in files]
    script = f"import sys; sys.modules.update(dict.fromkeys({removed})); import {', '.join(modules)}"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["--upstream", "localhost:9200"], "http://localhost:9200"),
        (["--tls-cert", __file__], "--tls-cert"),
        (["--tls-key", __file__], "--tls-cert"),
        (["--upstream", "https://127.0.0.1:1", "--ca-certs", __file__], "PEM"),
        (["--rules", "no-such-file"], "no-such-file"),
        (["--rule-set", "sale"], "NAME=FILE"),
        (["--port", "BUSY"], "--port"),
        (["--port", "FREE", "--upstream", "http://localhost:FREE"], "itself"),
    ],
)
def test_an_invalid_setting_exits_with_the_remedy(tiny_home, capsys, arguments, expected_text):
    with socket.create_server(("127.0.0.1", 0)) as free_socket:
        arguments = [argument.replace("FREE", str(free_socket.getsockname()[1])) for argument in arguments]
    with socket.create_server(("127.0.0.1", 0)) as busy_socket, pytest.raises(SystemExit) as exit_info:
        arguments = [argument.replace("BUSY", str(busy_socket.getsockname()[1])) for argument in arguments]
        main(["serve", "--home", str(tiny_home), "--port", "0", *arguments])
    assert exit_info.value.code == 1 and expected_text in capsys.readouterr().err


def test_rules_reload_while_serving_and_health_reports_an_invalid_edit(tiny_home, mock, tmp_path):
    rules = tmp_path / "rules.txt"
    rules.write_text("")
    with run_service(home=tiny_home, upstream=mock.url, fields="body", rules=rules, model="none") as url:

        def is_rule_applied():
            send_request(url, "POST", "/i/_search", SOFA)
            return b"divan" in mock.search_requests[-1].body

        assert not is_rule_applied()
        rules.write_text("sofa, divan\n")
        wait_until(is_rule_applied)
        rules.write_text("@unknown sofa\n")
        wait_until(lambda: send_request(url, "GET", "/_expander/health").json["rules"] == "stale")
        assert is_rule_applied()


def test_missing_vectors_are_stored_in_the_background_once(tmp_path):
    home = build_tiny_lexicon(tmp_path)
    expander = Expander.load(home)
    vectors = VectorCache(expander.lexicon, expander.encoder)
    assert not vectors.is_complete
    with start_server_process("--home", home, "--precompute") as (process, _):
        assert json.loads(process.stderr.readline())["event"] == "precomputing"
        wait_until(lambda: vectors.is_complete, timeout=300)
    with start_server_process("--home", home, "--precompute") as (process, url):
        assert send_request(url, "GET", "/_expander/health").status == 200
        process.terminate()
        assert "precomputing" not in process.stderr.read()


def test_a_worker_does_not_import_the_elastic_transport(home):
    script = (
        "import sys; from expander.service.app import App; from expander.service.settings import Settings; "
        f"App(Settings(upstream=['http://127.0.0.1:9'], home={str(home)!r}, model='none')); "
        "assert 'elastic_transport' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
