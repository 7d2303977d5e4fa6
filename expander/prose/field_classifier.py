"""Classifying a field as prose or as a label, by its name and a sample of its values.

`match` is also used to filter by tenant or status, and expanding such a field would expose other users'
documents. Prose that is misclassified only stays unexpanded. So an uncertain field is a label.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from expander.text.stop_words import get_stop_words
from expander.text.words import WORD

type CommonWordTest = Callable[[str], bool]
"""Tells whether a lower-case word is a common word, as opposed to a proper name or a code."""

PILOT_SAMPLE_SIZE = 500
"""The number of documents on which fields are classified."""
_MAX_VALUE_LENGTH = 2000
_MIN_SENTENCE_WORDS = 8
"""A field whose values have this mean length is prose, unless it is named like a label."""


def _parse_names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LABEL_NAMES = _parse_names("""
    access account acl allowed assignee audience author brand business category channel city class
    classification clearance client code color colour company country creator currency customer date
    department dept division domain email entitlement env environment estado file filename firm flag
    folder format genre group guid hash host id isbn kategorie key keyword kind kunde label lang language
    level locale location mandant manufacturer member merchant namespace org organisation organization
    owner partner path permission phone plan principal priority project publisher reader realm recipient
    region role school scope seller sender severity shop site sku slug source space stage state status
    statut store supplier tag team tenant tier type uri url user username uuid vendor version viewer
    visibility visible workspace zustand
""")
_TEXT_NAMES = _parse_names("""
    abstract answer beschreibung bio body caption comment contenido content contenu desc descripcion
    descripción description detail excerpt inhalt message note overview paragraph passage plot question
    review sentence snippet summary synopsis text texte texto transcript
""")
_TITLE_NAMES = _parse_names("""
    heading headline item name nom nombre product subject subtitle titel title titre titulo título
""")
_TITLE_QUALIFIERS = _parse_names("""
    article book display doc document full listing long main page post short
""")
"""With other qualifiers, as in `school_name` or `job_title`, the values are likely to be labels."""
_BRAND_NAMES = _parse_names("""
    brand designer fabricant fabricante hersteller make maker manufacturer marca marke marque merk vendor
""")
_ATTRIBUTE_NAMES = (_BRAND_NAMES - {"vendor"}) | _parse_names("""
    author barcode category color colour ean genre gtin isbn kategorie keyword material model mpn publisher
    size sku tag upc
""")
"""These describe an item to a searcher, and are not used for access control."""
_IDENTIFIER_NAMES = _parse_names("code id key slug")
_KNOWN_NAMES = _LABEL_NAMES | _TEXT_NAMES | _TITLE_NAMES | _ATTRIBUTE_NAMES


class FieldClassification(NamedTuple):
    field: str
    prose: bool
    reason: str


def iter_texts(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted path and the value of every string in a document."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Mapping):
        for name, child in value.items():
            yield from iter_texts(child, f"{path}.{name}" if path else str(name))
    elif isinstance(value, list | tuple):
        for child in value:
            yield from iter_texts(child, path)


def group_values_by_field(documents: Iterable[Mapping[str, Any]]) -> dict[str, list[str]]:
    """Return the non-blank strings of each path, truncated."""
    values: dict[str, list[str]] = {}
    for document in documents:
        for path, text in iter_texts(document):
            if text and not text.isspace():
                values.setdefault(path, []).append(text[:_MAX_VALUE_LENGTH])
    return values


def classify_field(field: str, values: Sequence[str], is_common: CommonWordTest) -> FieldClassification:
    """Classify a field by its name and a sample of its values."""
    return FieldClassification(field, *_classify_values(_split_field_name(field), values, is_common))


@lru_cache(maxsize=1024)
def is_brand_field(field: str) -> bool:
    """Tell whether a field holds brand names, as `brand` and `manufacturer.name` do but not `brand_id`."""
    parts = [part for part in _split_field_name(field) if part not in ("name", "label", "title", "value")]
    return bool(parts) and parts[-1] in _BRAND_NAMES


def is_searchable_attribute(field: str, values: Sequence[str]) -> bool:
    """Tell whether a label describes or identifies an item, as a color or a SKU does, and no group of users.

    A `copy_to` target that combines prose with such labels is still prose.
    """
    parts = set(_split_field_name(field))
    if parts & _LABEL_NAMES - _ATTRIBUTE_NAMES - _IDENTIFIER_NAMES:
        return False
    return bool(parts & _ATTRIBUTE_NAMES) or len(set(values)) >= 0.9 * len(values)


def _classify_values(name: list[str], values: Sequence[str], is_common: CommonWordTest) -> tuple[bool, str]:
    """Return whether the field is prose, and the reason."""
    if not values:
        return False, "no text in the sample"
    label = next((part for part in reversed(name) if part in _LABEL_NAMES), None)
    # The last known part decides: `customer_review` is text, but `review_status` is a label.
    has_text_name = next((p in _TEXT_NAMES for p in reversed(name) if p in _TEXT_NAMES or p == label), False)
    if label and not has_text_name:
        return False, f"named like a label ({label})"

    distinct_values = set(values)
    chunk_count = sum(len(value.split()) for value in distinct_values)
    words = [word.lower() for value in distinct_values for word in WORD.findall(value) if word.isalpha()]
    if len(words) < 0.3 * chunk_count:
        return False, "ids, numbers or codes"
    mean_length = chunk_count / len(distinct_values)
    length_reason = f"{mean_length:.0f} word{'s' * (round(mean_length) != 1)} on average"
    cardinality_reason = f"only {len(distinct_values)} different value{'s' * (len(distinct_values) != 1)}"
    if not label and (has_text_name or _is_title_name(name)):
        # A catalog repeats a title for each size and color, but it still has many distinct titles.
        if len(distinct_values) <= min(12, 0.1 * len(values)) and mean_length < 4 and not has_text_name:
            return False, cardinality_reason
        if name[-1:] == ["name"] and _measure_share(words, is_common) < 0.5:
            return False, "proper names"
        return True, length_reason

    if len(distinct_values) <= 0.5 * len(values):
        return False, cardinality_reason
    if mean_length >= _MIN_SENTENCE_WORDS:
        # Space-separated groups or flags form long values from a small vocabulary.
        stop_word_share = _measure_share(words, get_stop_words("en").__contains__)
        if len(set(words)) < min(150, (0.25 if stop_word_share > 0.1 else 0.7) * len(words)):
            return False, f"lists of only {len(set(words))} different words"
        return True, length_reason
    is_varied = len(distinct_values) >= max(20, 0.9 * len(values))
    if mean_length >= 4 and is_varied and "name" not in name and _measure_share(words, is_common) >= 0.75:
        return True, length_reason
    return False, f"short values ({length_reason}) under a name that is not a title's"


def _split_field_name(field: str) -> list[str]:
    """Split a snake-case, camel-case or dotted name into lower-case words, singularizing known plurals."""
    parts = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field).lower())
    return [_singularize_name(part) if part.endswith("s") else part for part in parts]


def _singularize_name(name: str) -> str:
    forms = (name, name[:-1], name[:-2], f"{name[:-3]}y")
    return next((form for form in forms if form in _KNOWN_NAMES), name)


def _is_title_name(name: list[str]) -> bool:
    # A part of two letters is a language code, as in `title_de`.
    parts = {part for part in name if len(part) > 2}
    return bool(parts & _TITLE_NAMES) and parts <= _TITLE_NAMES | _TITLE_QUALIFIERS


def _measure_share(words: Sequence[str], predicate: Callable[[str], bool]) -> float:
    return sum(count for word, count in Counter(words).items() if predicate(word)) / len(words)
