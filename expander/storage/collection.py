"""A test collection: queries, judgments and, unless they are already indexed, documents."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from expander.errors import InputError
from expander.storage import trec
from expander.storage.judgments import Judgments, normalize_id, read_judged_queries, read_qrels
from expander.storage.readers import (
    Document,
    check_rereadable,
    find_column_name,
    read_documents,
    read_first_line,
    read_lines,
)

_DOCUMENT_ID_FIELDS = ("_id", "doc id", "docno", "id")
_TOPIC_LINE = re.compile(r'\s*"?([^\s,;|"{\[]+)"?[\s,;|]+(\S.*)')
"""A line such as `301<TAB>organized crime`. A digit in the id distinguishes it from a header."""


@dataclass(frozen=True)
class Query:
    id: str
    text: str
    record: Mapping[str, Any] = field(default_factory=dict)
    """The query's whole record in the queries file."""
    original: str = ""
    """The same query in the documents' language, if `text` is a translation."""


@dataclass(frozen=True)
class Collection:
    name: str
    queries: list[Query]
    """Only the queries that have judgments."""
    judgments: Judgments
    documents: Callable[[], Iterable[tuple[str, Document]]] | None = None
    """Streams (id, document) pairs."""
    notes: tuple[str, ...] = ()

    def sample(self, size: int) -> Collection:
        """Keep at most `size` evenly spaced queries."""
        query_count = len(self.queries)
        if size >= query_count:
            return self
        queries = [self.queries[position * query_count // size] for position in range(size)]
        return replace(self, queries=queries, judgments={q.id: self.judgments[q.id] for q in queries})


def read_collection(
    path: str | Path,
    *,
    topics: str | Path | None = None,
    docs: str | Path | None = None,
    id_field: str | None = None,
    split: str = "test",
    language: str | None = None,
) -> Collection:
    """Read a BEIR directory, a qrels file with its `topics`, or a CSV of judgments as Quepid exports them.

    `language` selects a BEIR directory's `queries.LANG.jsonl`. `docs` is a file or directory of documents.
    """
    for input_path in filter(None, (path, topics, docs)):
        check_rereadable(Path(input_path))
    path = Path(path)
    name = path.resolve().name if path.is_dir() else path.name.partition(".")[0]
    if path.is_dir():
        judgments = read_qrels(_find_beir_file(path, f"qrels/{split}.tsv"))
        queries = _read_topics(Path(topics)) if topics else _read_beir_queries(path, language)
        docs = docs or next(path.glob("corpus.jsonl*"), None)
    elif topics:
        judgments, queries = read_qrels(path), _read_topics(Path(topics))
    else:
        texts, judgments = read_judged_queries(path)
        queries = [Query(query_id, text) for query_id, text in texts.items()]
    judged_queries = [query for query in queries if query.id in judgments]
    if not judged_queries:
        raise InputError(
            f"None of the queries has a judgment in {path}. Queries have ids like {queries[0].id!r}, "
            f"and judgments name {next(iter(judgments))!r}."
        )
    if docs and not Path(docs).exists():
        raise InputError(f"Cannot read {docs}: No such file or directory.")
    missing_count = len(judgments) - len(judged_queries)
    return Collection(
        name,
        judged_queries,
        {query.id: judgments[query.id] for query in judged_queries},
        (lambda: _read_corpus(Path(docs), id_field)) if docs else None,
        (f"{missing_count} judged queries have no text, and are skipped.",) if missing_count else (),
    )


def _find_beir_file(directory: Path, name: str) -> Path:
    for path in (directory / name, directory / f"{name}.gz"):
        if path.exists():
            return path
    paths = (path for pattern in ("queries*", "qrels/*") for path in directory.glob(pattern))
    listing = ", ".join(sorted(str(path.relative_to(directory)) for path in paths))
    raise InputError(
        f"{directory} has no {name}. "
        + (
            f"It has {listing}."
            if listing
            else "A BEIR directory has corpus.jsonl, queries.jsonl and qrels/."
        )
    )


def _read_beir_queries(directory: Path, language: str | None) -> list[Query]:
    originals = _read_topics(_find_beir_file(directory, "queries.jsonl"))
    if not language:
        return originals
    original_texts = {query.id: query.text for query in originals}
    translations = _read_topics(_find_beir_file(directory, f"queries.{language}.jsonl"))
    return [replace(query, original=original_texts.get(query.id, "")) for query in translations]


def _read_topics(path: Path) -> list[Query]:
    first_topic = _TOPIC_LINE.match(read_first_line(path))
    if trec.is_tagged(path):
        queries = [Query(query_id, text) for query_id, text in trec.read_topics(path)]
    elif first_topic and re.search(r"\d", first_topic[1]):
        queries = list(_read_topic_lines(path))
    else:
        queries = [_parse_query_record(path, record) for record in read_documents(path)]
    if not queries:
        raise InputError(f"{path} holds no queries.")
    queries_by_id: dict[str, Query] = {}
    for query in queries:
        if queries_by_id.setdefault(query.id, query).text != query.text:
            raise InputError(f"{path} has two different queries with the id {query.id!r}.")
    return list(queries_by_id.values())


def _read_topic_lines(path: Path) -> Iterator[Query]:
    for line_number, line in enumerate(read_lines(path), 1):
        if match := _TOPIC_LINE.match(line):
            text = match[2].strip()
            quoted = re.fullmatch(r'"((?:[^"]|"")*)"', text)
            yield Query(normalize_id(match[1]), quoted[1].replace('""', '"') if quoted else text)
        elif line.strip(" \t,;|\r\n"):
            raise InputError(
                f"{path}, line {line_number}: expected an id and a text, but found {line.strip()[:60]!r}."
            )


def _parse_query_record(path: Path, record: Document) -> Query:
    id_key = find_column_name(record, "_id", "query id", "qid", "topic id", "id", "topic", "number")
    text_key = find_column_name(record, "text", "query", "query text", "title")
    if id_key is None or text_key is None:
        raise InputError(
            f"{path}: a query needs `_id` and `text`, but one has only {', '.join(map(repr, record))}."
        )
    return Query(normalize_id(record[id_key]), str(record[text_key] or ""), record)


def _read_corpus(path: Path, id_field: str | None) -> Iterator[tuple[str, Document]]:
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    id_fields = (id_field,) if id_field else _DOCUMENT_ID_FIELDS
    for file in files:
        documents = trec.read_documents(file) if trec.is_tagged(file) else read_documents(file)
        for position, document in enumerate(documents, 1):
            key = next(filter(document.__contains__, id_fields), None) or find_column_name(
                document, *id_fields
            )
            if key is None:
                raise InputError(
                    f"{file}: document {position} has no {id_fields[0]!r}, only "
                    f"{', '.join(map(repr, document))}. Name the judgments' id field with --id-field."
                )
            yield str(document.pop(key)).strip(), document
