"""The index tokenizer, which approximates the engine's, and the stemmers and keys of a profile."""

import re
import threading
from collections.abc import Callable
from functools import cache
from itertools import takewhile

# As the engine's standard tokenizer does, split at hyphens and slashes but not inside `o'clock` or `3.5`.
_INDEX_TERM = re.compile(r"\w[\w\u0300-\u036f\u0900-\u0dff]*(?:['’.]\w[\w\u0300-\u036f\u0900-\u0dff]*)*")


def tokenize_index_terms(text: str) -> list[str]:
    return _INDEX_TERM.findall(text)


def format_pair_key(first: str, second: str, gap: int) -> str:
    return f"{first}{' ' * (gap + 1)}{second}"


def get_spelling_keys(word: str, length: int) -> tuple[str, str]:
    """One edit preserves the first or last character, so both are indexed."""
    return f"{word[0]}-{length}", f"{length}-{word[-1]}"


def compute_prefix_similarity(word: str, other: str) -> float:
    """Return 0 if the common prefix is under about three quarters of the words, and 1 for equal words."""
    prefix_length = sum(takewhile(bool, map(str.__eq__, word, other, strict=False)))
    shared = 2 * prefix_length / (len(word) + len(other))
    return max(0.0, (shared * shared - 0.6) / 0.4)


@cache
def get_stemmer(algorithm: str) -> Callable[[str], str]:
    """Return a Snowball stemmer that threads may share. With no algorithm, words stay as they are."""
    if not algorithm:
        return str
    import Stemmer

    stem_word, lock = Stemmer.Stemmer(algorithm, 0).stemWord, threading.Lock()

    def stem(word: str) -> str:
        with lock:
            try:
                return str(stem_word(word.removesuffix("'s").removesuffix("’s")))
            except UnicodeError:  # JSON can carry half a surrogate pair.
                return word

    return stem
