"""Resolving the fields of a clause to those that may be expanded, grouped by language."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from expander.dsl.analyzers import detect_analyzer_language, is_prefix_name
from expander.dsl.mappings import MappedField, get_default_fields, parse_mapped_fields
from expander.storage.json_types import Json

# Without mappings, the clause budget assumes that a pattern matches this many fields.
_FIELDS_PER_PATTERN = 32
_KEYWORD_SUFFIXES = (".keyword", ".raw")

type Boosts = dict[str, float]
"""The boost of each field, by name."""


class LanguageGroup:
    """The fields of one clause that are in one language, and so share an expansion."""

    def __init__(
        self,
        language: str | None,
        boosts: Boosts,
        analyzer_groups: Sequence[Boosts] = (),
        stemmed_names: frozenset[str] = frozenset(),
    ) -> None:
        self.language = language
        self.boosts = boosts
        self.names = tuple(boosts)
        self.specs = _format_specs(boosts)
        """The fields as a query lists them: `title^2`."""
        self.field_count = sum(_FIELDS_PER_PATTERN if "*" in name else 1 for name in boosts)
        self.max_boost = max(boosts.values()) or 1.0
        self.stemmed_names = stemmed_names.intersection(boosts)
        """The fields that have the language's analyzer."""
        self.is_stemmed = len(self.stemmed_names) == len(boosts)
        self.analyzer_groups = tuple(
            (_format_specs(group), tuple(name for name in group if name in boosts))
            for group in analyzer_groups
        )
        """For each analyzer, the specs of all the clause's fields that use it, and the names among them that
        belong to this group. `cross_fields` counts words within each."""
        tiers: dict[float, Boosts] = {}
        for name, boost in boosts.items():
            tiers.setdefault(boost / self.max_boost, {})[name] = 1.0
        self.boost_tiers: tuple[tuple[float, LanguageGroup], ...] = (
            ((1.0, self),)
            if set(boosts.values()) == {1.0}
            else tuple((share, LanguageGroup(language, names)) for share, names in tiers.items())
        )
        """The fields without their boosts, grouped by their boost's share of `max_boost`."""

    def exclude_stemmed(self) -> LanguageGroup | None:
        """Return the fields that have no language analyzer, or None if all have one."""
        boosts = {name: boost for name, boost in self.boosts.items() if name not in self.stemmed_names}
        return LanguageGroup(self.language, boosts) if boosts else None


class FieldSelection(NamedTuple):
    """The resolved field list of a clause."""

    groups: tuple[LanguageGroup, ...]
    field_count: int
    """The number of fields that the clause searches, expandable or not."""
    is_complete: bool
    """One group contains every field that is searched."""
    has_prefix_field: bool
    notes: tuple[str, ...]


class Fields:
    """The fields that may be expanded: those that `patterns` name and that `mappings` show to be text.

    `mappings` is the response of `GET _mapping` or of `GET index`. Without it, fields are assumed to be text.
    `patterns` is None only for an explicit call, and then allows any field. `languages` gives the language of
    fields whose analyzer has none.
    """

    def __init__(
        self,
        patterns: Sequence[str] | None = None,
        mappings: Json | None = None,
        languages: Mapping[str, str] | None = None,
    ) -> None:
        self.patterns = None if patterns is None else tuple(patterns)
        self.mapped = None if mappings is None else parse_mapped_fields(mappings)
        self._languages = languages or {}
        self._default_specs = ("*",) if mappings is None else get_default_fields(mappings)
        self.resolve_specs = lru_cache(maxsize=256)(self._resolve_specs)
        self._find_mapped_names = lru_cache(maxsize=256)(self._match_mapped_names)

    def list_expandable_fields(self) -> dict[str, str | None]:
        """Return each field that a search of all fields would expand, with its language."""
        return {name: group.language for group in self.resolve_specs(("*",)).groups for name in group.names}

    def get_source_path(self, name: str) -> str:
        """Return the path of a field's value in `_source`."""
        return self.mapped[name].source if self.mapped and name in self.mapped else name

    def list_source_paths(self, name: str) -> tuple[str, ...]:
        """Return the path of a field's value in `_source`, and those of the fields that are copied to it."""
        path = self.get_source_path(name)
        origins = (field.source for field in (self.mapped or {}).values() if path in field.copy_targets)
        return tuple(dict.fromkeys([path, *origins]))

    def _resolve_specs(self, specs: tuple[str, ...], analyzer: str | None = None) -> FieldSelection:
        """Resolve a clause's field `specs`, or the default ones if empty. `analyzer` is the clause's own."""
        expandable: Boosts = {}
        analyzer_languages: dict[str, str] = {}
        analyzer_groups: dict[str, Boosts] = {}
        notes = []
        field_count, is_complete, has_prefix_field = 0, True, False
        clause_language = analyzer and detect_analyzer_language(analyzer)
        for name, boost in self._resolve_boosts(specs or self._default_specs).items():
            field = self.mapped[name] if self.mapped else _create_unmapped_field(name)
            field_count += _FIELDS_PER_PATTERN if "*" in name else 1
            has_prefix_field = has_prefix_field or field.is_prefix
            analyzer_groups.setdefault(analyzer or field.analyzer, {})[name] = boost
            allowed_names = self._list_allowed_names(name, field) if analyzer != "keyword" else []
            if allowed_names and field.type != "text":
                if self.patterns and name in self.patterns:
                    notes.append(f"The field {name} is left alone: it is {field.type}.")
                allowed_names = []
            is_complete = is_complete and allowed_names == [name]
            expandable |= dict.fromkeys(allowed_names, boost)
            if language := clause_language or field.language:
                analyzer_languages |= dict.fromkeys(allowed_names, language)
        groups = tuple(
            LanguageGroup(
                language,
                boosts,
                [group for group in analyzer_groups.values() if group.keys() & boosts.keys()] or [boosts],
                frozenset(analyzer_languages),
            )
            for language, boosts in self._group_by_language(expandable, analyzer_languages).items()
        )
        is_complete = is_complete and len(groups) == 1
        return FieldSelection(groups, max(field_count, 1), is_complete, has_prefix_field, tuple(notes))

    def _group_by_language(
        self, boosts: Boosts, analyzer_languages: dict[str, str]
    ) -> dict[str | None, Boosts]:
        """Group fields by the language of their analyzer, else of the profile, else of their multi-fields.

        The remaining fields join the English group if there is one.
        """
        known_languages = {
            name: language
            for name in boosts
            if (language := analyzer_languages.get(name) or self._languages.get(name))
        }
        languages_by_source: dict[str, set[str]] = {}
        for name, language in known_languages.items():
            languages_by_source.setdefault(self.get_source_path(name), set()).add(language)
        default = "en" if "en" in known_languages.values() else None
        groups: dict[str | None, Boosts] = {}
        for name, boost in boosts.items():
            candidates = languages_by_source.get(self.get_source_path(name), ())
            inferred = next(iter(candidates)) if len(candidates) == 1 else default
            groups.setdefault(known_languages.get(name, inferred), {})[name] = boost
        return groups

    def _resolve_boosts(self, specs: tuple[str, ...]) -> Boosts:
        """Return the boost of each field searched, or nothing if the engine would reject `specs`."""
        try:
            listed = {name: float(boost or 1) for name, _, boost in (spec.partition("^") for spec in specs)}
        except ValueError:
            return {}
        if not all(0 <= boost < math.inf for boost in listed.values()):
            return {}
        if self.mapped is None:
            return listed
        boosts: Boosts = {}
        for pattern, boost in listed.items():
            for name in (
                self._find_mapped_names(pattern) if "*" in pattern else self.mapped.keys() & {pattern}
            ):
                boosts[name] = boosts.get(name, 1.0) * boost
        return boosts

    def _match_mapped_names(self, pattern: str) -> list[str]:
        prefix, *_, suffix = pattern.split("*")
        names = (name for name in self.mapped or () if name.startswith(prefix) and name.endswith(suffix))
        return [name for name in names if _matches_pattern(pattern, name)]

    def _list_allowed_names(self, name: str, field: MappedField) -> list[str]:
        """Return `name` if `patterns` allow it. For an unresolved pattern, return those within it."""
        if self.patterns and name in self.patterns:
            return [name]
        if self.mapped is None and (name.startswith("_") or name.endswith(_KEYWORD_SUFFIXES)):
            return []
        if self.patterns is None or any(
            _matches_pattern(pattern, name) or pattern == field.alias_of for pattern in self.patterns
        ):
            return [name]
        return (
            [pattern for pattern in self.patterns if _matches_pattern(name, pattern)] if "*" in name else []
        )


def _create_unmapped_field(name: str) -> MappedField:
    is_prefix = "." in name and is_prefix_name(name.rpartition(".")[2])
    return MappedField("text", "", None, name, is_prefix=is_prefix)


def _matches_pattern(pattern: str, name: str) -> bool:
    """Match as the engine does, where only `*` is special. No regex is compiled from a request's pattern."""
    if "*" not in pattern:
        return pattern == name
    prefix, *infixes, suffix = pattern.split("*")
    offset, end = len(prefix), len(name) - len(suffix)
    for infix in infixes:
        if (offset := name.find(infix, offset, end)) < 0:
            return False
        offset += len(infix)
    return offset <= end and name.startswith(prefix) and name.endswith(suffix)


def _format_specs(boosts: Boosts) -> tuple[str, ...]:
    return tuple(name if boost == 1 else f"{name}^{boost:g}" for name, boost in boosts.items())
