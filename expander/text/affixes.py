"""Productive English affixes."""

import re
from collections.abc import Iterator

_NEGATING_PREFIXES = ("un", "non", "anti", "in", "im", "dis", "de")
_NEGATING_AFFIX = re.compile(f"^(?:{'|'.join(_NEGATING_PREFIXES)})|less|free")
_PREFIXES = ("un", "non", "anti", "multi", "micro", "mini", "ultra", "super", "semi", "over", "under", "eco")
_SUFFIXES = ("less", "able", "ful", "ness", "proof", "free", "like", "ware", "ish")
_MIN_BASE_LENGTH = 4


def iter_derivation_bases(word: str) -> Iterator[str]:
    """Yield what remains of `word` without each of its affixes: `paper` for `paperless`."""
    bases = (*map(word.removeprefix, _PREFIXES), *map(word.removesuffix, _SUFFIXES))
    return (base for base in bases if _MIN_BASE_LENGTH <= len(base) < len(word))


def differ_by_negation(word: str, other: str) -> bool:
    """Test whether only one of two words with a common root has a negating affix: `cordless`, `corded`."""
    return any(_NEGATING_AFFIX.search(a) and _negates(a, b) for a, b in ((word, other), (other, word)))


def _negates(word: str, other: str) -> bool:
    if any(
        suffix in word[3:] and suffix not in other and other[:3] == word[:3] for suffix in ("less", "free")
    ):
        return True
    return any(
        word.startswith(prefix) and word[len(prefix) :].lstrip("-")[:4] == other[:4]
        for prefix in _NEGATING_PREFIXES
    )
