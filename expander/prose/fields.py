"""Selecting the fields to read: those that the user names, or else those classified as prose."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from expander.errors import InputError
from expander.lexicon import Lexicon
from expander.lexicon.morphology import find_readings
from expander.prose.field_classifier import (
    CommonWordTest,
    FieldClassification,
    classify_field,
    group_values_by_field,
)
from expander.storage.name_lists import split_names
from expander.storage.readers import find_column_name
from expander.text.stop_words import get_stop_words


def create_common_word_test(lexicon: Lexicon) -> CommonWordTest:
    """Return a predicate for words that any of the lexicon's languages has as other than a proper name."""

    @lru_cache(maxsize=10_000)
    def is_common(word: str) -> bool:
        return any(
            word in get_stop_words(language)
            or any(
                not entry.senses[0].is_name
                for _, entry in find_readings(lexicon.get_vocabulary(language), word)
            )
            for language in lexicon.about.languages
        )

    return is_common


def classify_fields(
    documents: Iterable[Mapping[str, Any]], patterns: Sequence[str] | None, is_common: CommonWordTest
) -> list[FieldClassification]:
    values = group_values_by_field(documents)
    if split_names(patterns):
        return select_named_fields(values, patterns)
    return [classify_field(field, texts, is_common) for field, texts in values.items()]


def select_named_fields(fields: Collection[str], patterns: Sequence[str] | None) -> list[FieldClassification]:
    """Classify as prose exactly the fields that match `patterns`."""
    selected: set[str | None] = set()
    for pattern in split_names(patterns):
        matches = [field for field in fields if fnmatchcase(field, pattern)]
        if not matches and not find_column_name(fields, pattern):
            available = ", ".join(sorted(fields)[:50]) or "none"
            raise InputError(f"No text field matches {pattern!r}. The text fields are: {available}.")
        selected.update(matches or [find_column_name(fields, pattern)])
    return [
        FieldClassification(field, field in selected, "named" if field in selected else "not named")
        for field in fields
    ]


def get_prose_fields(classifications: Sequence[FieldClassification]) -> tuple[str, ...]:
    """Return the prose fields. Raise InputError if there are none."""
    if selected := tuple(item.field for item in classifications if item.prose):
        return selected
    if not classifications:
        raise InputError(
            "The documents have no text fields. In an index, map prose as `text`, not `keyword`."
        )
    reasons = "; ".join(f"{item.field}: {item.reason}" for item in classifications[:20])
    raise InputError(f"No field seems to hold prose ({reasons}). Name those that do with --fields.")
