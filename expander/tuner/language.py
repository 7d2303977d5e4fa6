"""Detecting the language of a sample, and of each of its fields."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from expander.dsl.analyzers import LANGUAGE_ANALYZERS
from expander.lexicon import Lexicon
from expander.lexicon.morphology import find_readings
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD

_MIN_COVERAGE = 0.5
"""Through loanwords and chance, an English lexicon covers up to a third of a French or Spanish text."""
_MAX_WORDS = 2000
_MIN_WORD_LENGTH = 4
"""Shorter words occur in every language by chance."""
_LANGUAGE_SUFFIX = re.compile(r"[_.-]([a-z]{2})(?:[_-][A-Za-z]{2})?(?:\.|$)")
_SUFFIX_LANGUAGES = {*LANGUAGE_ANALYZERS, "ja", "ko", "pl", "uk", "zh"} - {"id", "no", "uk"}
"""In a field's name, `id` and `no` are rarely languages, and `uk` is more often the country."""


def detect_language(lexicon: Lexicon, texts: Iterable[str], preferred: str | None = None) -> str | None:
    """Return the lexicon's language that covers most words, or None if none covers half of them.

    `preferred` wins whenever it covers half of the words.
    """
    words = (word for text in texts for word in WORD.findall(text.lower()))
    counts = Counter(w for w in words if len(w) >= _MIN_WORD_LENGTH and w.isalpha()).most_common(_MAX_WORDS)

    def count_known_words(language: str) -> int:
        vocabulary, stop_words = lexicon.get_vocabulary(language), get_stop_words(language)
        return sum(count for word, count in counts if word in stop_words or find_readings(vocabulary, word))

    required_count = _MIN_COVERAGE * sum(count for _, count in counts)
    known_counts = {language: count_known_words(language) for language in lexicon.about.languages}
    covering = [language for language, count in known_counts.items() if count >= required_count]
    return preferred if preferred in covering else max(covering, key=known_counts.__getitem__, default=None)


def assign_field_languages(
    lexicon: Lexicon,
    values: Mapping[str, Sequence[str]],
    analyzer_languages: Mapping[str, str | None],
    override: str | None,
) -> dict[str, str | None]:
    """Return the language of each field in `values`, from its analyzer, its name, `override` or its text.

    `override` replaces the declared languages only where all fields declare the same one.
    """
    declared = {field: analyzer_languages.get(field) or _parse_language_suffix(field) for field in values}
    if override and len(set(declared.values())) == 1:
        return dict.fromkeys(values, override)
    undeclared = [field for field in values if not declared[field]]
    if override or not undeclared:
        return {field: language or override for field, language in declared.items()}

    # Short values such as product names say little, so they default to the language of the other fields.
    lengths: Counter[str | None] = Counter()
    for field, language in declared.items():
        lengths[language] += sum(map(len, values[field]))
    dominant = lengths.most_common(1)[0][0]
    pooled_texts = (text for field in undeclared for text in values[field])
    default = detect_language(lexicon, pooled_texts, dominant) or dominant
    if len(undeclared) == 1:
        return declared | {undeclared[0]: default}
    return declared | {
        field: detect_language(lexicon, values[field], default) or default for field in undeclared
    }


def _parse_language_suffix(field: str) -> str | None:
    """Return `de` for `title_de`, `title.de` or `title_de_DE`."""
    match = _LANGUAGE_SUFFIX.search(field)
    return match[1] if match and match[1] in _SUFFIX_LANGUAGES else None
