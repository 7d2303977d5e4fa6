"""What the benchmarks share: the data, the engine and printing a table."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from expander.engine import Engine

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("EXPANDER_DATA") or ROOT.parent / "shared" / "data")
"""The public collections, which the project may not redistribute."""
SEVEN_COLLECTIONS = ("cranfield", "cisi", "med", "cacm", "npl", "nfcorpus", "multi30k")


def get_data_path(*parts: str) -> Path:
    """Return a file or directory of the public data, or exit with a message."""
    path = DATA.joinpath(*parts)
    if not path.exists():
        sys.exit(f"{path} is missing. Set EXPANDER_DATA to the directory that holds {Path(*parts)}.")
    return path


@contextmanager
def connect_engine(url: str | None = None) -> Iterator[Engine]:
    """Connect to `url`, else to `EXPANDER_TEST_URL`, else to an engine that runs for this block."""
    from expander.local import ensure_engine

    with ensure_engine(url or os.environ.get("EXPANDER_TEST_URL")) as address, Engine(address) as engine:
        yield engine


def format_markdown_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table with aligned columns, for a terminal or the docs."""
    lines = [list(columns), *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *(len(line[column]) for line in lines)) for column in range(len(columns))]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths, strict=False))} |\n" for line in lines)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str = "") -> None:
    table = format_markdown_table(columns, rows)
    print(f"{title}\n\n{table}" if title else table, flush=True)
