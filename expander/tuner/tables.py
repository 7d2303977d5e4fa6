"""A profile's tables of spellings, term pairs, quantities and postings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import prod

import numpy as np
from numpy.typing import NDArray

from expander.profile.model import MAX_PAIR_GAP, MIN_DOCUMENT_FREQUENCY
from expander.text.index_tokenizer import format_pair_key, get_spelling_keys
from expander.tuner.corpus import Corpus

type PairCounts = dict[str, tuple[int, int]]
"""The document frequency and the collection frequency of each pair."""

_BATCH_SIZE = 500
"""The arrays of this many documents fit the CPU cache."""
_MAX_PAIRS = 250_000
_MAX_POSTINGS = 2048
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def build_spelling_index(corpus: Corpus) -> dict[str, str]:
    """Group the frequent words by their spelling keys for fuzzy look-up, most frequent first."""
    words_by_key: dict[str, list[str]] = defaultdict(list, all=[])
    for word, stats in corpus.stats.items():
        if stats.form_df >= MIN_DOCUMENT_FREQUENCY and word.isalpha():
            for key in ("all", *get_spelling_keys(word, len(word))):
                words_by_key[key].append(word)
    return {key: " ".join(words) for key, words in words_by_key.items()}


def build_postings(corpus: Corpus) -> dict[str, bytes]:
    """Return each term's first documents, numbered from 1 in shuffled order, so they are a uniform sample."""
    shuffled = corpus.term_counts[corpus.shuffled_documents].tocsc()
    numbers = (shuffled.indices + 1).astype("<i4", copy=False)
    bounds = shuffled.indptr.tolist()
    return {
        term: numbers[start : min(end, start + _MAX_POSTINGS)].tobytes()
        for term, start, end in zip(corpus.terms, bounds, bounds[1:], strict=False)
    }


def count_term_pairs(corpus: Corpus) -> PairCounts:
    """Count the most frequent pairs of consecutive content terms that two documents or more contain."""
    return _count_pairs(corpus.terms, corpus.documents, _iter_term_pairs(corpus), min_df=2)


def count_quantities(corpus: Corpus) -> PairCounts:
    """Count the pairs of a number and the next word as written, such as `16 gb` or `4 in`."""
    is_number = np.array([bool(_NUMBER.fullmatch(word)) for word in corpus.words], bool)
    is_unit = np.array([word[0].isalpha() for word in corpus.words], bool)
    positions = np.flatnonzero(is_number[corpus.tokens[:-1]] & is_unit[corpus.tokens[1:]])
    documents = np.searchsorted(corpus.bounds, positions, side="right") - 1
    in_one_document = positions + 1 < corpus.bounds[documents + 1]
    positions = positions[in_one_document]
    keys = _pack_pairs(corpus.tokens[positions], corpus.tokens[positions + 1], len(corpus.words))
    return _count_pairs(
        corpus.words, corpus.documents, iter([(keys, documents[in_one_document].astype(np.int32))]), min_df=1
    )


def _pack_pairs(first: NDArray[np.int32], second: NDArray[np.int32], id_count: int) -> NDArray[np.int64]:
    """Return one integer key for each pair. The caller adds the gap."""
    return (first.astype(np.int64) * id_count + second) * (MAX_PAIR_GAP + 1)


def _iter_term_pairs(corpus: Corpus) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int32]]]:
    """Yield, for each batch of documents, the key and the document of every pair."""
    for start in range(0, max(corpus.documents, 1), _BATCH_SIZE):
        bounds = corpus.bounds[start : start + _BATCH_SIZE + 1]
        tokens = corpus.tokens[bounds[0] : bounds[-1]]
        positions = np.flatnonzero(corpus.is_content[tokens])
        terms = corpus.word_term_ids[tokens[positions]]
        documents = np.arange(start, start + len(bounds) - 1, dtype=np.int32).repeat(np.diff(bounds))[
            positions
        ]
        gaps = np.diff(positions) - 1
        pairs = np.flatnonzero((gaps <= MAX_PAIR_GAP) & (documents[1:] == documents[:-1]))
        yield _pack_pairs(terms[pairs], terms[pairs + 1], len(corpus.terms)) + gaps[pairs], documents[pairs]


def _count_pairs(
    names: list[str],
    document_count: int,
    batches: Iterator[tuple[NDArray[np.int64], NDArray[np.int32]]],
    *,
    min_df: int,
) -> PairCounts:
    keys, documents = map(np.concatenate, zip(*batches, strict=True))
    if not len(keys):
        return {}
    shape = (len(names), len(names), MAX_PAIR_GAP + 1)
    if prod(shape) * document_count < 2**63:
        # Sorting packed integers in place is several times faster than `argsort`.
        keys *= document_count
        keys += documents
        keys.sort()
        np.divmod(keys, document_count, out=(keys, documents), casting="unsafe")
    else:
        order = np.argsort(keys, kind="stable")
        keys, documents = keys[order], documents[order]

    is_new_key = np.concatenate([[True], keys[1:] != keys[:-1]])
    is_new_document = is_new_key | np.concatenate([[True], documents[1:] != documents[:-1]])
    starts = np.flatnonzero(is_new_key)
    df = np.add.reduceat(is_new_document, starts, dtype=np.int32)
    cf = np.diff(starts, append=len(keys))
    kept = np.flatnonzero(df >= min_df)
    kept = kept[np.argsort(-df[kept], kind="stable")[:_MAX_PAIRS]]
    columns = (*np.unravel_index(keys[starts[kept]], shape), df[kept], cf[kept])
    return {
        format_pair_key(names[first], names[second], gap): (pair_df, pair_cf)
        for first, second, gap, pair_df, pair_cf in zip(*(column.tolist() for column in columns), strict=True)
    }
