"""How much of a query a hit contains, and how early. A text names its subject first."""

import string
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from expander.expansion.model import Expansion
from expander.profile import Profile

_HALF_VALUE_OFFSET = 500
"""A word that first occurs after this many bytes counts half."""
_MAX_CHARACTERS = 4000
_MIN_PREFIX_LENGTH = 4
_SEPARATORS = (string.punctuation + string.whitespace).encode()
_SEPARATORS_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def compute_lead_coverages(
    expansion: Expansion, profile: Profile, texts: Sequence[str]
) -> NDArray[np.float64]:
    """Return a share from 0 to 1 for each text. An alternative counts as much as it does in the score."""
    contents = [_normalize_text(f" {text[:_MAX_CHARACTERS]} ") for text in texts]
    coverages, total_weight = np.zeros(len(texts)), 0.0
    for word in expansion.iter_words():
        # A refined word occurs as early in the documents of its other senses.
        if not word.weight or word.chosen:
            continue
        shares = {
            _format_pattern(a.text, profile): 1.0 if a.literal else min(1.0, a.weight / word.weight)
            for a in reversed(word.alternatives)
            if a.literal or (a.scored and not a.trailing)
        } | {_format_pattern(word.text, profile): 1.0}
        offsets = np.array([[content.find(pattern) for content in contents] for pattern in shares])
        values = (offsets >= 0) * _HALF_VALUE_OFFSET / (_HALF_VALUE_OFFSET + offsets)
        weight = word.weight * profile.get_idf(word.text.lower())
        coverages += weight * (values.T * list(shares.values())).max(axis=1)
        total_weight += weight
    return coverages / (total_weight or 1.0)


def _normalize_text(text: str) -> bytes:
    return text.lower().encode(errors="replace").translate(_SEPARATORS_TO_SPACES)


def _format_pattern(text: str, profile: Profile) -> bytes:
    """Return a substring that finds `text` in any inflection, so that no hit needs stemming."""
    text = text.lower()
    prefix = profile.stem(text)
    while not text.startswith(prefix):
        prefix = prefix[:-1]
    is_open_ended = len(prefix) >= _MIN_PREFIX_LENGTH and text[-1].isalpha()
    return b" %b" % _normalize_text(prefix) if is_open_ended else b" %b " % _normalize_text(text).strip()
