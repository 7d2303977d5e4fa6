"""One worker that expands, in front of a stub engine, against proxies that rewrite nothing.

Each ratio is to a FastAPI and httpx proxy, measured alternately in the same run. The figures with
the encoder depend on whether `expander precompute` has run in EXPANDER_HOME.
"""

import argparse
import csv
import gzip
import json
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import batched, islice
from statistics import median, quantiles

from benchmarks.common import get_data_path, print_table
from benchmarks.generated import iter_unseen_texts
from benchmarks.proxy import processes
from benchmarks.proxy.load import (
    Throughput,
    Workload,
    create_home,
    create_workload,
    measure_latencies,
    measure_throughput,
)
from expander.storage.readers import read_documents
from tests.support.upstreams import read_metric

type Row = tuple[str, str, str, str, str]
COLUMNS = ("Measure", "Expander", "Peer", "Ratio", "Target")

_PEER, _PLAIN, _ENCODER = "FastAPI and httpx", "`--model none`", "with the encoder"
_PEERS = (_PEER, "aiohttp", "nginx")
_BLOCK_SIZE = 25
"""The queries sent to one proxy before switching to the next."""


def read_shopper_queries() -> list[str]:
    """Return the distinct queries of Wayfair's WANDS and of a sample of Amazon's ESCI."""
    with get_data_path("queries", "wands.tsv").open(encoding="utf-8") as file:
        texts = [row["query"] for row in csv.DictReader(file, delimiter="\t")]
    with gzip.open(get_data_path("queries", "ubi-esci.ndjson.gz")) as file:
        texts += [record["user_query"] for record in map(json.loads, file) if record.get("user_query")]
    texts = sorted(set(texts))
    random.Random(0).shuffle(texts)
    return texts


def read_products(count: int) -> list[dict[str, str]]:
    products = islice(read_documents(get_data_path("retrieval", "walmart-amazon", "corpus.jsonl")), count)
    return [
        {"title": row.get("title", ""), "text": f"{row.get('title', '')} {row['text']}"} for row in products
    ]


def measure_added_latencies(
    stub_url: str, urls: Mapping[str, str], texts: Sequence[str]
) -> dict[str, list[float]]:
    """Return each proxy's latencies in milliseconds, less the median latency of the stub itself."""
    latencies: dict[str, list[float]] = {name: [] for name in urls}
    for block in batched(texts, _BLOCK_SIZE, strict=False):
        baseline = median(measure_latencies(stub_url, block))
        for name, url in urls.items():
            latencies[name] += [latency - baseline for latency in measure_latencies(url, block)]
    return latencies


def format_latency_rows(
    label: str, latencies: Mapping[str, list[float]], targets: Mapping[str, float]
) -> Iterator[Row]:
    medians = {name: median(values) for name, values in latencies.items()}
    peers = "; ".join(f"{name} {medians[name]:.2f}" for name in _PEERS)
    for name, target in targets.items():
        ratio = f"{medians[name] / medians[_PEER]:.2f}"
        yield f"Added median ms, {label}, {name}", f"{medians[name]:.2f}", peers, ratio, f"≤ {target}"


def format_throughput_rows(rounds: Sequence[Mapping[str, Throughput]]) -> Iterator[Row]:
    for field, unit in ("per_second", "a second"), ("per_cpu_second", "per CPU second"):
        rates = {name: median(getattr(sample[name], field) for sample in rounds) for name in rounds[0]}
        peers = "; ".join(f"{name} {rates[name]:,.0f}" for name in _PEERS)
        for name, target in (_PLAIN, "≥ 5"), (_ENCODER, ""):
            ratio = f"{rates[name] / rates[_PEER]:.1f}"
            yield f"Requests {unit}, {name}", f"{rates[name]:,.0f}", peers, ratio, target


def measure_proxy_speed(
    work: Workload, *, query_count: int = 500, seconds: int = 3, round_count: int = 3
) -> Iterator[Row]:
    """Every case has a profile, and no query repeats unless the row says so."""
    targets = {_PLAIN: 0.5, _ENCODER: 1.5}
    with ExitStack() as stack:
        start = stack.enter_context
        stub_url = start(processes.run_stub_engine()).url
        peers = {
            _PEER: start(processes.run_peer("fastapi", stub_url)),
            "aiohttp": start(processes.run_peer("aiohttp", stub_url)),
            "nginx": start(processes.run_nginx_proxy(stub_url)),
        }

        def start_servers(home):
            servers = peers | {
                _PLAIN: start(processes.run_expander(home, stub_url, "--model", "none")),
                _ENCODER: start(processes.run_expander(home, stub_url)),
            }
            urls = {name: server.url for name, server in servers.items()}
            measure_added_latencies(stub_url, urls, ["first request"])
            return servers, urls

        servers, urls = start_servers(work.tuned_home)
        latencies = measure_added_latencies(
            stub_url, urls, list(islice(iter_unseen_texts(work.texts, 200 * query_count), query_count))
        )
        percentiles = {name: quantiles(values, n=100)[98] for name, values in latencies.items()}
        for name in targets:
            peer = f"{_PEER} {percentiles[_PEER]:.1f}"
            yield f"Added p99 ms, words never seen, {name}", f"{percentiles[name]:.1f}", peer, "", "≤ 50 ms"

        rounds = [
            {name: measure_throughput(server, work.texts, seconds) for name, server in servers.items()}
            for _ in range(round_count)
        ]
        yield from format_throughput_rows(rounds)
        texts = list(islice(work.texts, query_count))
        yield from format_latency_rows("keywords", measure_added_latencies(stub_url, urls, texts), targets)
        repeated = measure_added_latencies(stub_url, urls, texts)
        yield from format_latency_rows("a repeated query", repeated, {_ENCODER: 0.25})

        _, shop_urls = start_servers(start(create_home(read_products(len(work.documents)))))
        latencies = measure_added_latencies(stub_url, shop_urls, read_shopper_queries()[:query_count])
        yield from format_latency_rows("shoppers' queries, new worker", latencies, targets)
        for name in targets:
            for url in urls[name], shop_urls[name]:
                expanded_count = read_metric(url, "expander_searches_total", outcome="expanded")
                if expanded_count < read_metric(url, "expander_searches_total") / 2:
                    raise RuntimeError(f"The proxy {name} expanded under half of the searches.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2, help="of each throughput run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--queries", type=int, default=500, help="for each latency figure")
    parser.add_argument("--documents", type=int, default=2000, help="for the profile and the queries")
    arguments = parser.parse_args()
    with create_workload(arguments.documents) as work:
        rows = measure_proxy_speed(
            work, query_count=arguments.queries, seconds=arguments.seconds, round_count=arguments.rounds
        )
        print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
