"""A temporary OpenSearch cluster on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self
lazy import pwd

from expander.engine import Engine, EngineError
from expander.local.install import DEFAULT_VERSION, install_engine, is_root

_START_TIMEOUT_SECONDS = 600


class LocalNode:
    """One engine process. It keeps its ports and its data when it is killed and started again."""

    def __init__(
        self, prefix: Path, directory: Path, settings: Mapping[str, Any], heap: str, group: int
    ) -> None:
        self.url = f"http://127.0.0.1:{settings['http.port']}"
        self._install_directory = prefix / "libexec" / "opensearch"
        self._directory, self._process_group = directory, group
        self._process: subprocess.Popen[bytes] | None = None
        self._environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": f"-Xms{heap} -Xmx{heap} -XX:-AlwaysPreTouch",
            "OPENSEARCH_PATH_CONF": str(directory / "config"),
            "OPENSEARCH_TMPDIR": str(directory / "tmp"),
        }
        self._write_configuration(settings)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def start(self, *, wait: bool = True) -> None:
        if self._process is None:
            with (self._directory / "output.log").open("wb") as log:
                try:
                    self._process = subprocess.Popen(
                        [self._install_directory / "bin" / "opensearch"],
                        cwd=self._install_directory,
                        env=self._environment,
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                        process_group=self._process_group,
                        **_get_unprivileged_user(),
                    )
                except OSError as error:
                    raise EngineError(
                        f"Cannot run OpenSearch in {self._install_directory}: {error.strerror}. "
                        "Set EXPANDER_ENGINES to a directory that every user can read."
                    ) from error
        if wait:
            self._wait_until_joined(self._process)

    def kill(self) -> None:
        """Stop the process with SIGKILL, as a crash would."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _write_configuration(self, settings: Mapping[str, Any]) -> None:
        config = shutil.copytree(self._install_directory / "config", self._directory / "config")
        (self._directory / "tmp").mkdir()
        paths = {"path.data": str(self._directory / "data"), "path.logs": str(self._directory / "logs")}
        (config / "opensearch.yml").write_text(json.dumps({**settings, **paths}))
        # The default options write logs and heap dumps beside the program, which may be read-only.
        options = (config / "jvm.options").read_text()
        (config / "jvm.options").write_text(re.sub(r"(?m)^.*(logs/|HeapDump).*$", "", options))
        if owner := _get_unprivileged_user():
            for path in (self._directory.parent, self._directory, *self._directory.rglob("*")):
                os.chown(path, owner["user"], owner["group"])

    def _wait_until_joined(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        with Engine(self.url, timeout=10) as engine:
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(EngineError):
                    engine.request("GET", "/_cluster/health", params={"wait_for_events": "languid"})
                    return
                time.sleep(0.25)
        self.kill()
        lines = (self._directory / "output.log").read_text(errors="replace").splitlines()
        log_tail = "\n".join([line[:300] for line in lines if not line.startswith("\t")][-12:])
        raise EngineError(f"The local OpenSearch did not start. Its log ends with:\n{log_tail}")


class LocalCluster:
    """A context manager that runs `nodes` nodes, and leaves no process and no data behind.

    The first node manages the cluster, and every node holds data. `settings` are added to `opensearch.yml`.
    """

    def __init__(
        self,
        nodes: int = 1,
        *,
        version: str = DEFAULT_VERSION,
        heap: str = "1g",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.nodes: list[LocalNode] = []
        self._node_count, self._version, self._heap, self._settings = nodes, version, heap, settings or {}
        self._cleanup = ExitStack()

    @property
    def url(self) -> str:
        return self.nodes[0].url

    def __enter__(self) -> Self:
        prefix = install_engine(self._version)
        print(f"Starting OpenSearch {self._version} on this machine", file=sys.stderr)
        with ExitStack() as cleanup:
            # Root's own temporary directory may be inaccessible to the user that the engine runs as.
            parent = "/tmp" if is_root() else None
            self.directory = Path(tempfile.mkdtemp(prefix="expander-engine-", dir=parent))
            cleanup.callback(shutil.rmtree, self.directory, ignore_errors=True)
            watchdog = subprocess.Popen(
                [
                    sys.executable,
                    "-I",
                    Path(__file__).with_name("watchdog.py"),
                    str(os.getpid()),
                    self.directory,
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
            cleanup.callback(self._stop, watchdog)
            ports = [(_reserve_port(cleanup), _reserve_port(cleanup)) for _ in range(self._node_count)]
            self.nodes = [
                LocalNode(
                    prefix,
                    self.directory / str(n),
                    self._build_node_settings(n, ports),
                    self._heap,
                    watchdog.pid,
                )
                for n in range(self._node_count)
            ]
            for node in self.nodes:
                node.start(wait=False)
            for node in self.nodes:
                node.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _build_node_settings(self, number: int, ports: list[tuple[int, int]]) -> dict[str, Any]:
        discovery = {
            "discovery.seed_hosts": [f"127.0.0.1:{ports[0][1]}"],
            "cluster.initial_cluster_manager_nodes": ["node-0"],
            "node.roles": ["data", "ingest"] if number else ["cluster_manager", "data", "ingest"],
        }
        return {
            "cluster.name": self.directory.name,
            "node.name": f"node-{number}",
            "network.host": "127.0.0.1",
            "http.port": ports[number][0],
            "transport.port": ports[number][1],
            "cluster.routing.allocation.disk.threshold_enabled": False,
            **(discovery if self._node_count > 1 else {"discovery.type": "single-node"}),
            **self._settings,
        }

    def _stop(self, watchdog: subprocess.Popen[bytes]) -> None:
        os.killpg(watchdog.pid, signal.SIGKILL)
        watchdog.wait()
        for node in self.nodes:
            node.kill()


def _get_unprivileged_user() -> dict[str, Any]:
    """Return Popen's arguments for running as `nobody` under root, because OpenSearch refuses root."""
    if not is_root():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _reserve_port(cleanup: ExitStack) -> int:
    placeholder_socket = cleanup.enter_context(socket.socket())
    placeholder_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    placeholder_socket.bind(("127.0.0.1", 0))
    port: int = placeholder_socket.getsockname()[1]
    # On Linux the engine can listen on a port bound with SO_REUSEADDR, and no other process is assigned it.
    if sys.platform != "linux":
        placeholder_socket.close()
    return port
