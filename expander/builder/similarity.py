"""The exact similarity join: all pairs of sets whose Jaccard score is above a threshold."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_PAIRS_PER_BLOCK = 4_000_000


class SimilarPairs(NamedTuple):
    """Indices of similar sets with `first < second`, in lexicographic order."""

    first: NDArray[np.integer]
    second: NDArray[np.integer]
    score: NDArray[np.float64]


def compute_jaccard(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0


def build_incidence_matrix(
    sets: Sequence[Collection[Hashable]], columns: dict[Hashable, int]
) -> csr_array[np.int32]:
    """Return a matrix with a row for each set, and a one in the column of each of its members."""
    bounds = np.cumsum([0, *map(len, sets)])
    members = np.fromiter(map(columns.__getitem__, chain.from_iterable(sets)), np.int32, bounds[-1])
    return csr_array((np.ones(len(members), np.int32), members, bounds), shape=(len(sets), len(columns)))


def find_similar_pairs(sets: Sequence[Collection[Hashable]], threshold: float) -> Iterator[SimilarPairs]:
    """Yield the pairs in blocks, so that memory stays bounded at low thresholds.

    With features ordered rarest first, two sets that score above t share one of the first n - floor(t n)
    features of each. Only pairs that pass this prefix filter and a size filter are scored.
    """
    columns = dict(zip(dict.fromkeys(chain.from_iterable(sets)), count()))
    if not columns:
        return
    matrix = build_incidence_matrix(sets, columns)
    rank = np.argsort(np.argsort(np.bincount(matrix.indices), kind="stable"))
    matrix = csr_array((matrix.data, rank[matrix.indices], matrix.indptr), shape=matrix.shape)
    matrix.sort_indices()

    sizes = np.diff(matrix.indptr)
    prefix_lengths = sizes - np.floor(threshold * sizes - 1e-9)
    position = np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], sizes)
    prefixes = matrix.copy()
    prefixes.data[position >= np.repeat(prefix_lengths, sizes)] = 0
    prefixes.eliminate_zeros()
    prefix_index = prefixes.T.tocsr()

    block_size = max(1, _PAIRS_PER_BLOCK // len(sets))
    for start in range(0, len(sets), block_size):
        rows, second = (prefixes[start : start + block_size] @ prefix_index).tocoo().coords
        first = rows + start
        a, b = sizes[first], sizes[second]
        keep = (first < second) & (np.minimum(a, b) / np.maximum(a, b) > threshold)
        first, second = first[keep], second[keep]
        shared = np.diff(matrix[first].multiply(matrix[second]).tocsr().indptr)
        score = shared / (sizes[first] + sizes[second] - shared)
        matches = np.flatnonzero(score > threshold)
        order = matches[np.lexsort((second[matches], first[matches]))]
        yield SimilarPairs(first[order], second[order], score[order])
