"""Printing tables and JSON."""

import sys
from collections.abc import Iterable, Sequence

import msgspec
lazy from rich.console import Console
lazy from rich.table import Table


def print_json(data: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(data), indent=2) + b"\n")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, title: str = "") -> None:
    """Print a table, in color on a terminal. Cells are text, never markup."""
    table = Table(title=title or None, title_justify="left", title_style="bold", header_style="dim", box=None)
    for position, column in enumerate(columns):
        table.add_column(column, style="" if position else "cyan", overflow="fold")
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 160
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)
