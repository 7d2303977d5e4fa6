"""The input of tuning: a sample of an index or of a document stream, split by language."""

import heapq
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from expander.engine import Engine
from expander.errors import InputError
from expander.lexicon import Lexicon
from expander.prose.field_classifier import (
    PILOT_SAMPLE_SIZE,
    FieldClassification,
    group_values_by_field,
    is_brand_field,
    iter_texts,
)
from expander.prose.fields import classify_fields, create_common_word_test, get_prose_fields
from expander.tuner.corpus import Analyzer
from expander.tuner.index_fields import IndexFields
from expander.tuner.language import assign_field_languages
from expander.tuner.names import BrandCounts
from expander.tuner.sampling import IndexSampler, is_filtered_alias

MAX_SAMPLE_CHARACTERS = 120_000_000
"""This bounds the memory. An index of long documents gets a sample of fewer."""
MAX_DOCUMENT_CHARACTERS = 50_000
_MAX_PAGE_CHARACTERS = 5_000_000
_MAX_PAGE_SIZE = 2000
_STRING_OVERHEAD = 25
"""The memory cost of a Python string object, in characters of the budget."""


class SampleOptions(NamedTuple):
    fields: Sequence[str] | None
    size: int
    language: str | None
    seed: int


@dataclass
class FieldGroup:
    """The prose fields of one language, and their sampled text."""

    language: str | None
    fields: tuple[str, ...]
    path_ranks: dict[str, int]
    """The order in which source paths are joined: shortest first, so that a title starts the text."""
    analyzers: Sequence[Analyzer]
    texts: list[str] = field(default_factory=list)
    brands: BrandCounts = field(default_factory=BrandCounts)

    def join_texts(self, values: Iterable[tuple[str, str]]) -> str:
        """Return a document's text, given its (path, string) pairs."""
        ranks = self.path_ranks
        ordered = sorted([value for value in values if value[0] in ranks], key=lambda value: ranks[value[0]])
        return "\n".join([text for _, text in ordered])[:MAX_DOCUMENT_CHARACTERS]

    def pop_texts(self) -> Iterator[str]:
        """Yield and free the texts."""
        while self.texts:
            yield self.texts.pop()


class DocumentSource(NamedTuple):
    indices: tuple[str, ...]
    document_count: int
    classifications: list[FieldClassification]
    groups: list[FieldGroup]
    documents: Iterable[Mapping[str, Any]]
    """The sample. It can be iterated once."""
    expected_size: int
    field_analyzers: dict[str, str]
    is_filtered: bool


def open_index_source(
    engine: Engine, index: str, filter: dict[str, Any] | None, lexicon: Lexicon, options: SampleOptions
) -> DocumentSource:
    """Classify the fields on a pilot sample, and prepare to read the full one."""
    index_fields = IndexFields(engine, index)
    sampler = IndexSampler(engine, index, filter, options.seed)
    paths = {path for name in index_fields.text_fields for path in index_fields.get_source_paths(name)}
    pilot = list(sampler.iter_documents(PILOT_SAMPLE_SIZE, sorted(paths), page_size=100))
    values = group_values_by_field(pilot)
    classifications = index_fields.classify_fields(values, options.fields, create_common_word_test(lexicon))
    prose_fields = {name: index_fields.text_fields[name] for name in get_prose_fields(classifications)}
    groups = _group_fields(
        {name: index_fields.get_source_paths(name) for name in prose_fields},
        values,
        lambda texts: assign_field_languages(
            lexicon, texts, {name: mapped.language for name, mapped in prose_fields.items()}, options.language
        ),
        index_fields.get_analyzers,
    )

    paths = {path for group in groups for path in group.path_ranks}
    pilot_values = [list(iter_texts(document)) for document in pilot] or [[]]
    kept_length = fmean(sum(len(group.join_texts(pairs)) for group in groups) for pairs in pilot_values)
    fetched_length = fmean(sum(len(text) for path, text in pairs if path in paths) for pairs in pilot_values)
    size = min(options.size, sampler.document_count, int(MAX_SAMPLE_CHARACTERS / (kept_length + 1)))
    page_size = min(_MAX_PAGE_SIZE, int(_MAX_PAGE_CHARACTERS / (fetched_length + 1)) + 1)
    return DocumentSource(
        index_fields.indices,
        sampler.document_count,
        classifications,
        groups,
        sampler.iter_documents(size, sorted(paths | index_fields.brand_paths), page_size=page_size),
        size,
        {name: mapped.analyzer for name, mapped in prose_fields.items()},
        bool(filter) or (index not in index_fields.indices and is_filtered_alias(engine, index)),
    )


def open_stream_source(
    name: str, documents: Iterable[Mapping[str, Any]], lexicon: Lexicon, options: SampleOptions
) -> DocumentSource:
    """Read all of `documents`, keep a sample, and classify its fields."""
    document_count, sample = _sample_stream(documents, options.size, random.Random(options.seed))
    if not document_count:
        raise InputError(f"There are no documents to tune {name!r} on.")
    pilot = sample[:PILOT_SAMPLE_SIZE]
    classifications = classify_fields(pilot, options.fields, create_common_word_test(lexicon))
    groups = _group_fields(
        {path: {path} for path in get_prose_fields(classifications)},
        group_values_by_field(pilot),
        lambda texts: assign_field_languages(lexicon, texts, {}, options.language),
        lambda fields: (),
    )
    popped = (sample.pop() for _ in range(len(sample)))
    return DocumentSource((name,), document_count, classifications, groups, popped, len(sample), {}, False)


def collect_texts(groups: Sequence[FieldGroup], documents: Iterable[Mapping[str, Any]]) -> int:
    """Append each document's text to the groups in whose fields it has any. Return the document count."""
    document_count = 0
    for document in documents:
        document_count += 1
        values = list(iter_texts(document))
        brands = " ".join([text for path, text in values if is_brand_field(path)])
        for group in groups:
            if text := group.join_texts(values):
                group.texts.append(text)
                group.brands.add_document(brands, text)
    return document_count


def _group_fields(
    source_paths: Mapping[str, set[str]],
    values: Mapping[str, list[str]],
    assign_languages: Callable[[dict[str, list[str]]], dict[str, str | None]],
    get_analyzers: Callable[[Sequence[str]], Sequence[Analyzer]],
) -> list[FieldGroup]:
    """Group the prose fields by language, given each field's source paths and each path's pilot `values`."""
    field_texts = {
        name: [text for path in sorted(paths) for text in values.get(path, ())]
        for name, paths in source_paths.items()
    }
    fields_by_language = defaultdict(list)
    for name, language in assign_languages(field_texts).items():
        fields_by_language[language].append(name)
    groups = []
    for language, fields in fields_by_language.items():
        paths = {path for name in fields for path in source_paths[name]}
        ordered = sorted(paths, key=lambda path: (fmean(map(len, values.get(path, [""]))), path))
        ranks = {path: rank for rank, path in enumerate(ordered)}
        groups.append(FieldGroup(language, tuple(fields), ranks, get_analyzers(fields)))
    return groups


def _sample_stream(
    documents: Iterable[Mapping[str, Any]], size: int, rng: random.Random
) -> tuple[int, list[dict[str, list[str]]]]:
    """Return the document count, and a reservoir sample of the documents' strings in random order."""
    heap: list[tuple[float, int, int, dict[str, list[str]]]] = []
    document_count = total_cost = 0
    min_priority = 0.0
    for document_count, document in enumerate(documents, 1):
        if (priority := rng.random()) < min_priority:
            continue
        if not isinstance(document, Mapping):
            raise InputError(
                f"Document {document_count} is a {type(document).__name__}. Give each as a dict of fields."
            )
        strings: dict[str, list[str]] = {}
        cost = 0
        for path, text in iter_texts(document):
            strings.setdefault(path, []).append(text[:MAX_DOCUMENT_CHARACTERS])
            cost += min(len(text), MAX_DOCUMENT_CHARACTERS) + _STRING_OVERHEAD
        heapq.heappush(heap, (priority, document_count, cost, strings))
        total_cost += cost
        while len(heap) > size or (total_cost > MAX_SAMPLE_CHARACTERS and len(heap) > 1):
            min_priority, _, cost, _ = heapq.heappop(heap)
            total_cost -= cost
    return document_count, [strings for *_, strings in sorted(heap)]
