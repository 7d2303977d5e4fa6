"""An index's text fields: the `_source` paths of their values, and their analyzers."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from expander.dsl.analyzers import LANGUAGE_ANALYZERS
from expander.dsl.mappings import iter_field_definitions, parse_mapped_fields
from expander.engine import Engine, EngineError, build_index_path
from expander.errors import InputError
from expander.prose.field_classifier import (
    CommonWordTest,
    FieldClassification,
    classify_field,
    is_brand_field,
    is_searchable_attribute,
)
from expander.prose.fields import select_named_fields
from expander.storage.json_types import Json
from expander.storage.name_lists import split_names
from expander.tuner.corpus import Analyzer

_PROBE_TEXTS = (
    "Several running horses",
    "the generously skies",
    "Häuser",
    "nationales",
    "canciones",
    "children's",
)
"""Texts that tell different analyzers apart. The first has three words."""
_MAX_PROBE_TERMS = 8
_WORD_ANALYZERS = {"standard", "simple", "whitespace", "stop", "classic", *LANGUAGE_ANALYZERS.values()}
_FRAGMENT_TYPES = ("ngram", "shingle", "path_hierarchy")
_WHOLE_VALUES = "its analyzer keeps values whole"
_FRAGMENTS = "its analyzer makes fragments, not words"

_logger = logging.getLogger("expander")


class _FieldAnalyzer(NamedTuple):
    """A field's index-time analyzer in one concrete index."""

    index_name: str
    name: str
    settings: Json | None
    """The index's `analysis` settings, or None if the credentials may not read them."""


class IndexFields:
    """The text fields of an index, alias or pattern."""

    def __init__(self, engine: Engine, index: str) -> None:
        self._engine = engine
        metadata = _fetch_index_metadata(engine, index)
        self.indices = tuple(sorted(metadata))
        mapped_fields = parse_mapped_fields(metadata)
        self.text_fields = {
            name: field
            for name, field in mapped_fields.items()
            if field.type == "text" and not field.alias_of
        }
        self.brand_paths = {field.source for field in mapped_fields.values() if is_brand_field(field.source)}
        self._source_paths = {name: {field.source} for name, field in self.text_fields.items()}
        self._analyzers: dict[str, dict[str, _FieldAnalyzer]] = defaultdict(dict)
        for name in self.indices:
            self._add_index(name, metadata[name])
        self._probe_results: dict[tuple[str, str], list[list[str]]] = {}
        self._may_analyze = True

    def _add_index(self, index: str, metadata: Json) -> None:
        mapping = metadata.get("mappings", {})
        if mapping.get("_source", {}).get("enabled") is False:
            raise InputError(f"The index {index!r} keeps no _source to sample. Use --docs FILE.")
        settings = (
            metadata["settings"].get("index", {}).get("analysis", {}) if "settings" in metadata else None
        )
        copied_paths = defaultdict(set)
        for name, definition in iter_field_definitions(mapping):
            analyzer_name = definition.get("analyzer", "default")
            self._analyzers[name][analyzer_name] = _FieldAnalyzer(index, analyzer_name, settings)
            targets = definition.get("copy_to", ())
            for target in [targets] if isinstance(targets, str) else targets:
                copied_paths[target].add(name)
        for name, field in self.text_fields.items():
            self._source_paths[name] |= copied_paths[field.source]

    def get_source_paths(self, field: str) -> set[str]:
        """Return the paths of a field's values: a multi-field's parent, and the origins of `copy_to`."""
        return self._source_paths[field]

    def classify_fields(
        self, values: Mapping[str, list[str]], patterns: Sequence[str] | None, is_common: CommonWordTest
    ) -> list[FieldClassification]:
        """Classify each text field by the sampled `values` of each path, unless `patterns` name the prose."""
        if split_names(patterns):
            return select_named_fields(self.text_fields, patterns)
        by_path = {path: classify_field(path, texts, is_common) for path, texts in values.items()}
        return [self._classify_field(field, by_path, values) for field in self.text_fields]

    def get_analyzers(self, fields: Iterable[str]) -> list[Analyzer]:
        """Return the fields' distinct word analyzers. It is empty if the cluster refuses `_analyze`."""
        analyzers: dict[str, Analyzer] = {
            repr(terms): partial(self._engine.analyze, analyzer.index_name, field)
            for field in fields
            for analyzer in self._analyzers[field].values()
            if (terms := self._probe_analyzer(analyzer.index_name, field))
            and not _check_probe_terms(terms[0])
        }
        return list(analyzers.values())

    def _classify_field(
        self, field: str, by_path: Mapping[str, FieldClassification], values: Mapping[str, list[str]]
    ) -> FieldClassification:
        origins = [by_path[path] for path in sorted(self._source_paths[field]) if path in by_path]
        if not origins:
            return FieldClassification(field, False, "no text in the sample's _source")
        prose = next((origin for origin in origins if origin.prose), None)
        for origin in origins:
            if not origin.prose and not (
                prose and is_searchable_attribute(origin.field, values[origin.field])
            ):
                reason = f"holds a copy of {origin.field}" if len(origins) > 1 else origin.reason
                return FieldClassification(field, False, reason)
        for analyzer in self._analyzers[field].values():
            terms = self._probe_analyzer(analyzer.index_name, field)
            if problem := _check_probe_terms(terms[0]) if terms else _check_analyzer_definition(analyzer):
                return FieldClassification(field, False, problem)
        return (prose or origins[0])._replace(field=field)

    def _probe_analyzer(self, index: str, field: str) -> list[list[str]] | None:
        """Return the terms of `_PROBE_TEXTS`, or None if the cluster refuses `_analyze`."""
        if self._may_analyze and (index, field) not in self._probe_results:
            try:
                self._probe_results[index, field] = self._engine.analyze(index, field, _PROBE_TEXTS)
            except EngineError as error:
                if error.status not in (403, 410):
                    raise
                _logger.warning("The cluster refuses _analyze, so words are counted by their Snowball stems.")
                self._may_analyze = False
        return self._probe_results.get((index, field))


def _fetch_index_metadata(engine: Engine, index: str) -> Json:
    """Return mappings and settings by concrete index, or mappings alone if only those may be read."""
    try:
        metadata: Json = engine.request("GET", build_index_path(index))
    except EngineError as error:
        if error.status != 403:
            raise
        metadata = engine.get_mappings(index)
    if not metadata:
        raise InputError(f"No index matches {index!r}.")
    return metadata


def _check_probe_terms(terms: list[str]) -> str | None:
    """Return why the terms of the first probe text are not words, if so."""
    if len(terms) < 2:
        return _WHOLE_VALUES
    return _FRAGMENTS if len(terms) > _MAX_PROBE_TERMS or any(" " in term for term in terms) else None


def _check_analyzer_definition(analyzer: _FieldAnalyzer) -> str | None:
    """Return why an analyzer's terms may not be words, judging by the index settings alone."""
    if analyzer.settings is None:
        if analyzer.name == "default" or analyzer.name in _WORD_ANALYZERS:
            return None
        return f"the credentials may neither run nor read its analyzer {analyzer.name}"
    definition = analyzer.settings.get("analyzer", {}).get(analyzer.name, {"type": analyzer.name})
    filters = definition.get("filter", [])
    components = [("tokenizer", definition.get("tokenizer", "")), ("", definition.get("type", ""))]
    components += [("filter", name) for name in ([filters] if isinstance(filters, str) else filters)]
    types = [
        analyzer.settings.get(kind, {}).get(name, {}).get("type", name).lower() for kind, name in components
    ]
    if "keyword" in types or "fingerprint" in types:
        return _WHOLE_VALUES
    return _FRAGMENTS if any(name.endswith(_FRAGMENT_TYPES) for name in types) else None
