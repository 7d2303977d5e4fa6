"""One worker under reloads, damaged files and a node that closes abruptly. Linux only."""

import argparse
import os
import random
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.proxy import processes
from benchmarks.proxy.load import Workload, build_search_body, create_home, create_workload, measure_latencies
from benchmarks.proxy.processes import INDEX
from expander import Expander
from expander.errors import StoreError
from expander.profile import ProfileRegistry
from expander.storage.home import get_lexicon_path
from tests.support.closing_node import BODY, read_slowly, run_closing_node
from tests.support.upstreams import send_request

type Row = tuple[str, str, str]


def write_rules(path: Path, byte_count: int, version: int) -> None:
    """Replace `path` with rules of invented words. `marker` expands to a word that names the version."""
    generator, lines, size = random.Random(version), [f"marker => version{version}x\n"], 0
    while size < byte_count:
        words = ("".join(generator.choices("bdfgklmnprstvzaeiou", k=8)) for _ in range(3))
        lines.append(f"{', '.join(words)}\n")
        size += len(lines[-1])
    path.with_suffix(".new").write_text("".join(lines))
    path.with_suffix(".new").replace(path)


def is_version_applied(url: str, version: int) -> bool:
    return b"version%dx" % version in send_request(url, "GET", "/_expander/expand?text=marker").body


def measure_reload_memory(work: Workload, stub_url: str, reload_count: int) -> Iterator[Row]:
    rules_path, profile_path = work.tuned_home / "rules.txt", ProfileRegistry(work.tuned_home).get_path(INDEX)
    with create_home(work.documents[:-1]) as other_home:
        profiles = [profile_path.read_bytes(), ProfileRegistry(other_home).get_path(INDEX).read_bytes()]
    texts = list(islice(work.texts, 20))
    write_rules(rules_path, 380_000, 0)
    with processes.run_expander(work.tuned_home, stub_url, "--rules", rules_path) as server:
        measure_latencies(server.url, texts)
        is_version_applied(server.url, 0)
        start_megabytes = server.get_private_megabytes()
        for version in range(1, reload_count + 1):
            write_rules(rules_path, 380_000, version)
            profile_path.with_suffix(".new").write_bytes(profiles[version % 2])
            profile_path.with_suffix(".new").replace(profile_path)
            while not is_version_applied(server.url, version):
                measure_latencies(server.url, texts[:1])
                time.sleep(0.05)
            measure_latencies(server.url, texts)
        megabytes = server.get_private_megabytes()
        file_count = sum("expander-snapshots-" in mapping.path for mapping in server.process.memory_maps())
    yield (
        f"Memory after {reload_count} reloads of a 380 KB rules file and of a profile",
        f"from {start_megabytes:.0f} to {megabytes:.0f} MB ({megabytes / start_megabytes - 1:+.0%}); "
        f"{file_count} stored files mapped",
        "within 20%",
    )


def measure_reload_latency(work: Workload, stub_url: str) -> Iterator[Row]:
    rules_path, texts = work.tuned_home / "rules.txt", list(islice(work.texts, 20))
    write_rules(rules_path, 4_000_000, 0)
    with processes.run_expander(work.tuned_home, stub_url, "--rules", rules_path) as server:
        measure_latencies(server.url, texts)
        is_version_applied(server.url, 0)
        idle_latencies, latencies = measure_latencies(server.url, texts * 50), []
        write_rules(rules_path, 4_000_000, 1)
        is_applied = False
        while not is_applied:
            start_time = time.perf_counter()
            is_applied = is_version_applied(server.url, 1)
            latencies += [1000 * (time.perf_counter() - start_time), *measure_latencies(server.url, texts)]
        # The old rules are freed, and the caches refilled, after the new ones are applied.
        latencies += measure_latencies(server.url, texts * 10)
    yield (
        "Slowest request during the reload of a 4 MB rules file",
        f"{max(latencies):.0f} ms in {len(latencies):,}; {max(idle_latencies):.0f} ms with no reload",
        "under 100 ms",
    )


def count_whole_responses(work: Workload, response_count: int) -> Iterator[Row]:
    ca_path = work.untuned_home / "ca.pem"
    with (
        run_closing_node(ca_path) as node_url,
        processes.run_expander(work.untuned_home, node_url, "--ca-certs", ca_path) as server,
        ThreadPoolExecutor(4) as pool,
    ):
        whole_count = sum(body == BODY for body in pool.map(read_slowly, [server.url] * response_count))
    yield (
        "8 MB responses whole, from a closing HTTPS node to a slow reader",
        f"{whole_count} of {response_count}",
        "all",
    )


@contextmanager
def flip_random_bit(path: Path, generator: random.Random) -> Iterator[None]:
    """Change one bit in place, and restore it afterwards. One change in five is in the prefix or header."""
    size = path.stat().st_size
    offset = generator.randrange(-500, 32) % size if generator.random() < 0.2 else generator.randrange(size)
    with path.open("r+b") as file:
        original = os.pread(file.fileno(), 1, offset)
        os.pwrite(file.fileno(), bytes([original[0] ^ 1 << generator.randrange(8)]), offset)
        try:
            yield
        finally:
            os.pwrite(file.fileno(), original, offset)


def measure_damage(work: Workload, stub_url: str, change_count: int) -> Iterator[Row]:
    """Change files under a running worker, and open each changed file as a new process would."""
    lexicon_path, profiles = get_lexicon_path(work.tuned_home), ProfileRegistry(work.tuned_home)
    # The home links to the user's own lexicon, which must not be changed.
    shutil.copyfile(lexicon_path, work.tuned_home / "copy").replace(lexicon_path)
    paths, generator = [profiles.get_path(INDEX), lexicon_path], random.Random(0)
    expanded_count = detected_count = 0

    def search_sofa(url: str):
        return send_request(
            url, "POST", f"/{INDEX}/_search", build_search_body("sofas in blood pressure tests")
        )

    with processes.run_expander(work.tuned_home, stub_url, "--log-level", "error") as server:
        for number in range(change_count):
            with flip_random_bit(paths[number % 2], generator):
                profiles.directory.touch()  # The worker then checks the profile at once.
                response = search_sofa(server.url)
                expanded_count += response.status == 200 and response.outcome == "expanded"
                try:
                    Expander.load(work.tuned_home, model="none").profiles.get(INDEX)
                except StoreError:
                    detected_count += 1
    yield (
        f"{change_count:,} one-bit changes to a profile and a lexicon in use",
        f"{expanded_count:,} searches expanded; {detected_count:,} changes detected on opening",
        "no failure",
    )
    for path in paths:
        with flip_random_bit(path, generator), processes.run_expander(work.tuned_home, stub_url) as server:
            status = search_sofa(server.url).status
            is_named = path.name.encode() in send_request(server.url, "GET", "/_expander/health").body
        result = f"searches get HTTP {status}; {'named' if is_named else 'not named'} in the health check"
        yield f"A worker starts with a damaged {path.name}", result, "no failure"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["memory", "latency", "responses", "damage"], action="append")
    parser.add_argument("--count", type=int, default=100, help="of reloads and responses; a tenth of changes")
    parser.add_argument("--documents", type=int, default=500)
    arguments = parser.parse_args()
    with create_workload(arguments.documents) as work, processes.run_stub_engine() as stub:
        trials = {
            "memory": measure_reload_memory(work, stub.url, arguments.count),
            "latency": measure_reload_latency(work, stub.url),
            "responses": count_whole_responses(work, arguments.count),
            "damage": measure_damage(work, stub.url, 10 * arguments.count),
        }
        rows = [row for name in arguments.only or trials for row in trials[name]]
    print_table(["Trial", "Result", "Target"], rows)


if __name__ == "__main__":
    main()
