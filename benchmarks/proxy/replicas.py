"""Two replicas behind nginx, set up as in docker/nginx.conf, in front of two nodes with four shards."""

import argparse
import re
import shutil
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from benchmarks.common import ROOT, print_table
from benchmarks.proxy import processes
from benchmarks.proxy.endurance import Rows, format_response_counts, load_index, run_background_searches
from benchmarks.proxy.load import Workload, build_search_body, create_workload
from benchmarks.proxy.processes import INDEX, Server
from expander.engine import Engine
from expander.local import LocalCluster
from tests.support.upstreams import read_metric, send_request

PAGES = 5


def run_balancer(replicas: list[Server]):
    port = processes.find_free_port()
    servers = (ROOT / "docker" / "nginx.conf").read_text().replace("listen 9280", f"listen 127.0.0.1:{port}")
    addresses = (replica.url.removeprefix("http://") for replica in replicas)
    return processes.run_nginx(re.sub(r"expander-\d:9280", lambda _: next(addresses), servers), port)


def compare_rewrites(replicas: list[Server], texts: list[str]) -> Rows:
    """The second replica receives the texts in the opposite order, so their caches differ."""

    def fetch_rewrite(replica: Server, text: str) -> bytes:
        return send_request(
            replica.url, "POST", f"/_expander/rewrite?index={INDEX}", build_search_body(text)
        ).body

    first = [fetch_rewrite(replicas[0], text) for text in texts]
    second = [fetch_rewrite(replicas[1], text) for text in reversed(texts)][::-1]
    identical_count, changed_count = (
        sum(map(bytes.__eq__, first, second, strict=False)),
        sum(b'"changed":true' in body for body in first),
    )
    return [
        (
            "The same rewrite, to the byte",
            f"{identical_count} of {len(texts)}, of which {changed_count} expand",
        )
    ]


def check_paging(url: str, replicas: list[Server], texts: list[str]) -> Rows:
    """Pages of ten through the balancer must equal one page of fifty."""
    pit = send_request(url, "POST", f"/{INDEX}/_search/point_in_time?keep_alive=5m").json["pit_id"]
    before = [read_metric(replica.url, "expander_searches_total", outcome="expanded") for replica in replicas]
    by_offset = by_cursor = 0
    for text in texts:
        body = build_search_body(text) | {"sort": ["_score", "number"], "_source": False}
        # A shard's copies may score a little differently, with or without Expander.
        path = f"/{INDEX}/_search?preference=paging"
        pages = [send_request(url, "POST", path, body | {"from": 10 * page}).ids for page in range(PAGES)]
        by_offset += [i for page in pages for i in page] == send_request(
            url, "POST", path, body | {"size": 10 * PAGES}
        ).ids

        body |= {"pit": {"id": pit}}
        single_page, paged = send_request(url, "POST", "/_search", body | {"size": 10 * PAGES}).ids, []
        for _ in range(PAGES):
            for hit in send_request(url, "POST", "/_search", body).json["hits"]["hits"]:
                paged.append(hit["_id"])
                body["search_after"] = hit["sort"]
        by_cursor += paged == single_page
    send_request(url, "DELETE", "/_search/point_in_time", {"pit_id": [pit]})
    after = [read_metric(replica.url, "expander_searches_total", outcome="expanded") for replica in replicas]
    return [
        ("Stable paging with `from`", f"{by_offset} of {len(texts)}"),
        ("Stable paging under a point in time", f"{by_cursor} of {len(texts)}"),
        (
            "Pages that each replica expanded",
            " and ".join(f"{b - a:.0f}" for a, b in zip(before, after, strict=True)),
        ),
    ]


def measure_replicas(work: Workload, *, queries: int = 200, seconds: int = 5) -> Rows:
    with ExitStack() as stack:
        cluster = stack.enter_context(LocalCluster(nodes=2))
        engine = stack.enter_context(Engine(cluster.url))
        load_index(engine, work, number_of_shards=4, number_of_replicas=1)
        engine.request("GET", f"/_cluster/health/{INDEX}?wait_for_status=green&timeout=100s")
        engine.request("POST", f"/{INDEX}/_refresh")
        copy = Path(
            shutil.copytree(work.tuned_home, Path(stack.enter_context(tempfile.TemporaryDirectory()), "home"))
        )
        nodes = ",".join(node.url for node in cluster.nodes)
        replicas = [
            stack.enter_context(processes.run_expander(home, nodes)) for home in (work.tuned_home, copy)
        ]
        url = stack.enter_context(run_balancer(replicas)).url

        rows = [("Engine", f"{engine.describe_version()}, two nodes")]
        rows += compare_rewrites(replicas, list(islice(work.texts, queries)))
        rows += check_paging(url, replicas, list(islice(work.texts, queries // 4)))
        stops = {
            "A replica is killed": replicas[0].process.kill,
            "Then a node is killed": cluster.nodes[1].kill,
        }
        for name, stop in stops.items():
            with run_background_searches(url, work.texts) as response_counts:
                time.sleep(1)
                stop()
                time.sleep(seconds)
            rows.append((name, format_response_counts(response_counts)))
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=10, help="of searching after each stop")
    parser.add_argument("--documents", type=int, default=5000)
    arguments = parser.parse_args()
    with create_workload(arguments.documents) as work:
        print_table(
            ["Trial", "Result"], measure_replicas(work, queries=arguments.queries, seconds=arguments.seconds)
        )


if __name__ == "__main__":
    main()
