"""A profile's document vectors, and the term vectors that embed any text without the encoder."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

from expander.encoder import Vectors
from expander.storage.file_format import Table
from expander.text.index_tokenizer import tokenize_index_terms

MAX_TERM_DOCUMENTS = 256
"""The number of a term's documents that represent it: those with the lowest numbers, which are random."""
MAX_EMBEDDED_CHARACTERS = 10_000
_MAX_CACHED_CHUNKS = 100_000
_MAX_CACHED_CHUNK_LENGTH = 40
_MAX_CACHED_CENTROIDS = 1024
_NO_ROW = array("i", [-1]).tobytes()
_K1, _B = 1.2, 0.75


def compute_bm25_weights(counts: NDArray[Any], relative_lengths: NDArray[Any], idfs: NDArray[Any]) -> Vectors:
    """Weight term counts. `relative_lengths` are their documents' lengths over the mean length."""
    return np.asarray(
        idfs * counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative_lengths)), np.float32
    )


class VectorArrays:
    """The stored arrays. Each matrix is int8, with one scale for each row."""

    def __init__(self, term_rows: Table[int], get_array: Callable[[str], NDArray[Any]]) -> None:
        self.term_rows = term_rows
        self.documents, self.document_scales = get_array("document_vectors"), get_array("document_scales")
        self.terms, self.term_scales = get_array("term_vectors"), get_array("term_scales")
        self.idfs = get_array("term_idfs")
        self.intercept = get_array("intercept")
        self.mean = get_array("mean_vector")
        self.mean_length = float(get_array("mean_length")[0])
        self.chunk_cache: dict[str, bytes] = {}
        """The term rows of each whitespace-delimited chunk, as packed int32. A word without one has -1."""


class ProfileVectors:
    """Look-ups in the vector space of one profile. `Profile.get_vectors` creates it."""

    def __init__(
        self,
        arrays: VectorArrays,
        find_term: Callable[[str], str | None],
        read_postings: Callable[[str], array[int]],
    ) -> None:
        self._arrays, self._find_term, self._read_postings = arrays, find_term, read_postings
        self._centroids: dict[tuple[tuple[str, ...], str], Vectors] = {}
        self.mean: Vectors = arrays.mean
        """The mean of the unit vectors of all sampled documents."""

    def get_centroid(self, text: str) -> Vectors | None:
        """Return the mean vector of a word's or phrase's documents, not normalized, or None."""
        return self.get_added_centroid((text,), "")

    def get_added_centroid(self, texts: tuple[str, ...], other_text: str) -> Vectors | None:
        """Return the centroid of the documents of `texts` that lack `other_text`, or of all if none does."""
        if (centroid := self._centroids.get((texts, other_text))) is None:
            documents = {
                number for text in texts for number in self._read_postings(text)[:MAX_TERM_DOCUMENTS]
            }
            if not documents:
                return None
            others = self._read_postings(other_text)[:MAX_TERM_DOCUMENTS] if other_text else ()
            rows = np.array(sorted(documents.difference(others) or documents)) - 1
            matrix = self._arrays.documents[rows].astype(np.float32)
            centroid = (self._arrays.document_scales[rows] / len(rows)) @ matrix
            if len(self._centroids) >= _MAX_CACHED_CENTROIDS:
                self._centroids.clear()
            self._centroids[texts, other_text] = centroid
        return centroid

    def project_texts(self, texts: Sequence[str]) -> tuple[Vectors, Vectors]:
        """Return the texts' vectors, not normalized, and their unit BM25 rows over their distinct terms.

        The second matrix is dense, so pass at most a few hundred texts.
        """
        arrays, get_cached = self._arrays, self._arrays.chunk_cache.get
        packed_texts = [
            b"".join([get_cached(chunk) or self._find_rows(chunk) for chunk in chunks])
            for chunks in (text[:MAX_EMBEDDED_CHARACTERS].lower().split() for text in texts)
        ]
        rows: NDArray[np.integer] = np.frombuffer(b"".join(packed_texts), np.int32)
        text_numbers = np.arange(len(texts)).repeat([len(packed) // 4 for packed in packed_texts])
        rows, text_numbers = rows[rows >= 0], text_numbers[rows >= 0]
        lengths = np.bincount(text_numbers, minlength=len(texts))
        cells, counts = np.unique(rows * len(texts) + text_numbers, return_counts=True)
        rows, text_numbers = np.divmod(cells, len(texts))
        weights = compute_bm25_weights(counts, lengths[text_numbers] / arrays.mean_length, arrays.idfs[rows])
        norms = np.sqrt(np.bincount(text_numbers, weights * weights, len(texts)))

        distinct_rows, columns = np.unique(rows, return_inverse=True)
        matrix = np.zeros((len(texts), len(distinct_rows)), np.float32)
        matrix[text_numbers, columns] = weights / norms[text_numbers]
        scaled = matrix * arrays.term_scales[distinct_rows]
        vectors = scaled @ arrays.terms[distinct_rows].astype(np.float32) + arrays.intercept
        vectors[lengths == 0] = self.mean
        return vectors, matrix

    def _find_rows(self, chunk: str) -> bytes:
        cache = self._arrays.chunk_cache
        if (words := tokenize_index_terms(chunk)) == [chunk]:
            row = self._arrays.term_rows.get(term) if (term := self._find_term(chunk)) else None
            packed = _NO_ROW if row is None else array("i", [row]).tobytes()
        else:
            packed = b"".join([cache.get(word) or self._find_rows(word) for word in words]) or _NO_ROW
        if len(cache) >= _MAX_CACHED_CHUNKS:
            cache.clear()
        if len(chunk) <= _MAX_CACHED_CHUNK_LENGTH:
            cache[chunk] = packed
        return packed
