"""The fields of several indices, merged from their mappings into one table."""

from collections.abc import Iterator
from typing import NamedTuple

from expander.dsl.analyzers import detect_analyzer_language, is_prefix_analyzer
from expander.storage.json_types import Json

_TEXT_TYPES = ("text", "match_only_text")
_SEARCH_AS_YOU_TYPE_SUFFIXES = ("", "._2gram", "._3gram", "._4gram", "._index_prefix")


class MappedField(NamedTuple):
    type: str
    """`text` only if it is analyzed text in every index that has it. Otherwise what prevents expansion."""
    analyzer: str
    """The search analyzer."""
    language: str | None
    source: str
    """The path of its value in `_source`: a multi-field's parent, or an alias's target."""
    alias_of: str = ""
    is_prefix: bool = False
    """It indexes the prefixes of words: edge n-grams or `search_as_you_type`."""
    copy_targets: tuple[str, ...] = ()
    """The fields in its `copy_to`."""


def parse_mapped_fields(mappings: Json) -> dict[str, MappedField]:
    """Merge the response of `GET _mapping`, or of `GET index`, which also defines custom analyzers."""
    fields_by_index = [_parse_index_fields(index) for index in mappings.values()]
    merged: dict[str, MappedField] = {}
    for fields in fields_by_index:
        for name, field in fields.items():
            previous = merged.setdefault(name, field)
            if field.type != "text":
                merged[name] = field
            elif previous != field:
                merged[name] = previous._replace(
                    language=field.language if previous.language == field.language else None,
                    is_prefix=previous.is_prefix or field.is_prefix,
                )
    # These types accept any path below their own, and match whole values there.
    for fields in fields_by_index:
        for parent, field in fields.items():
            if field.type in ("flattened", "flat_object"):
                merged.update({name: field for name in merged if name.startswith(f"{parent}.")})
    return merged


def get_default_fields(mappings: Json) -> tuple[str, ...]:
    """Return the fields that a clause without `fields` searches. There are none if the indices disagree."""
    values = (_get_settings(index).get("query", {}).get("default_field", "*") for index in mappings.values())
    distinct = {(names,) if isinstance(names, str) else tuple(names) for names in values}
    return distinct.pop() if len(distinct) == 1 else ()


def _get_settings(index: Json) -> Json:
    settings: Json = index.get("settings", {}).get("index", {})
    return settings


def _parse_index_fields(index: Json) -> dict[str, MappedField]:
    mapping = index.get("mappings", {})
    analysis = _get_settings(index).get("analysis", {})
    fields: dict[str, MappedField] = {}
    aliases = {}
    for name, source, definition in _iter_leaf_fields(mapping.get("properties", {}), ""):
        field_type = definition["type"]
        if field_type == "alias":
            aliases[name] = definition.get("path", "")
        elif field_type == "search_as_you_type":
            field = MappedField(field_type, "keyword", None, source, is_prefix=True)
            fields |= {name + suffix: field for suffix in _SEARCH_AS_YOU_TYPE_SUFFIXES}
        elif field_type in _TEXT_TYPES:
            fields[name] = _parse_text_field(source, definition, analysis)
        else:
            fields[name] = MappedField(field_type, "keyword", None, source)
        if (targets := definition.get("copy_to")) and name in fields:
            copy_targets = (targets,) if isinstance(targets, str) else tuple(targets)
            fields[name] = fields[name]._replace(copy_targets=copy_targets)
    for name in (*mapping.get("runtime", ()), *mapping.get("derived", ())):
        fields[name] = MappedField("a runtime field", "keyword", None, name)
    return fields | {
        name: fields[target]._replace(alias_of=target) for name, target in aliases.items() if target in fields
    }


def _parse_text_field(source: str, definition: Json, analysis: Json) -> MappedField:
    custom_analyzers = analysis.get("analyzer", {})
    default = "default_search" if "default_search" in custom_analyzers else "default"
    analyzer = definition.get("search_analyzer") or definition.get("analyzer") or default
    index_analyzer = definition.get("analyzer", "default")
    if definition.get("index") in (False, "false"):
        return MappedField("text that is not indexed", analyzer, None, source)
    is_prefix = is_prefix_analyzer(index_analyzer, analysis)
    if analyzer == "keyword" or custom_analyzers.get(analyzer, {}).get("tokenizer") == "keyword":
        return MappedField("text that is not split into words", "keyword", None, source, is_prefix=is_prefix)
    language = detect_analyzer_language(analyzer, analysis)
    language = language or detect_analyzer_language(index_analyzer, analysis)
    if analyzer == "default" and analyzer not in custom_analyzers:
        analyzer = "standard"
    return MappedField("text", analyzer, language, source, is_prefix=is_prefix)


def _iter_leaf_fields(properties: Json, prefix: str) -> Iterator[tuple[str, str, Json]]:
    """Yield the name, the source path and the definition of each field and multi-field."""
    for key, definition in properties.items():
        name = prefix + key
        if definition.get("type", "object") in ("object", "nested", "passthrough"):
            yield from _iter_leaf_fields(definition.get("properties", {}), f"{name}.")
        else:
            yield name, name, definition
            for multi_field_name, _, multi_field in _iter_leaf_fields(
                definition.get("fields", {}), f"{name}."
            ):
                yield multi_field_name, name, multi_field


def iter_field_definitions(mapping: Json, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Yield the dotted name and the definition of every field and multi-field."""
    for name, definition in (mapping.get("properties", {}) | mapping.get("fields", {})).items():
        yield prefix + name, definition
        yield from iter_field_definitions(definition, f"{prefix}{name}.")
