"""The proxy with its own HTTP client, against the same proxy with aiohttp's.

The own client stays only while aiohttp's serves under 85% as many requests. Rates are per CPU second of the
proxy, so that other load on the machine matters little.
"""

import argparse
from collections.abc import Iterator
from itertools import cycle, islice
from statistics import median

from benchmarks.common import print_table
from benchmarks.proxy import processes
from benchmarks.proxy.load import Workload, create_workload, measure_throughput

AIOHTTP_MODULE = "benchmarks.proxy.aiohttp_client"


def compare_clients(work: Workload, seconds: int, round_count: int) -> Iterator[list[str]]:
    repeated_texts = list(islice(work.texts, 200))
    cases = {
        "Searches forwarded unchanged": (["--mode", "off"], work.texts),
        "Expanded, 200 queries that repeat": ([], cycle(repeated_texts)),
        "Expanded, no query repeats": ([], work.texts),
    }
    for name, (flags, texts) in cases.items():
        with (
            processes.run_stub_engine() as stub,
            processes.run_expander(
                work.tuned_home, stub.url, "--model", "none", *flags
            ) as server_with_own_client,
            processes.run_expander(
                work.tuned_home, stub.url, "--model", "none", *flags, module=AIOHTTP_MODULE
            ) as server_with_aiohttp,
        ):
            rounds = [
                [
                    measure_throughput(server, texts, seconds).per_cpu_second
                    for server in (server_with_own_client, server_with_aiohttp)
                ]
                for _ in range(1 + round_count)
            ][1:]
        own_rate, peer_rate = map(median, zip(*rounds, strict=True))
        yield [name, f"{own_rate:,.0f}", f"{peer_rate:,.0f}", f"{peer_rate / own_rate:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--documents", type=int, default=2000, help="for the profile and the queries")
    arguments = parser.parse_args()
    with create_workload(arguments.documents) as work:
        rows = list(compare_clients(work, arguments.seconds, arguments.rounds))
    print_table(["Requests per CPU second", "Own client", "aiohttp", "Ratio"], rows)


if __name__ == "__main__":
    main()
