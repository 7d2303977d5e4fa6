"""Splitting text into words, the same way for queries, documents and definitions."""

import re
import unicodedata

WORD = re.compile(
    r"[^\W_]+(?:(?:[-'’._/&+#@:]|[\u0300-\u036f\u0900-\u0dff]+)[^\W_]+)*[\u0300-\u036f\u0900-\u0dff+#]*"
)
"""Letters and digits, with the marks that join them into one word or code: `t-shirt`, `CAT-12-XL`, `C++`."""

# Soft hyphens, direction marks, and the stress and vowel marks that only dictionaries print.
_UNTYPED = re.compile(
    r"[\u00ad\u200b\u200e\u200f\u0591-\u05bd\u05bf-\u05c7\u064b-\u0652]|(?<=[а-яёіїє])\u0301"
)
_SOUNDS = {"ph": "f", "th": "t", "ch": "c", "qu": "cu", "k": "c", "z": "c", "y": "i"}
_SPELLING = re.compile("|".join(_SOUNDS))
_DOUBLED = re.compile(r"(.)\1+")
_ACCENT = re.compile(r"[\u0300-\u036f]")


def normalize_word(word: str) -> str:
    """Write a lower-case word as the lexicon's keys have it."""
    if word.isascii():
        return word
    return _UNTYPED.sub("", unicodedata.normalize("NFC", word)).replace("’", "'")


def normalize_key(text: str) -> str:
    """Return the lexicon's key for a word or phrase that a user names: `Hot_Dog` is `hot dog`."""
    return normalize_word(" ".join(text.lower().replace("_", " ").split()))


def compute_skeleton(word: str) -> str:
    """Reduce a word to what its cognates share: `chlorophyll` and `clorofila` both start `clorofil`."""
    return _DOUBLED.sub(r"\1", _SPELLING.sub(lambda found: _SOUNDS[found[0]], strip_accents(word)))


def strip_accents(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold())))
