"""TREC file formats: tagged topics and documents, runs and qrels."""

import html
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from expander.errors import InputError
from expander.storage.judgments import normalize_id
from expander.storage.readers import Document, read_first_line, read_lines

type DocumentScores = dict[str, float]
"""Scores by document id, in rank order."""


def is_tagged(path: Path) -> bool:
    return read_first_line(path).lstrip().startswith("<")


def read_topics(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each topic's number and title, from classic `<top>` elements or the XML of later tracks."""
    for element in _iter_elements(path, "top|topic"):
        number = re.search(r"""<num>\s*(?:Number:)?\s*([^\s<]+)|\bnumber=["']([^"']+)""", element, re.I)
        title = re.search(r"<(?:title|query)\b[^>]*>\s*(?:Topic:)?([^<]*)", element, re.I)
        if not (number and title):
            raise InputError(f"{path}: a topic has no <num> or no <title>: {_strip_tags(element)[:60]!r}.")
        topic_id = number[1] or number[2]
        # Early topics are numbered 051, and their qrels say 51.
        yield str(int(topic_id)) if topic_id.isdecimal() else topic_id, _strip_tags(title[1])


def read_documents(path: Path) -> Iterator[Document]:
    for element in _iter_elements(path, "doc"):
        number = re.search(r"<docno>([^<]*)</docno>", element, re.I)
        if not number:
            raise InputError(f"{path}: a document has no <DOCNO>: {_strip_tags(element)[:60]!r}.")
        text = _strip_tags(element[: number.start()] + element[number.end() :])
        yield {"_id": number[1].strip(), "text": text}


def sort_by_score(scores: Mapping[str, float]) -> DocumentScores:
    """Order documents as trec_eval does: by descending score, then by descending id."""
    return dict(sorted(scores.items(), key=lambda item: (item[1], item[0]), reverse=True))


def read_run(path: Path) -> dict[str, DocumentScores]:
    """Read `QUERY Q0 DOCUMENT RANK SCORE NAME` lines. As in trec_eval, the scores decide the order."""
    run: dict[str, dict[str, float]] = defaultdict(dict)
    for line_number, line in enumerate(read_lines(path), 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            query_id, _, document_id, _, score_text, *_ = line.split()
            score = float(score_text)
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise InputError(
                f"{path}, line {line_number}: expected `QUERY Q0 DOCUMENT RANK SCORE NAME`, "
                f"but found {line.strip()[:60]!r}."
            )
        scores, document_id = run[normalize_id(query_id)], normalize_id(document_id)
        scores[document_id] = max(score, scores.get(document_id, score))
    return {query_id: sort_by_score(scores) for query_id, scores in run.items()}


def write_run(path: Path, name: str, run: Mapping[str, DocumentScores]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for query_id, scores in run.items():
            for rank, (document_id, score) in enumerate(scores.items(), 1):
                file.write(
                    f"{escape_id(query_id)} Q0 {escape_id(document_id)} {rank} {score} {escape_id(name)}\n"
                )


def write_qrels(path: Path, grades: Mapping[str, Mapping[str, int]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for query_id, by_document in grades.items():
            for document_id, grade in by_document.items():
                file.write(f"{escape_id(query_id)} 0 {escape_id(document_id)} {grade}\n")


def escape_id(text: str) -> str:
    """Percent-encode whitespace, which separates the columns of runs and qrels."""
    return re.sub(r"\s", lambda space: quote(space[0]), text)


def _iter_elements(path: Path, tags: str) -> Iterator[str]:
    closing_tag = re.compile(rf"</(?:{tags})>", re.I)
    buffer: list[str] = []
    for line in read_lines(path):
        *element_ends, remainder = closing_tag.split(line)
        for element_end in element_ends:
            yield "".join([*buffer, element_end])
            buffer = []
        buffer.append(remainder)
    if re.search(rf"<(?:{tags})[\s>]", "".join(buffer), re.I):
        raise InputError(f"{path} ends inside an element. Check whether the file is truncated.")


def _strip_tags(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"</?[A-Za-z!][^<>]*>", " ", markup)).split())
