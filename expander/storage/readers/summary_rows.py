"""Recognizes the units row and the totals rows that spreadsheets and analytics exports add to a table."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

type NumberedRow = tuple[int, list[str]]

_SAMPLE_ROWS = 200
_TOTAL_LABEL = re.compile(
    r"(?:(?:grand |sub-?)?totals?(?: g[eé]n[eé]ral| geral)?|totale|(?:eind)?totaal|sum(?:me|ma)?"
    r"|gesamt(?:summe|ergebnis)?|итого|всего|合[计計]|[总總]计|総計|합계)\s*:?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[$€£¥]?\s?([-+]?\d(?:[\d.,'’\s]{0,30}\d)?)\s?(?:[%$€£¥]|[A-Za-z]{1,3})?")
_THOUSANDS_SEPARATOR = re.compile(r"[.,](?=\d{3}(?!\d))|['’\s]")
_UNIT = re.compile(r"(?:1/)?\D{0,16}(?:m[23])?")
_TEXT_COLUMN_UNIT = re.compile(r"[-–—]*|[(\[].{0,16}[)\]]|n/a|text|string|units?:?", re.IGNORECASE)

logger = logging.getLogger("expander")


def skip_summary_rows(name: str, rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    """Yield the data rows among `rows`, and log each row that is skipped.

    A label alone does not make a totals row, since `total` may be a query: the numbers must agree.
    """
    sample = list(islice(rows, _SAMPLE_ROWS))
    later_rows = [cells for _, cells in sample[1:] if not _has_total_label(cells)]
    numeric_columns = [
        i for i, values in enumerate(zip(*later_rows, strict=True)) if _is_numeric_column(values)
    ]
    sums = dict.fromkeys(numeric_columns, 0.0)
    if later_rows and _is_units_row(sample[0][1], numeric_columns):
        logger.warning("%s, line %d is skipped: it is a row of units.", name, sample.pop(0)[0])
    elif len(later_rows) > 1 and _has_total_label(sample[0][1]):
        later_sums = {i: sum(_parse_number(cells[i]) or 0 for cells in later_rows) for i in numeric_columns}
        if _is_totals_row(sample[0][1], later_sums):
            logger.warning("%s, line %d is skipped: it is a row of totals.", name, sample.pop(0)[0])
    for line_number, cells in chain(sample, rows):
        if _has_total_label(cells) and _is_totals_row(cells, sums):
            logger.warning("%s, line %d is skipped: it is a row of totals.", name, line_number)
            continue
        for column in numeric_columns:
            sums[column] += _parse_number(cells[column]) or 0
        yield line_number, cells


def _parse_number(cell: str) -> float | None:
    """Read `1234`, `1,234.5`, `1.234,5` and `$12`, or return None."""
    if cell.isdecimal() and len(cell) < 30:
        return float(cell)
    if not (match := _NUMBER.fullmatch(cell)):
        return None
    try:
        return float(_THOUSANDS_SEPARATOR.sub("", match[1]).replace(",", "."))
    except ValueError:
        return None


def _is_numeric_column(values: Sequence[str]) -> bool:
    filled = [value for value in values if value]
    return 2 * sum(_parse_number(value) is not None for value in filled) > len(filled)


def _has_total_label(cells: list[str]) -> bool:
    return bool(_TOTAL_LABEL.fullmatch(next(filter(None, cells))))


def _is_totals_row(cells: list[str], sums: dict[int, float]) -> bool:
    """An export of the top rows reports a total that exceeds their sum."""
    label_column, *value_columns = (column for column, cell in enumerate(cells) if cell)
    values = {column: _parse_number(cells[column]) for column in value_columns}
    if any(value is None and any(map(str.isalpha, cells[column])) for column, value in values.items()):
        return False
    return label_column in sums or any(
        value is not None and (0 < sums[column] <= value or math.isclose(value, sums[column], rel_tol=1e-3))
        for column, value in values.items()
        if sums.get(column)
    )


def _is_units_row(cells: list[str], numeric_columns: list[int]) -> bool:
    return any(cells[column] for column in numeric_columns) and all(
        (_UNIT if column in numeric_columns else _TEXT_COLUMN_UNIT).fullmatch(cell)
        for column, cell in enumerate(cells)
    )
