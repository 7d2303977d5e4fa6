"""Streams the rows of a CSV or TSV file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from expander.errors import InputError
from expander.storage.readers.lines import read_lines, strip_code_fences
from expander.storage.readers.summary_rows import skip_summary_rows
from expander.storage.readers.table_layout import detect_layout

MAX_CELL_CHARACTERS = 100_000_000
"""The engines refuse a larger request."""
_SAMPLE_LINES = 200
_UNESCAPED_QUOTATION = re.compile(r'(?<=\t)"[^"\t\r\n](?:[^"\t]|"")*+"[^\t\r\n]+')
"""A cell such as `"Best" sofa`. Most programs that write TSV do not escape quotation marks."""


class Row(NamedTuple):
    line: int
    """The number of the line on which the row starts."""
    cells: dict[str, str]
    """By column name. Names and values are stripped of white space, and every column is present."""


def read_rows(path: str | Path) -> Iterator[Row]:
    """Yield a table's data rows, skipping titles, empty rows, repeated headers, units and totals."""
    return parse_rows(path, strip_code_fences(read_lines(path)))


def parse_rows(path: str | Path, lines: Iterator[str]) -> Iterator[Row]:
    """As `read_rows`, for `lines` of the file. `path` is used in messages only."""
    records = _parse_records(path, lines)
    _, names = next(records, (0, []))
    for line_number, cells in skip_summary_rows(str(path), records):
        yield Row(line_number, {name: cell for name, cell in zip(names, cells, strict=False) if name})


def find_column_name(names: Iterable[str], *candidates: str) -> str | None:
    """Return the name that matches the earliest of `candidates`, ignoring case, spaces and punctuation."""
    names_by_key = {name: name for name in names}
    for name in list(names_by_key):
        names_by_key.setdefault(_normalize_name(name), name)
    keys = (key for candidate in candidates for key in (candidate, _normalize_name(candidate)))
    return next((names_by_key[key] for key in keys if key in names_by_key), None)


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _parse_records(path: str | Path, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, cells) for the header, then for each other row, padded to the header's width."""
    csv.field_size_limit(max(MAX_CELL_CHARACTERS, csv.field_size_limit()))
    sample = list(islice(lines, _SAMPLE_LINES))
    separator, header_line = detect_layout(sample)
    lines = chain(sample, lines)
    if separator == "\t":
        lines = (_UNESCAPED_QUOTATION.sub(_quote_cell, line) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    names: list[str] = []
    line_number = 1
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            if line_number == header_line:
                _check_unique_names(path, line_number, names := cells)
                yield line_number, names
            elif names and any(cells) and cells != names:
                if any(cells[len(names) :]):
                    raise InputError(
                        f"{path}, line {line_number} has {len(cells)} cells, but the header in line "
                        f"{header_line} has {len(names)}. Put double quotes around a cell that holds "
                        f"{separator!r}."
                    )
                yield line_number, cells[: len(names)] + [""] * (len(names) - len(cells))
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line_number}: {error}. Close each quoted cell, and double the quotes inside it."
        ) from error


def _check_unique_names(path: str | Path, line_number: int, names: list[str]) -> None:
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{path}, line {line_number}: two columns are named {name!r}. Rename one.")


def _quote_cell(match: re.Match[str]) -> str:
    return '"' + match[0].replace('"', '""') + '"'
