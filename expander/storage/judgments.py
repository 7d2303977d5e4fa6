"""Readers of relevance judgments: TREC and BEIR qrels, and Quepid's CSV exports."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any
from unicodedata import normalize

from expander.errors import InputError
from expander.storage.readers import find_column_name, read_first_line, read_lines, read_rows

type Judgments = dict[str, dict[str, float]]
"""Grades by query id and document id."""
type _Rating = tuple[str, str, float]
"""A query id or text, a document id and a grade."""

_QUERY_TEXT_COLUMNS = ("query", "query text", "keyword", "keywords", "search term")
_QUERY_ID_COLUMNS = ("query id", "qid", "topic id", "topic")
_DOCUMENT_COLUMNS = ("doc id", "corpus id", "document id", "docno", "doc", "document", "product id", "id")
_GRADE_COLUMNS = ("rating", "score", "grade", "relevance", "rel", "judgment", "judgement", "label")
_QRELS_LINE = re.compile(r"\s*(\S+)\s+(?:\S+\s+)?(\S+)\s+([-+]?\d+(?:\.\d+)?)\s*")
_INTEGER_AS_FLOAT = re.compile(r"(\d+)[.,]0+")
_SCIENTIFIC_NOTATION = re.compile(r"\d[.,]\d+E\+\d+", re.I)


def normalize_id(value: object) -> str:
    """Return an id as text. Spreadsheets and data frames save the id 40 as `40.0`, so both give `40`."""
    text = str(value).strip()
    return match[1] if (match := _INTEGER_AS_FLOAT.fullmatch(text)) else text


def get_hit_id(hit: Mapping[str, Any], id_field: str | None) -> str:
    """Return the id by which judgments name a search hit: its `_id`, or the first value of `id_field`."""
    if not id_field:
        return normalize_id(hit["_id"])
    # A path may be stored as nested objects, as dotted keys, or as a mix of both.
    pending = [("", hit.get("_source"))]
    while pending:
        path, value = pending.pop(0)
        if isinstance(value, dict):
            pending += [(f"{path}.{key}".removeprefix("."), item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [(path, item) for item in value]
        elif path == id_field and value is not None:
            return normalize_id(value)
    raise InputError(f"Document {hit['_id']!r} has no {id_field!r}. Check --id-field.")


def read_qrels(path: Path) -> Judgments:
    """Read `QUERY 0 DOCUMENT GRADE` lines, or a table of query id, document id and grade."""
    ratings = (
        _read_table(path, (*_QUERY_ID_COLUMNS, "query")) if _has_header(path) else _read_qrels_lines(path)
    )
    return _average_ratings(path, ratings)


def read_judged_queries(path: Path) -> tuple[dict[str, str], Judgments]:
    """Read a table of query text, document id and rating. Return texts and judgments by generated id."""
    if not _has_header(path) and _QRELS_LINE.fullmatch(read_first_line(path)):
        raise InputError(f"{path} is a qrels file, which holds no query texts. Give them with --topics.")
    texts: dict[str, str] = {}
    query_ids: dict[str, str] = {}
    ratings = []
    for text, document_id, grade in _read_table(path, _QUERY_TEXT_COLUMNS):
        # Exports escape a cell that a spreadsheet would evaluate as a formula with an apostrophe.
        text = re.sub(r"^'(?=[-=+@])", "", text)
        normalized_text = " ".join(normalize("NFKC", text).casefold().split())
        query_id = query_ids.setdefault(normalized_text, str(len(query_ids) + 1))
        texts.setdefault(query_id, text)
        ratings.append((query_id, document_id, grade))
    return texts, _average_ratings(path, ratings)


def _has_header(path: Path) -> bool:
    lines = islice(filter(str.strip, read_lines(path)), 20)
    return any(find_column_name(re.split(r"[,;|\t]", line), *_DOCUMENT_COLUMNS) for line in lines)


def _read_qrels_lines(path: Path) -> Iterator[_Rating]:
    for line_number, line in enumerate(read_lines(path), 1):
        if match := _QRELS_LINE.fullmatch(line):
            yield match[1], match[2], float(match[3])
        elif line.strip() and not line.startswith("#"):
            raise InputError(
                f"{path}, line {line_number}: expected `QUERY 0 DOCUMENT GRADE`, "
                f"but found {line.strip()[:60]!r}."
            )


def _read_table(path: Path, query_columns: tuple[str, ...]) -> Iterator[_Rating]:
    columns = None
    for line_number, cells in read_rows(path):
        columns = columns or _find_columns(path, list(cells), query_columns)
        query_column, document_column, grade_columns = columns
        query, document_id = cells[query_column], cells[document_column]
        location = f"{path}, line {line_number}"
        for grade in filter(None, (cells[column] for column in grade_columns)):
            if not (query and document_id):
                raise InputError(
                    f"{location}: a rating needs both its {query_column} and its {document_column}."
                )
            if _SCIENTIFIC_NOTATION.fullmatch(document_id):
                raise InputError(
                    f"{location}: a spreadsheet has rounded the id {document_id!r}. "
                    f"Format the column {document_column} as text, and export it again."
                )
            yield query, document_id, _parse_grade(grade, location)


def _find_columns(path: Path, names: list[str], query_columns: tuple[str, ...]) -> tuple[str, str, list[str]]:
    """Return the names of the query column, the document column and the grade columns."""
    query, document, grade = (
        find_column_name(names, *aliases) for aliases in (query_columns, _DOCUMENT_COLUMNS, _GRADE_COLUMNS)
    )
    # A Quepid book has these two columns, followed by one for each judge.
    grades = [grade] if grade else names[2:] if names[:2] == [query, document] else []
    if query and document and grades:
        return query, document, grades
    header = ", ".join(map(repr, names))
    if not query and find_column_name(names, *_QUERY_ID_COLUMNS):
        raise InputError(f"{path} names queries by id ({header}). Give their texts with --topics.")
    raise InputError(
        f"{path} needs the columns `{query_columns[0]}`, `docid` and `rating`, but has {header}."
    )


def _parse_grade(cell: str, location: str) -> float:
    try:
        # No rating scale reaches 1,000, so a comma is a decimal separator.
        grade = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        grade = math.nan
    if not abs(grade) < 1000:
        raise InputError(f"{location}: the rating {cell!r} is not a number below 1000, such as 0 or 3.")
    return grade


def _average_ratings(path: Path, ratings: Iterable[_Rating]) -> Judgments:
    grades: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for query_id, document_id, grade in ratings:
        grades[normalize_id(query_id)][normalize_id(document_id)].append(grade)
    if not grades:
        raise InputError(f"{path} holds no judgments.")
    return {
        query_id: {document_id: fmean(values) for document_id, values in by_document.items()}
        for query_id, by_document in grades.items()
    }
