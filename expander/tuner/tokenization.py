"""Tokenizing many texts into one array of word ids."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched, chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.text.index_tokenizer import tokenize_index_terms

_MAX_WORD_LENGTH = 64
_SEPARATORS_TO_SPACES = bytes(
    code if code > 127 or tokenize_index_terms(f"a{code:c}a") != ["a", "a"] else 32 for code in range(256)
)
"""A translation table for the ASCII characters that are never part of a word."""
_BATCH_SIZE = 300
_CACHE_BITS = 18
_PREFIX_MASKS = np.array([2 ** (8 * length) - 1 for length in range(9)], np.uint64)
_HASH_MULTIPLIERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


class TokenizedTexts(NamedTuple):
    """Text `t` is `tokens[bounds[t] : bounds[t + 1]]`."""

    words: list[str]
    """In lower case, in order of first occurrence."""
    tokens: NDArray[np.int32]
    """Indices into `words`."""
    bounds: NDArray[np.int32]


def tokenize_corpus(texts: Iterable[str]) -> TokenizedTexts:
    """Split the texts into chunks at separators, and run the slower tokenizer once per distinct chunk."""
    interner = _ChunkInterner()
    chunk_ids, chunk_bounds = array("i"), [0]
    for batch in batched(texts, _BATCH_SIZE, strict=False):
        ids, bounds = interner.intern_texts(batch)
        chunk_bounds += (bounds + len(chunk_ids)).tolist()
        chunk_ids.frombytes(ids.tobytes())

    word_ids: dict[str, int] = defaultdict(count().__next__)
    chunk_words = [_tokenize_chunk(chunk.decode(errors="surrogatepass")) for chunk in interner.chunk_ids]
    columns = np.fromiter(map(word_ids.__getitem__, chain.from_iterable(chunk_words)), np.int32)
    row_bounds = np.cumsum([0, *map(len, chunk_words)], dtype=np.int32)
    # Indexing a CSR matrix by rows concatenates the chunks' word ids in order.
    shape = len(chunk_words), max(len(word_ids), 1)
    selected = csr_array((np.ones(len(columns), bool), columns, row_bounds), shape)[np.asarray(chunk_ids)]
    return TokenizedTexts(list(word_ids), selected.indices, selected.indptr[chunk_bounds])


class _ChunkInterner:
    """Assigns ids to chunks. A direct-mapped NumPy cache avoids creating a Python object for most of them."""

    def __init__(self) -> None:
        self.chunk_ids: dict[bytes, int] = defaultdict(count().__next__)
        self._cache = np.zeros((2**_CACHE_BITS, 3), np.uint64)
        """Each row holds a chunk's first eight bytes, its next eight, and its id."""

    def intern_texts(self, texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """Return the ids of the texts' chunks, and the end of each text in that array."""
        encoded = [text.lower().encode(errors="surrogatepass") for text in texts]
        buffer = b" ".join([b"", *encoded, b" " * 16]).translate(_SEPARATORS_TO_SPACES)
        edges = np.flatnonzero(np.diff(np.frombuffer(buffer, np.uint8) != ord(" "))) + 1
        starts, ends = edges[::2], edges[1::2]
        lengths = ends - starts
        windows: NDArray[np.uint64] = np.ndarray(len(buffer) - 7, "<u8", buffer, strides=(1,))
        heads = windows[starts] & _PREFIX_MASKS.take(lengths, mode="clip")
        tails = windows[starts + 8] & _PREFIX_MASKS.take(lengths - 8, mode="clip")
        hashes = heads * _HASH_MULTIPLIERS[0] + tails * _HASH_MULTIPLIERS[1]
        slots = (hashes >> (64 - _CACHE_BITS)).astype(np.intp)
        cached_heads, cached_tails, ids = self._cache.take(slots, axis=0).T
        misses = np.flatnonzero((cached_heads != heads) | (cached_tails != tails) | (lengths >= 16))
        spans = zip(starts[misses].tolist(), ends[misses].tolist(), strict=True)
        ids[misses] = [self.chunk_ids[buffer[start:end]] for start, end in spans]
        self._cache[slots[misses]] = np.column_stack([heads[misses], tails[misses], ids[misses]])
        return ids.astype(np.int32), starts.searchsorted(np.cumsum([len(text) + 1 for text in encoded]))


def _tokenize_chunk(chunk: str) -> list[str]:
    words = [chunk] if chunk.isalnum() else tokenize_index_terms(chunk)
    return words if len(chunk) <= _MAX_WORD_LENGTH else [w for w in words if len(w) <= _MAX_WORD_LENGTH]
