"""Compounds that are written open, hyphenated or closed: `fire pit`, `fire-pit`, `firepit`."""

import re
from collections.abc import Iterator

MIN_PART_LENGTH = 3
_MAX_COMPOUND_LENGTH = 40
_SEPARATOR = re.compile("[- ]")


def iter_compound_spellings(key: str) -> Iterator[str]:
    """Yield the other ways to write a lower-case compound. The caller checks which of them exist."""
    parts = _SEPARATOR.split(key)
    if len(key) > _MAX_COMPOUND_LENGTH or not all(part.isalpha() for part in parts):
        return
    if len(parts) == 1:
        yield from map(" ".join, list_splits(key))
        # A single letter is a part only before a hyphen: `t-shirt`, `e-book`.
        if len(key) > MIN_PART_LENGTH + 1:
            yield f"{key[0]}-{key[1:]}"
    # A last part of one letter is a detached ending, as in `plan s`.
    elif len(parts[-1]) > 1:
        yield from (spelling for separator in (" ", "-", "") if (spelling := separator.join(parts)) != key)


def list_splits(word: str) -> list[tuple[str, str]]:
    """Return each way to cut a word into two parts."""
    end = len(word) - MIN_PART_LENGTH + 1 if len(word) <= _MAX_COMPOUND_LENGTH else 0
    return [(word[:position], word[position:]) for position in range(MIN_PART_LENGTH, end)]


def get_compound_head(*spellings: str) -> str:
    """Return the last part of whichever of a compound's spellings shows its parts."""
    return min((_SEPARATOR.split(spelling)[-1] for spelling in spellings), key=len)


def is_closed_compound(spelling: str) -> bool:
    return " " not in spelling and "-" not in spelling
