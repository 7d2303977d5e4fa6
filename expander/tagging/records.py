"""Tags a file or a pipe as a stream of records that are ready to index."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from expander.errors import InputError
from expander.lexicon import Lexicon
from expander.prose.field_classifier import PILOT_SAMPLE_SIZE, classify_field, iter_texts
from expander.prose.fields import classify_fields, create_common_word_test
from expander.storage.name_lists import split_names
from expander.storage.readers import Document, read_documents, read_lines
from expander.tagging.model import Tag
from expander.tagging.tagger import Tagger

Format = Literal["text", "jsonl", "csv"]

OUTPUT_FIELD = "expander"
MAX_PASSAGE_CHARACTERS = 20_000
"""A longer line of plain text becomes several records."""
DEFAULT_CONTEXT_LIMIT = 2_000_000
_MAX_SAMPLE_CHARACTERS = 2_000_000
_DOCUMENT_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson"}
_JSON_START = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:\{|$))')
_PASSAGE_BOUNDARIES = (re.compile(r".*[.!?]\s", re.DOTALL), re.compile(r".*\s", re.DOTALL))

logger = logging.getLogger("expander")


def tag_file(
    tagger: Tagger,
    path: str | Path,
    *,
    fields: Sequence[str] | None = None,
    format: Format | None = None,
    context_limit: int = DEFAULT_CONTEXT_LIMIT,
) -> Iterator[Document]:
    """Yield a record for each line of text, or each document. The path `-` is standard input.

    A file of more than `context_limit` bytes is tagged without the encoder, and a stream after that many
    characters.
    """
    if tagger.uses_context and Path(path).is_file() and Path(path).stat().st_size > context_limit:
        context_limit = 0
    suffixes = {suffix.lower() for suffix in Path(path).suffixes[-2:]}
    if format in ("jsonl", "csv") or (not format and suffixes & _DOCUMENT_SUFFIXES):
        return tag_documents(tagger, read_documents(path), fields=fields, context_limit=context_limit)
    fragments = read_lines(path, MAX_PASSAGE_CHARACTERS)
    head = []
    for fragment in fragments:
        head.append(fragment)
        if fragment.strip() or len(head) > PILOT_SAMPLE_SIZE:
            break
    fragments = chain(head, fragments)
    if not format and (fields or _JSON_START.match("".join(head))):
        documents = read_documents(path, _join_fragments(fragments))
        return tag_documents(tagger, documents, fields=fields, context_limit=context_limit)
    tag_text = _limit_context(tagger, context_limit)
    return (
        {"text": text, "line": line, "offset": offset, OUTPUT_FIELD: summarize_tags(tag_text(text))}
        for line, offset, text in _iter_passages(fragments)
    )


def tag_documents(
    tagger: Tagger,
    documents: Iterable[Document],
    *,
    fields: Sequence[str] | None = None,
    context_limit: int = DEFAULT_CONTEXT_LIMIT,
) -> Iterator[Document]:
    """Yield a copy of each document with the tags of `fields`, or else of the fields that hold prose."""
    documents = map(_remove_tags, documents)
    sample, character_count = [], 0
    for document in documents:
        sample.append(document)
        character_count += sum(len(text) for _, text in iter_texts(document))
        if len(sample) == PILOT_SAMPLE_SIZE or character_count > _MAX_SAMPLE_CHARACTERS:
            break
    if not sample:
        return
    is_selected = _create_field_filter(tagger.lexicon, sample, split_names(fields))
    tag_text = _limit_context(tagger, context_limit)
    for document in chain(sample, documents):
        values: dict[str, list[str]] = {}
        for field, text in iter_texts(document):
            values.setdefault(field, []).append(text)
        tags: list[Tag] = []
        for field, texts in values.items():
            for item, text in enumerate(texts if is_selected(field, texts) else ()):
                for tag in tag_text(text):
                    tag.field, tag.item = field, item if len(texts) > 1 else None
                    tags.append(tag)
        yield {**document, OUTPUT_FIELD: summarize_tags(tags)}


def summarize_tags(tags: Sequence[Tag]) -> dict[str, Any]:
    """Return the tags, with lists of their distinct values to build facets on."""
    return {
        "lemmas": list({tag.lemma: None for tag in tags}),
        "classes": list({tag.word_class: None for tag in tags if tag.word_class}),
        "senses": list({sense: None for tag in tags for sense in tag.underspecified}),
        "categories": list({category: None for tag in tags for category in tag.categories}),
        "tags": tags,
    }


def _limit_context(tagger: Tagger, context_limit: int) -> Callable[[str], list[Tag]]:
    """Return `tagger.tag`, which stops using the encoder once the texts exceed `context_limit` characters."""
    remaining_characters = context_limit

    def tag_text(text: str) -> list[Tag]:
        nonlocal remaining_characters
        if 0 <= remaining_characters < len(text):
            logger.warning(
                "The input exceeds --context-limit, so senses %s come from priors alone. Raise the limit "
                "to use the much slower encoder, or pass --model none.",
                "from here on" if remaining_characters < context_limit else "in it",
            )
        remaining_characters -= len(text)
        return tagger.tag(text, use_context=remaining_characters >= 0)

    return tag_text if tagger.uses_context else tagger.tag


def _remove_tags(document: Document) -> Document:
    if OUTPUT_FIELD not in document:
        return document
    if not (isinstance(document[OUTPUT_FIELD], dict) and "tags" in document[OUTPUT_FIELD]):
        raise InputError(
            f"A document has a field {OUTPUT_FIELD!r} already, which the tags would overwrite. Rename it."
        )
    return {name: value for name, value in document.items() if name != OUTPUT_FIELD}


def _create_field_filter(
    lexicon: Lexicon, sample: Sequence[Document], patterns: Sequence[str]
) -> Callable[[str, list[str]], bool]:
    is_common = create_common_word_test(lexicon)
    is_prose_by_field = {
        classification.field: classification.prose
        for classification in classify_fields(sample, patterns, is_common)
    }
    if not any(is_prose_by_field.values()):
        # No field holds prose, so tag the labels: empty output would be useless.
        is_prose_by_field = dict.fromkeys(is_prose_by_field, True)
    logger.info(
        "Tagging the fields: %s",
        ", ".join(field for field, prose in is_prose_by_field.items() if prose) or "none",
    )

    def is_selected(field: str, texts: list[str]) -> bool:
        if field in is_prose_by_field:
            return is_prose_by_field[field]
        if patterns:
            return any(fnmatchcase(field, pattern) for pattern in patterns)
        return classify_field(field, texts, is_common).prose

    return is_selected


def _join_fragments(fragments: Iterable[str]) -> Iterator[str]:
    line = []
    for fragment in fragments:
        line.append(fragment)
        if fragment.endswith(("\n", "\r")):
            yield "".join(line)
            line.clear()
    if line:
        yield "".join(line)


def _iter_passages(fragments: Iterable[str]) -> Iterator[tuple[int, int, str]]:
    """Yield (line number, offset in the line, text) for each non-blank line, or each part of a long one."""
    line, offset, remainder, last_character = 1, 0, "", ""
    for fragment in fragments:
        is_split_crlf = last_character == "\r" and fragment == "\n"
        last_character = fragment[-1]
        if is_split_crlf:
            continue
        text = remainder + fragment
        if last_character in "\r\n" or len(fragment) < MAX_PASSAGE_CHARACTERS:
            passage, remainder = text.rstrip("\r\n"), ""
        else:
            boundary = next(
                filter(None, (pattern.match(text, len(remainder)) for pattern in _PASSAGE_BOUNDARIES)), None
            )
            end = boundary.end() if boundary else len(text)
            passage, remainder = text[:end], text[end:]
        if passage.strip():
            yield line, offset, passage
        line, offset = (line + 1, 0) if last_character in "\r\n" else (line, offset + len(passage))
    if remainder.strip():
        yield line, offset, remainder
