"""The speed targets of the proxy, the library and the engine, each beside its peer. It needs nginx and wrk.

With --write, the table replaces the one in docs/results.md.
"""

import argparse
import re
from collections.abc import Iterator

from benchmarks import engine_time, rewrite_speed
from benchmarks.common import ROOT, connect_engine, format_markdown_table
from benchmarks.proxy.load import Workload, create_workload
from benchmarks.proxy.memory import measure_memory
from benchmarks.proxy.speed import COLUMNS, Row, measure_proxy_speed
from benchmarks.startup import measure_startup

_TABLE = re.compile(r"(?<=<!-- speed -->\n).*(?=<!-- /speed -->)", re.DOTALL)


def measure_library_rows(work: Workload) -> Iterator[Row]:
    for name, (duration, nltk_duration) in rewrite_speed.measure_rewrite_times(work).items():
        target = "≤ 0.5" if name == rewrite_speed.FIRST_SIGHT else ""
        figures = f"{duration:.0f}", f"NLTK {nltk_duration:.0f}", f"{duration / nltk_duration:.2f}"
        yield f"`rewrite` with a profile, µs, {name}", *figures, target


def measure_startup_rows() -> Iterator[Row]:
    cost, nltk_cost = measure_startup()
    for unit, value, nltk_value, target in (
        ("ms", 1000 * cost.seconds, 1000 * nltk_cost.seconds, "≤ 0.1"),
        ("MB", cost.megabytes, nltk_cost.megabytes, "≤ 0.33"),
    ):
        figures = f"{value:,.0f}", f"NLTK {nltk_value:,.0f}", f"{value / nltk_value:.2f}"
        yield f"`expander expand` as a process, {unit}", *figures, target


def measure_memory_rows(work: Workload) -> Iterator[Row]:
    usage = measure_memory(work, 4)
    yield (
        f"Four workers, resident MB of the lexicon's and profile's {usage.snapshot_size:.0f}",
        f"{usage.snapshot_pss:.0f}",
        f"{usage.snapshot_rss:.0f} if none were shared",
        f"{usage.snapshot_pss / usage.snapshot_rss:.2f}",
        "held once",
    )
    yield "MB of each further worker, with the encoder", f"{usage.worker_uss:.0f}", "", "", "≤ 150 MB"


def measure_engine_rows(document_count: int, query_count: int) -> Iterator[Row]:
    with connect_engine() as engine:
        conditions = f" ({document_count:,} documents on {engine.describe_version()})"
        for timing in engine_time.measure_engine_times(engine, document_count, query_count):
            yield (
                f"Engine ms, {timing.queries}, {timing.setting}",
                f"{timing.expanded_ms:.1f}",
                f"plain {timing.plain_ms:.1f}{conditions}",
                f"{timing.ratio:.1f}",
                f"≤ {engine_time.TARGETS[timing.queries]}",
            )
            conditions = ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=500_000, help="in the engine; 0 skips its rows")
    parser.add_argument("--queries", type=int, default=100, help="of each kind, for the engine")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    with create_workload(2000) as work:
        rows = [*measure_proxy_speed(work), *measure_library_rows(work), *measure_memory_rows(work)]
    rows += measure_startup_rows()
    if arguments.documents:
        rows += measure_engine_rows(arguments.documents, arguments.queries)
    table = format_markdown_table(COLUMNS, rows)
    print(table)
    if arguments.write:
        page = ROOT / "docs" / "results.md"
        page.write_text(_TABLE.sub(lambda _: table, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
