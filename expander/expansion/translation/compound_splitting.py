"""Splitting a word that the lexicon lacks into parts that it has."""

import re
from math import prod
from typing import NamedTuple

from expander.lexicon import Vocabulary
from expander.lexicon.morphology import find_readings
from expander.text.compounds import MIN_PART_LENGTH
from expander.text.stop_words import get_stop_words

_LINKING_ELEMENTS = {
    "de": ("s", "es", "n", "en", "er", "e"),
    "nl": ("s", "en", "e"),
    "af": ("s", "e"),
    "da": ("s", "e"),
    "no": ("s", "e"),
    "nn": ("s", "e"),
    "sv": ("s",),
    "is": ("s", "ar"),
    "fi": ("n",),
    "et": (),
    "hu": (),
}
"""The languages that write compounds as one word, with the letters that may join the parts."""
_DROPPED_ENDINGS = ("e", "en", "n", "a")
"""What a modifier may have lost: `Schul(e)`, `Schwimm(en)`, `Wander(n)`."""
_MAX_COMPOUND_LENGTH = 48
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_MAX_UNSPACED_WORD_LENGTH = 16


class CompoundPart(NamedTuple):
    start: int
    end: int
    key: str
    """The word to look up, which may differ from the text by a linking element or an ending."""


def split_word(
    vocabulary: Vocabulary, word: str, *, allow_unknown: bool, max_parts: int = 3
) -> list[CompoundPart]:
    """Return two or more parts of a lower-case word, or none. With `allow_unknown`, one may be unknown."""
    parts = []
    if _UNSPACED_SCRIPT.search(word):
        parts = _segment_unspaced_text(vocabulary, word)
    elif "-" in word:
        parts = [CompoundPart(*match.span(), match[0]) for match in re.finditer(r"[^-]+", word)]
    elif vocabulary.language in _LINKING_ELEMENTS and len(word) <= _MAX_COMPOUND_LENGTH:
        parts = _split_compound(vocabulary, word, 0, max_parts)
        if not parts and allow_unknown:
            parts = _split_off_known_word(vocabulary, word)
    return parts if len(parts) > 1 else []


def is_written_without_spaces(word: str) -> bool:
    return bool(_UNSPACED_SCRIPT.search(word))


def _split_compound(vocabulary: Vocabulary, word: str, start: int, max_parts: int) -> list[CompoundPart]:
    """Return the split of `word[start:]` with the fewest parts, and of those the most frequent words."""
    splits = []
    for cut in range(start + MIN_PART_LENGTH, len(word) - MIN_PART_LENGTH + 1):
        if modifier := _find_modifier(vocabulary, word[start:cut]):
            if _get_frequency(vocabulary, word[cut:]):
                rest = [CompoundPart(cut, len(word), word[cut:])]
            elif max_parts <= 2 or not (rest := _split_compound(vocabulary, word, cut, max_parts - 1)):
                continue
            splits.append([CompoundPart(start, cut, modifier), *rest])

    def score_split(parts: list[CompoundPart]) -> tuple[int, float]:
        return -len(parts), prod(_get_frequency(vocabulary, key) ** 0.25 * (b - a - 2) for a, b, key in parts)

    return max(splits, key=score_split, default=[])


def _split_off_known_word(vocabulary: Vocabulary, word: str) -> list[CompoundPart]:
    """Split off the longest known word at either end. The rest may be a name, a loan word or a prefix."""
    for length in range(len(word) - 2, MIN_PART_LENGTH, -1):
        if _get_frequency(vocabulary, word[-length:]):
            cut = len(word) - length
        elif len(word) - length > MIN_PART_LENGTH and word[:length] in vocabulary.entries:
            cut = length
        else:
            continue
        return [CompoundPart(0, cut, word[:cut]), CompoundPart(cut, len(word), word[cut:])]
    return []


def _find_modifier(vocabulary: Vocabulary, text: str) -> str:
    """Return the word that the first part of a compound stands for, if any."""
    spellings = [text, *(text.removesuffix(element) for element in _LINKING_ELEMENTS[vocabulary.language])]
    spellings += [text + ending for ending in _DROPPED_ENDINGS]
    spellings.sort(key=lambda word: abs(len(word) - len(text)))
    lemmas = (word for word in spellings if len(word) >= MIN_PART_LENGTH and word in vocabulary.entries)
    return next(lemmas, text if _get_frequency(vocabulary, text) else "")


def _get_frequency(vocabulary: Vocabulary, form: str) -> float:
    readings = find_readings(vocabulary, form)
    return sum(0.01 + sense.frequency for _, entry in readings for sense in entry.senses)


def _segment_unspaced_text(vocabulary: Vocabulary, text: str) -> list[CompoundPart]:
    """Segment by greedy longest match. The text between two known words is one part."""
    stop_words = get_stop_words(vocabulary.language)
    parts, start, unknown_start = [], 0, 0
    while start < len(text):
        ends = range(min(len(text), start + _MAX_UNSPACED_WORD_LENGTH), start, -1)
        end = next((e for e in ends if (w := text[start:e]) in vocabulary.entries or w in stop_words), 0)
        if not end or text[start:end].isascii():
            start += 1
            continue
        parts += [CompoundPart(a, b, text[a:b]) for a, b in ((unknown_start, start), (start, end)) if a < b]
        start = unknown_start = end
    if unknown_start < len(text):
        parts.append(CompoundPart(unknown_start, len(text), text[unknown_start:]))
    return parts
