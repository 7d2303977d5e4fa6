"""Finds a section's rule inputs in a text."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import accumulate

from msgspec import Struct

from expander.errors import InputError
from expander.rules.tokenizer import RuleToken, tokenize_rule_text

MAX_INPUT_TOKENS = 100
"""Bounds the work for each start position, so that matching is linear in the text."""


class MultiMap[K: Hashable, V: (int, str, bytes)]:
    """Several values for a key. A single value needs no list, which the garbage collector would traverse."""

    def __init__(self) -> None:
        self.entries: dict[K, V | list[V]] = {}

    def add_value(self, key: K, value: V) -> None:
        existing = self.entries.setdefault(key, value)
        if isinstance(existing, list):
            existing.append(value)
        elif existing != value:
            self.entries[key] = [existing, value]

    def get_values(self, key: K) -> Sequence[V]:
        values = self.entries.get(key, [])
        return values if isinstance(values, list) else [values]


class PhraseMatch(Struct, frozen=True, gc=False):
    key: str
    first: int
    last: int
    """`first` and `last` are token indices, both inclusive."""
    is_plural: bool = False
    wildcard_text: str = ""
    """The characters that a final `*` matched."""


class PhraseIndex:
    """A trie over tokens, stored flat: whole keys, and the hashes of their proper prefixes."""

    def __init__(self) -> None:
        self.keys: set[str] = set()
        self._prefix_hashes: set[int] = set()
        self._wildcard_keys: set[str] = set()
        self._max_wildcard_length = 0

    def add_key(self, key: str, *, wildcard: bool = False) -> None:
        if not (key.isascii() and key.isalnum()):
            parts = [token.separator + token.key for token in tokenize_rule_text(key)]
            if len(parts) > MAX_INPUT_TOKENS:
                raise InputError(f"The input has {len(parts):,} tokens; the limit is {MAX_INPUT_TOKENS}.")
            self._prefix_hashes.update(map(hash, accumulate(parts[:-1])))
        if wildcard:
            self._wildcard_keys.add(key)
            self._max_wildcard_length = max(self._max_wildcard_length, len(key))
        else:
            self.keys.add(key)

    def iter_matches(
        self, tokens: Sequence[RuleToken], spellings: Sequence[Mapping[str, bool]]
    ) -> Iterator[PhraseMatch]:
        """Yield every occurrence of a key. `spellings` maps, for each token, its spellings to is_plural."""
        prefixes: dict[tuple[int, str], bool] = {}
        for last, token in enumerate(tokens):
            open_prefixes = [
                (first, key + token.separator, plural) for (first, key), plural in prefixes.items()
            ]
            prefixes = {}
            for first, prefix, has_plural in (*open_prefixes, (last, "", False)):
                for spelling, is_plural in spellings[last].items():
                    key = prefix + spelling
                    if key in self.keys:
                        yield PhraseMatch(key, first, last, has_plural or is_plural)
                    if hash(key) in self._prefix_hashes:
                        prefixes.setdefault((first, key), has_plural or is_plural)
                for length in range(1, min(len(token.key), self._max_wildcard_length + 1)):
                    if (key := prefix + token.key[:length]) in self._wildcard_keys:
                        yield PhraseMatch(key, first, last, wildcard_text=token.key[length:])
