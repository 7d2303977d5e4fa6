"""The memory of one worker and of four. The lexicon and the profile should be held once. Linux only."""

import argparse
from typing import NamedTuple

from benchmarks.common import print_table
from benchmarks.proxy import processes
from benchmarks.proxy.load import Workload, create_workload, run_wrk


class MemoryUsage(NamedTuple):
    """In megabytes, summed over the processes."""

    snapshot_size: float
    """Of the lexicon and the profile."""
    snapshot_rss: float
    """Their resident pages, counted in each process."""
    snapshot_pss: float
    """The same pages, counted once."""
    total_pss: float
    worker_uss: float
    """The mean of the workers' unshared memory, which is what each further worker adds."""


def measure_memory(work: Workload, worker_count: int, *flags: str, seconds: int = 8) -> MemoryUsage:
    with (
        processes.run_stub_engine() as stub,
        processes.run_expander(work.tuned_home, stub.url, "--workers", worker_count, *flags) as server,
    ):
        # Only workers that have started accept connections, so the second run reaches them all.
        for _ in range(2):
            run_wrk(server.url, work.texts, connections=8 * worker_count, seconds=max(1, seconds // 2))
        children = server.process.children()
        workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
        worker_sizes = [worker.memory_full_info().uss for worker in workers or [server.process]]
        maps = [mapping for process in (server.process, *children) for mapping in process.memory_maps()]
    snapshots = [mapping for mapping in maps if "expander-snapshots-" in mapping.path]
    sizes = (
        sum({mapping.path: mapping.size for mapping in snapshots}.values()),
        sum(mapping.rss for mapping in snapshots),
        sum(mapping.pss for mapping in snapshots),
        sum(mapping.pss for mapping in maps),
        sum(worker_sizes) / len(worker_sizes),
    )
    return MemoryUsage(*(size / 2**20 for size in sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=12, help="of load before each reading")
    parser.add_argument("--documents", type=int, default=2000)
    arguments = parser.parse_args()
    cases = {"1": (1,), "4": (4,), "4, `--model none`": (4, "--model", "none")}
    with create_workload(arguments.documents) as work:
        rows = [
            [name, *(f"{size:.0f}" for size in measure_memory(work, *case, seconds=arguments.seconds))]
            for name, case in cases.items()
        ]
    columns = [
        "Lexicon and profile, MB",
        "Summed over workers",
        "Counted once",
        "All processes",
        "Each worker",
    ]
    print_table(["Workers", *columns], rows)


if __name__ == "__main__":
    main()
