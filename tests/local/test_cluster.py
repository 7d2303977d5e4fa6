import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from expander.engine import Engine, EngineError
from expander.local import LocalCluster, ensure_engine
from tests.support.waiting import wait_until

PARENT_SCRIPT = """
import time
from expander.local import LocalCluster
with LocalCluster(heap="256m") as cluster:
    print(cluster.url, cluster.nodes[0].pid, cluster.directory, flush=True)
    time.sleep(600)
"""


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_engine_binds_to_loopback_and_exits_with_a_killed_parent():
    with subprocess.Popen([sys.executable, "-c", PARENT_SCRIPT], stdout=subprocess.PIPE, text=True) as parent:
        try:
            url, pid, directory = parent.stdout.readline().split(maxsplit=2)
            node = psutil.Process(int(pid))
            with Engine(url) as engine:
                assert engine.describe_version().startswith("OpenSearch 3.5")
                (node_info,) = engine.request("GET", "/_nodes")["nodes"].values()
            addresses = node_info["http"]["bound_address"] + node_info["transport"]["bound_address"]
            assert {address.partition(":")[0] for address in addresses} == {"127.0.0.1"}
            assert node.uids().effective != 0
        finally:
            parent.send_signal(signal.SIGKILL)
    wait_until(lambda: has_exited(node) and not Path(directory.strip()).exists())


def test_startup_failure_reports_the_log_and_removes_the_directory():
    cluster = LocalCluster(heap="plenty")
    with pytest.raises(EngineError, match=r"(?s)did not start.*plenty"), cluster:
        pass
    assert not cluster.directory.exists()


def test_an_unknown_version_lists_the_known_ones():
    with pytest.raises(EngineError, match=r"3\.5 and 2\.19"), ensure_engine(version="1.0"):
        pass
