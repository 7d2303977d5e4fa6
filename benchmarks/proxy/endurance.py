"""The proxy in front of its own engine: a minute of load, an engine crash, and a 1 GB bulk load."""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from threading import Event

import httpx
import msgspec

from benchmarks.common import print_table
from benchmarks.proxy import processes
from benchmarks.proxy.load import Workload, build_search_body, create_workload, run_wrk
from benchmarks.proxy.processes import INDEX, Server
from expander.engine import Engine
from expander.local import LocalCluster
from tests.support.upstreams import NDJSON, read_metric, send_request

Rows = list[tuple[str, str]]


@contextmanager
def sample_periodically(read: Callable[[], float], interval_seconds: float) -> Iterator[list[float]]:
    samples, stop_event = [read()], Event()

    def collect_samples() -> None:
        while not stop_event.wait(interval_seconds):
            samples.append(read())

    with ThreadPoolExecutor() as pool:
        pool.submit(collect_samples)
        try:
            yield samples
        finally:
            stop_event.set()


@contextmanager
def run_background_searches(
    url: str, texts: Iterator[str], threads: int = 8
) -> Iterator[Counter[tuple[int, str]]]:
    """Search while the block runs, and count the responses by status. A transport error has status 0."""
    stop_event, response_counts = Event(), Counter[tuple[int, str]]()

    def send_searches(thread_texts: list[str]) -> None:
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            for text in cycle(thread_texts):
                if stop_event.wait(0.02):
                    return
                try:
                    response = client.post(f"/{INDEX}/_search", json=build_search_body(text))
                except httpx.TransportError:
                    response_counts[0, ""] += 1
                else:
                    is_partial = response.is_success and response.json()["_shards"]["failed"]
                    response_counts[response.status_code, "partial" if is_partial else ""] += 1

    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(send_searches, list(islice(texts, 2000))) for _ in range(threads)]
        try:
            yield response_counts
        finally:
            stop_event.set()
    for thread in futures:
        thread.result()


def format_response_counts(response_counts: Counter[tuple[int, str]]) -> str:
    return ", ".join(
        f"{n:,} × {status or 'none'} {kind}".strip() for (status, kind), n in sorted(response_counts.items())
    )


def load_index(engine: Engine, work: Workload, **settings: object) -> None:
    fields = {"title": {"type": "text"}, "text": {"type": "text"}, "number": {"type": "long"}}
    engine.create_index(INDEX, {"properties": fields}, {"number_of_replicas": 0} | settings)
    engine.bulk(INDEX, ((n, document | {"number": n}) for n, document in enumerate(work.documents)))


def measure_soak(name: str, proxy: Server, work: Workload, seconds: int) -> Rows:
    run_wrk(proxy.url, work.texts, connections=64, seconds=max(1, seconds // 3))
    with sample_periodically(proxy.get_private_megabytes, 1) as memory:
        run = run_wrk(proxy.url, work.texts, connections=64, seconds=seconds)
    fallbacks = read_metric(proxy.url, "expander_fallbacks_total")
    return [
        (
            f"64 connections for {seconds} s, {name}",
            f"{run.requests:,} searches, {run.errors} errors, {fallbacks:.0f} fallbacks",
        ),
        (
            "Memory at the start, middle and end",
            ", ".join(f"{memory[index]:.0f} MB" for index in (0, len(memory) // 2, -1)),
        ),
    ]


def measure_engine_crash(proxy: Server, cluster: LocalCluster, work: Workload) -> Rows:
    def is_search_successful(url: str) -> bool:
        return (
            send_request(url, "POST", f"/{INDEX}/_search", build_search_body("wing pressure")).status == 200
        )

    with run_background_searches(proxy.url, work.texts) as during:
        time.sleep(2)
        cluster.nodes[0].kill()
        time.sleep(2)
        ready = send_request(proxy.url, "GET", "/_expander/ready").status
        cluster.nodes[0].start()
        while not is_search_successful(cluster.url):
            time.sleep(0.05)
        recovery_time = time.perf_counter()
        while not is_search_successful(proxy.url):
            time.sleep(0.05)
        delay = time.perf_counter() - recovery_time
    expanded = read_metric(proxy.url, "expander_searches_total", outcome="expanded")
    with run_background_searches(proxy.url, work.texts) as after:
        time.sleep(5)
    expanded = read_metric(proxy.url, "expander_searches_total", outcome="expanded") - expanded
    return [
        (
            "Engine killed and restarted under load",
            f"{format_response_counts(during)}; readiness {ready} meanwhile",
        ),
        ("First search through the proxy after the engine's", f"{delay:.2f} s"),
        ("The next 5 s", f"{format_response_counts(after)}; {expanded:,.0f} expanded"),
    ]


def measure_bulk_load(proxy: Server, engine: Engine, work: Workload, megabytes: int) -> Rows:
    """Send requests of 50 MB, half the engine's limit, to an index that only stores them."""
    engine.create_index("bulk", {"enabled": False}, {"number_of_replicas": 0, "refresh_interval": -1})
    texts = [document["text"] for document in work.documents]
    line = b'{"index":{}}\n%b\n' % msgspec.json.encode({"text": " ".join(texts)[:50_000]})
    lines, requests = 50 * 2**20 // len(line) + 1, -(-megabytes // 50)
    with sample_periodically(proxy.get_private_megabytes, 0.02) as memory:
        for number in range(requests):
            # Alternately in chunks and with a length.
            length = {"content-length": str(lines * len(line))} if number % 2 else {}
            response = send_request(
                proxy.url, "POST", "/bulk/_bulk", iter([line] * lines), NDJSON | length, timeout=600
            )
            if response.status != 200 or response.json["errors"]:
                raise RuntimeError(f"The bulk load failed: {response.body[:300]!r}")
    engine.request("POST", "/bulk/_refresh")
    stored = engine.request("GET", "/bulk/_count")["count"]
    return [
        (
            f"Bulk load of {requests * lines * len(line) / 2**20:,.0f} MB",
            f"{stored:,} of {requests * lines:,} documents",
        ),
        ("Extra memory at the peak", f"{max(memory) - memory[0]:.1f} MB"),
    ]


def measure_endurance(work: Workload, *, seconds: int = 60, megabytes: int = 1024) -> Rows:
    # A real engine on the same cores is too slow to fill the proxy's bounded caches within a minute.
    with processes.run_stub_engine() as stub, processes.run_expander(work.tuned_home, stub.url) as proxy:
        rows = measure_soak("stub engine", proxy, work, seconds)
    with (
        LocalCluster(heap="2g") as cluster,
        Engine(cluster.url) as engine,
        processes.run_expander(work.tuned_home, cluster.url) as proxy,
    ):
        load_index(engine, work)
        rows = [
            ("Engine", engine.describe_version()),
            *rows,
            *measure_soak("real engine", proxy, work, seconds),
            *measure_engine_crash(proxy, cluster, work),
        ]
        return rows + measure_bulk_load(proxy, engine, work, megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--documents", type=int, default=5000)
    arguments = parser.parse_args()
    with create_workload(arguments.documents) as work:
        print_table(
            ["Trial", "Result"],
            measure_endurance(work, seconds=arguments.seconds, megabytes=arguments.megabytes),
        )


if __name__ == "__main__":
    main()
