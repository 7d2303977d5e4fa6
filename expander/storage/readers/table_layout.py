"""Detects a table's separator and header line from its first lines."""

import csv
import re
from collections import Counter

_SEPARATORS = ",\t;|"
_COLUMN_NAME = re.compile(r'(?!\W*\d)[^"\t]{0,39}')


def detect_layout(sample: list[str]) -> tuple[str, int]:
    """Return the separator under which most rows have the header's width, and the header's line number."""
    first_line = next((number for number, line in enumerate(sample, 1) if line.strip()), 0)
    best = (0, 0, ",", first_line)
    for separator in _SEPARATORS:
        reader = csv.reader(sample, delimiter=separator, skipinitialspace=True)
        line_numbers, rows, line_number = [], [], 1
        for cells in reader:
            if "".join(cells).strip():
                line_numbers.append(line_number)
                rows.append([cell.strip() for cell in cells])
            line_number = reader.line_num + 1
        if not rows:
            continue
        header_index = _find_header_index(rows)
        header_line = line_numbers[header_index]
        follows_text = header_index and header_line == line_numbers[header_index - 1] + 1
        if follows_text and f"{separator} " in sample[header_line - 1]:
            # The separator is punctuation in the prose of a one-column table.
            header_index, header_line = 0, line_numbers[0]
        width, row_count = len(rows[header_index]), _count_consistent_rows(rows[header_index:])
        if width > 2 and row_count == len(rows):
            return separator, header_line
        if width > 1:
            best = max(best, (row_count, width, separator, header_line))
    return best[2], best[3]


def _find_header_index(rows: list[list[str]]) -> int:
    """Skip titles and notes, whose last filled cell precedes the last column even if separators pad them."""
    filled_widths = [max(column for column, cell in enumerate(row, 1) if cell) for row in rows]
    table_width = min(Counter(map(len, rows)).most_common(1)[0][0], max(filled_widths))
    for index, row in enumerate(rows):
        next_row = rows[index + 1] if index + 1 < len(rows) else [""]
        if not all(row[1 : filled_widths[index]]) and all(next_row) and _is_header(next_row):
            continue  # Captions over groups of columns.
        if filled_widths[index] >= table_width:
            is_consistent = 2 * _count_consistent_rows(rows[index:]) > len(rows) - index
            return index if _is_header(row) and is_consistent else 0
        if sum(map(bool, row)) > max(2, table_width // 2):
            return index
    return 0


def _is_header(row: list[str]) -> bool:
    return all(map(_COLUMN_NAME.fullmatch, row))


def _count_consistent_rows(rows: list[list[str]]) -> int:
    return sum(len(row) == len(rows[0]) for row in rows)
