"""Counts the queries of a log: a plain list, a table, JSON Lines, or User Behavior Insights records."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, dropwhile, islice
from pathlib import Path

from expander.errors import InputError
from expander.storage.readers import Document, find_column_name, read_documents, read_lines
from expander.storage.readers.lines import strip_code_fences
from expander.storage.readers.summary_rows import skip_summary_rows
from expander.storage.readers.tables import parse_rows

_QUERY_COLUMNS = (
    *("user_query", "query", "queries", "query_text", "search_query", "search_queries", "top_queries"),
    *("search_term", "search_terms", "search_phrase", "search_keyword", "keyword", "keywords", "q"),
    *("text", "term", "phrase", "search", "key"),
)
_UNAMBIGUOUS_QUERY_COLUMNS = _QUERY_COLUMNS[: _QUERY_COLUMNS.index("keyword")]
"""On the first line of a plain list these are a header. The others could be a query."""
_COUNT_COLUMNS = (
    *("count", "counts", "frequency", "freq", "searches", "search_count", "query_count", "total_searches"),
    *("total_unique_searches", "number_of_searches", "search_volume", "volume", "occurrences", "doc_count"),
)
_SAMPLE_SIZE = 200
_MAX_TITLE_LINES = 5
_COUNT = re.compile(r"(\d{1,3}(?:([,.'’\s])\d{3})(?:\2\d{3}){0,4}|\d{1,15})(?:[.,]0+)?")
_UNIQ_LINE = re.compile(r" +(\d{1,7}) (.*)", re.DOTALL)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SEPARATORS = "\t;,|"

logger = logging.getLogger("expander")

type _Entries = Iterator[tuple[str, int]]


def read_query_log(
    path: str | Path, query_column: str | None = None, count_column: str | None = None
) -> Counter[str]:
    """Return each distinct query's frequency. White space is normalized, and letter case is kept."""
    frequencies: Counter[str] = Counter()
    try:
        for text, count in _read_entries(Path(path), query_column, count_column):
            if count and (query := " ".join(_CONTROL_CHARACTER.sub(" ", text).split())):
                frequencies[query] += count
    except csv.Error as error:
        raise InputError(f"Cannot parse {path}: {error}. Check for a quote that is not closed.") from error
    if len(frequencies) > 1 and all(map(str.isdigit, frequencies)):
        logger.warning("Every query in %s is a number. Check its columns.", path)
    if not frequencies:
        raise InputError(f"{path} holds no queries. Give one query a line, or a table with a `query` column.")
    return frequencies


def _read_entries(path: Path, query_column: str | None, count_column: str | None) -> _Entries:
    """Detect the format from the first lines, and yield (query, count) pairs."""
    lines = strip_code_fences(read_lines(path))
    head = list(islice(lines, _SAMPLE_SIZE))
    lines = chain(head, lines)
    sample = [line for line in head if line.strip()]
    suffixes = {suffix.lower() for suffix in path.suffixes}
    is_table = bool(suffixes & {".csv", ".tsv"})
    if not sample:
        return ((line, 1) for line in lines)
    if suffixes & {".json", ".jsonl", ".ndjson"} or re.match(r'\s*(\[\s*$|\[?\s*\{\s*")', sample[0]):
        return _read_json_entries(path, read_documents(path, lines), query_column, count_column)
    if query_column or count_column or _has_table_header(sample, is_table):
        return _read_table_entries(path, lines, query_column, count_column)
    if all(map(_UNIQ_LINE.fullmatch, sample)):
        return ((m[2], int(m[1])) if (m := _UNIQ_LINE.fullmatch(line)) else (line, 1) for line in lines)
    for separator in _SEPARATORS:
        rows = [cells for cells in map(_strip_cells, csv.reader(sample, delimiter=separator)) if cells]
        # A plain list may have commas in many lines, but it has no tabs.
        is_delimited = is_table or separator == "\t"
        if header := _infer_header(rows, is_delimited):
            return _read_headerless_entries(path, lines, separator, header)
        if len(rows) > (1 if is_delimited else 5) and _is_multicolumn(rows):
            return _read_table_entries(path, lines, None, None)
    return _read_list_entries(lines, sample, is_table)


def _infer_header(rows: list[list[str]], is_delimited: bool) -> tuple[str, str] | None:
    """Name the columns of a table that has one of text, one of whole numbers, and no header."""
    if is_delimited:
        rows = (
            list(dropwhile(lambda cells: len(cells) == 1, rows[:_MAX_TITLE_LINES])) + rows[_MAX_TITLE_LINES:]
        )
    for index in (1, 0):
        numbers = [cells[index] for cells in rows if len(cells) == 2 and _COUNT.fullmatch(cells[index])]
        if numbers and len(numbers) == len(rows):
            if index == 1:
                return "query", "count"
            is_row_number = any(numbers == [str(n + start) for n in range(len(rows))] for start in (0, 1))
            return "id" if is_row_number and len(rows) > 2 else "count", "query"
    return None


def _strip_cells(cells: list[str]) -> list[str]:
    """Strip white space, and drop the empty cells with which a spreadsheet pads a row."""
    return [cell.strip() for cell in cells if cell.strip()]


def _is_multicolumn(rows: list[list[str]]) -> bool:
    return sum(len(cells) > 1 for cells in rows) > 0.6 * len(rows)


def _has_table_header(sample: list[str], is_table: bool) -> bool:
    """Test whether one of the first lines names a query column and others. Titles may precede it."""
    for line_index, line in enumerate(sample[:20]):
        names = _strip_cells(re.split(f"[{_SEPARATORS}]", line))
        can_be_header = is_table or line_index == 0 or find_column_name(names, *_COUNT_COLUMNS)
        if len(names) > 1 and can_be_header and find_column_name(names, *_QUERY_COLUMNS):
            return True
    return False


def _read_list_entries(lines: Iterator[str], sample: list[str], is_table: bool) -> _Entries:
    """Read one query a line, after the header if there is one. In a table, titles may precede the header."""
    header_names = _QUERY_COLUMNS if is_table else _UNAMBIGUOUS_QUERY_COLUMNS
    header_indices = (
        index
        for index, line in enumerate(sample[: _MAX_TITLE_LINES if is_table else 1])
        if find_column_name([line], *(_UNAMBIGUOUS_QUERY_COLUMNS if index else header_names))
    )
    for line in islice(filter(str.strip, lines), next(header_indices, -1) + 1, None):
        yield _unquote_cell(line) if is_table else line, 1


def _unquote_cell(line: str) -> str:
    text = line.strip().rstrip(_SEPARATORS)
    return text[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*+"', text) else text


def _read_headerless_entries(
    path: Path, lines: Iterator[str], separator: str, header: tuple[str, str]
) -> _Entries:
    reader = csv.reader(lines, delimiter=separator)
    rows = ((reader.line_num, cells) for cells in map(_strip_cells, reader) if cells)
    for line_number, cells in skip_summary_rows(str(path), dropwhile(lambda row: len(row[1]) == 1, rows)):
        location = f"{path}, line {line_number}"
        if len(cells) != 2:
            raise InputError(f"{location} has {len(cells)} cells. Expected {', '.join(header)}.")
        row = dict(zip(header, cells, strict=True))
        yield row["query"], _parse_count(row.get("count", 1), location)


def _read_table_entries(
    path: Path, lines: Iterator[str], query_column: str | None, count_column: str | None
) -> _Entries:
    rows = parse_rows(path, lines)
    if (first_row := next(rows, None)) is None:
        return
    names = tuple(first_row.cells)
    query_name, count_name = _find_columns(path, names, query_column, count_column)
    if not count_name and len(names) > 1:
        logger.warning("%s has no count column, so each row counts once. See --count-column.", path)
    for row in chain([first_row], rows):
        if text := row.cells[query_name]:
            yield text, _parse_count(row.cells[count_name], f"{path}, line {row.line}") if count_name else 1


def _read_json_entries(
    path: Path, records: Iterable[Document], query_column: str | None, count_column: str | None
) -> _Entries:
    query_count, has_events, first_error = 0, False, None
    for record_number, document in enumerate(records, 1):
        record = document["_source"] if isinstance(document.get("_source"), dict) else document
        # A UBI event repeats its query's text once for each impression or click.
        if "action_name" in record:
            has_events = True
        elif not _is_bulk_action(record):
            try:
                query_name, count_name = _find_columns(path, tuple(record), query_column, count_column)
            except InputError as error:
                # A search without text, such as one that only filters, has no such key.
                first_error = first_error or error
                continue
            text, location = record[query_name], f"{path}, record {record_number}"
            if isinstance(text, dict | list):
                raise InputError(
                    f"{location}: {query_name!r} is not a string. Name the text's key with --query-column."
                )
            if text is not None:
                query_count += 1
                yield str(text), _parse_count(record[count_name], location) if count_name else 1
    if not query_count and has_events:
        raise InputError(
            f"{path} holds only User Behavior Insights events. Export the index ubi_queries too."
        )
    if not query_count and first_error:
        raise first_error


def _is_bulk_action(record: Document) -> bool:
    return len(record) == 1 and isinstance(record.get("index", record.get("create")), dict)


@lru_cache(64)
def _find_columns(
    path: Path, names: tuple[str, ...], query_column: str | None, count_column: str | None
) -> tuple[str, str | None]:
    query_name = find_column_name(names, *([query_column] if query_column else _QUERY_COLUMNS))
    count_name = find_column_name(names, *([count_column] if count_column else _COUNT_COLUMNS))
    if not query_name or (count_column and not count_name):
        kind, name = ("count", count_column) if query_name else ("query", query_column or "query")
        raise InputError(
            f"{path} has no column {name!r}. Name one of these with --{kind}-column: {', '.join(names[:20])}."
        )
    return query_name, count_name


def _parse_count(value: object, location: str) -> int:
    """Counts are whole numbers, so a separator before three digits groups thousands."""
    if match := _COUNT.fullmatch(str(value)):
        return int(re.sub(r"\D", "", match[1]))
    raise InputError(
        f"{location}: the count {value!r} is not a whole number. Correct it, or set --count-column."
    )
