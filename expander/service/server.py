"""Running the service: the listener, the workers and shutdown. This module is fast to import."""

import gc
import logging.config
import os
import signal
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any
lazy import multiprocessing

import msgspec
lazy import uvicorn
lazy from uvicorn.supervisors import Multiprocess

from expander.errors import InputError
from expander.service import logs
from expander.service.settings import Settings
lazy from expander.service.app import App
lazy from expander.service.precompute_process import run_precompute_process
lazy from expander.service.state import State
lazy from expander.service.wire.protocol import LimitedHttpProtocol

METRICS_DIRECTORY = "PROMETHEUS_MULTIPROC_DIR"
WORKER_SETTINGS = "EXPANDER_WORKER_SETTINGS"

_KEEP_ALIVE_SECONDS = 620
"""Longer than load balancers' idle timeouts, so that they close first."""


def serve(settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in progress."""
    options = build_uvicorn_options(settings)
    with (
        open_listener(settings.host, settings.port) as listener,
        _suppress_exit_signals(),
        ExitStack() as stack,
    ):
        # Also built with several workers, so that bad settings fail once and the lexicon is compiled once.
        app = App(settings)
        _reject_self_upstream(app.state, listener.getsockname()[1])
        logging.config.dictConfig(logs.build_logging_config(settings.log_level))
        _log_startup(app.state, listener.getsockname()[1])
        if settings.precompute and app.state.policy:
            stack.enter_context(run_precompute_process(app.state.expander))
        if settings.workers == 1:
            configure_gc()
            uvicorn.Server(uvicorn.Config(app, **options)).run([listener])
        else:
            del app
            _serve_with_workers(settings, listener, options)
    logs.info("stopped")


def configure_gc() -> None:
    """Make full garbage collections rare: each traverses every cache, and blocks all requests."""
    gc.freeze()
    gc.set_threshold(20_000, 5, 1000)


def open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def build_uvicorn_options(settings: Settings) -> dict[str, Any]:
    if settings.tls_key and not settings.tls_cert:
        raise InputError("--tls-key needs --tls-cert.")
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key, "")
        except OSError as error:
            raise InputError(
                f"Cannot use --tls-cert and --tls-key: {error}. Give PEM files, with the key unencrypted."
            ) from error
    return {
        "http": LimitedHttpProtocol,
        "ws": "none",
        "interface": "asgi3",
        "lifespan": "on",
        "log_config": None,
        "access_log": False,
        "proxy_headers": False,
        "server_header": False,
        "date_header": False,
        "timeout_keep_alive": _KEEP_ALIVE_SECONDS,
        "timeout_graceful_shutdown": settings.grace,
        "ssl_certfile": settings.tls_cert,
        "ssl_keyfile": settings.tls_key,
    }


def _serve_with_workers(settings: Settings, listener: socket.socket, options: dict[str, Any]) -> None:
    options["log_config"] = logs.build_logging_config(settings.log_level)
    config = uvicorn.Config(
        "expander.service.server:create_worker_app",
        factory=True,
        workers=settings.workers,
        timeout_worker_healthcheck=60,
        **options,
    )
    with ExitStack() as stack:
        try:
            metrics_directory = stack.enter_context(TemporaryDirectory(prefix="expander-metrics-"))
        except OSError as error:
            raise InputError(
                "Several workers need a writable temporary directory. Set TMPDIR to one."
            ) from error
        variables = {
            METRICS_DIRECTORY: metrics_directory,
            WORKER_SETTINGS: msgspec.json.encode(settings, enc_hook=str).decode(),
        }
        for name, value in variables.items():
            os.environ[name] = value
            stack.callback(os.environ.pop, name)
        Multiprocess(config, sockets=[listener]).run()


def create_worker_app() -> App:
    """Build the application in a worker process, from the settings that `serve` put in the environment."""
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    app = App(
        msgspec.json.decode(
            os.environ[WORKER_SETTINGS], type=Settings, dec_hook=lambda value_type, text: value_type(text)
        )
    )
    configure_gc()
    return app


def _stop_with_parent() -> None:
    """Shut down and release the port if the parent process is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


@contextmanager
def _suppress_exit_signals() -> Iterator[None]:
    """Uvicorn re-raises its signal after shutdown, which would skip the caller's cleanup."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        pass
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _reject_self_upstream(state: State, port: int) -> None:
    own_addresses = {("localhost", port), (state.settings.host, port)}
    if state.cluster and any(node.address in own_addresses for node in state.cluster.upstream.nodes):
        raise InputError(f"--upstream is Expander itself, on port {port}. Give the cluster's URL.")


def _log_startup(state: State, port: int) -> None:
    settings = state.settings
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"{'https' if settings.tls_cert else 'http'}://{host}:{port}"
    nodes = [node.url for node in state.cluster.upstream.nodes] if state.cluster else []
    logs.info("serving", url=url, playground=f"{url}/_expander/", upstream=nodes, workers=settings.workers)
    if nodes and not settings.fields and state.policy and not any(state.expander.profiles):
        remedy = "Searches are forwarded unchanged. Name fields with --fields, or run `expander tune INDEX`."
        logs.warning("nothing_to_expand", remedy=remedy)
