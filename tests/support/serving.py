"""The real service in a thread of the test process."""

import threading
from contextlib import contextmanager

import uvicorn

from expander.service import Settings
from expander.service.app import App
from expander.service.server import build_uvicorn_options, open_listener


@contextmanager
def run_service(**settings):
    """Serve with these `Settings` on a free port, and yield the base URL."""
    for name in ("upstream", "fields", "indices"):
        if isinstance(settings.get(name), str):
            settings[name] = tuple(settings[name].split(","))
    service_settings = Settings(**{"port": 0, "grace": 1} | settings)
    server = uvicorn.Server(uvicorn.Config(App(service_settings), **build_uvicorn_options(service_settings)))
    with open_listener(service_settings.host, service_settings.port) as listener:
        url = f"{'https' if service_settings.tls_cert else 'http'}://{service_settings.host}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
