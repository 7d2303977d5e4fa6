"""Streams documents from JSON Lines, a JSON list or a table."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from expander.errors import InputError
from expander.storage.readers.lines import read_lines, strip_code_fences
from expander.storage.readers.tables import parse_rows

Document = dict[str, Any]

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}


def read_documents(path: str | Path, lines: Iterator[str] | None = None) -> Iterator[Document]:
    """Yield each JSON object, or each row without its empty cells.

    Pass `lines` if the file is already open, as for a pipe whose start was inspected.
    """
    lines = strip_code_fences(lines or read_lines(path))
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    first_line = head[-1].lstrip() if head else ""
    lines = chain(head, lines)
    documents: Iterable[Document]
    if re.match(r"\[\s*(\{|\]|$)", first_line):
        documents = _parse_json_list(path, lines)
    elif first_line.startswith("{") or _JSON_SUFFIXES & {suffix.lower() for suffix in Path(path).suffixes}:
        documents = _parse_json_lines(path, lines)
    else:
        documents = (
            {name: cell for name, cell in row.cells.items() if cell} for row in parse_rows(path, lines)
        )
    is_empty = True
    for document in documents:
        is_empty = False
        yield document
    if is_empty:
        raise InputError(f"{path} holds no documents. Give one JSON object a line, or a CSV with a header.")


def _parse_json_list(path: str | Path, lines: Iterable[str]) -> list[Document]:
    try:
        return msgspec.json.decode("".join(lines), type=list[Document])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a JSON list of objects: {error}.") from error


def _parse_json_lines(path: str | Path, lines: Iterable[str]) -> Iterator[Document]:
    decoder = msgspec.json.Decoder(Document)
    for line_number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield decoder.decode(line)
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(
                    f"{path}, line {line_number}: {error}. Write each document as a JSON object on one line."
                ) from error
