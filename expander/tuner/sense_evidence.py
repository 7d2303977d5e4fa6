"""Lexical evidence from a corpus for each sense of its ambiguous lemmas."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.lexicon import Lexicon, Vocabulary
from expander.lexicon.morphology import find_readings
from expander.profile.model import MIN_DOCUMENT_FREQUENCY
from expander.tuner.corpus import Corpus, count_documents, sum_columns
from expander.tuner.gloss_matrix import GlossMatrix
from expander.tuner.lemmas import CorpusLemma

_WINDOW_RADIUS = 10
"""The number of content words on each side."""
_MAX_OCCURRENCES = 1500
"""For one lemma, strided over the corpus. More would hardly change its scores."""
_MIN_LIFT, _MAX_LOG_LIFT = 0.5, 2.0
"""A context word's weight grows with the log of its lift over `_MIN_LIFT`. That is below 1, so that words
which are frequent throughout the domain still count."""
_BACKGROUND_PSEUDOCOUNT = 5000
"""Smooths the corpus's word frequencies towards the glosses', which matters only in a small corpus."""
_MAX_BIGRAMS = 100_000


class SenseEvidence(NamedTuple):
    """Each array has one value for each of a lemma's senses, in the lexicon's order."""

    word: str
    context: NDArray[np.float64]
    """The cosine of the sense's extended gloss and the words that are frequent near the lemma."""
    coverage: NDArray[np.float64]
    """The share of the gloss's weight in words that the corpus uses at all."""
    compounds: NDArray[np.float64]
    """The cosine with the glosses of the lemma's compounds, by their shares of its occurrences."""
    document_count: int
    distinct_word_count: int
    """The number of distinct words near the lemma, to which duplicate texts add nothing."""


class ContextScorer:
    """Compares the extended glosses of `lemmas` with their contexts in `corpus`."""

    def __init__(self, lexicon: Lexicon, corpus: Corpus, lemmas: Mapping[str, CorpusLemma]) -> None:
        self._corpus = corpus
        self._lemmas = {word: lemma for word, lemma in lemmas.items() if len(lemma.priors) > 1}
        ambiguous_forms = {form for lemma in self._lemmas.values() for form in lemma.forms}
        self._compounds = _count_compounds(lexicon.get_vocabulary(corpus.language), corpus, ambiguous_forms)
        compound_senses = (sense for compounds in self._compounds.values() for sense, _ in compounds)
        self.glosses = GlossMatrix(lexicon, corpus, lemmas, compound_senses)

    def iter_evidence(self, min_documents: int = 1) -> Iterator[SenseEvidence]:
        """Yield the evidence for each ambiguous lemma that at least `min_documents` contain."""
        glosses = self.glosses
        column_count = len(glosses.idf)
        concordance = _Concordance(self._corpus, glosses.word_columns, padding_column=column_count)
        is_used = self._sum_by_column(count_documents(self._corpus.word_counts)) >= MIN_DOCUMENT_FREQUENCY
        coverage: NDArray[np.float64] = glosses.vectors.power(2) @ is_used.astype(np.float64)
        for word, lemma in self._lemmas.items():
            if lemma.count < min_documents:
                continue
            context_columns, document_count = concordance.find_contexts(lemma.forms)
            # The lemma itself is in every one of its glosses. Its column is -1, the padding, if it has none.
            own_columns = [column_count, *glosses.word_columns[lemma.forms]]
            counts = np.bincount(context_columns, minlength=column_count + 1)
            counts[own_columns] = 0
            present = np.flatnonzero(counts)
            if document_count < min_documents or not len(present):
                continue
            lifts = counts[present] / counts.sum() / self._background[present]
            weights = np.log1p(counts[present]) * glosses.idf[present]
            weights *= np.log(lifts / _MIN_LIFT).clip(0, _MAX_LOG_LIFT)
            queries = np.zeros((2, column_count + 1))
            queries[0, present] = weights / (np.linalg.norm(weights) or 1)
            for form in lemma.forms:
                for sense, count in self._compounds.get(form, ()):
                    columns, values = glosses.get_row(sense)
                    queries[1, columns] += values * (count / lemma.count)
            queries[1, own_columns] = 0
            context, compounds = np.transpose(
                [queries[:, c] @ v for c, v in map(glosses.get_row, lemma.priors)]
            )
            rows = [glosses.rows[sense] for sense in lemma.priors]
            yield SenseEvidence(word, context, coverage[rows], compounds, document_count, len(present))

    @cached_property
    def _background(self) -> NDArray[np.float64]:
        """Each column's relative frequency in the whole corpus."""
        general = np.exp(-self.glosses.idf)
        counts = self._sum_by_column(sum_columns(self._corpus.word_counts))
        counts = counts + _BACKGROUND_PSEUDOCOUNT * general / general.sum()
        return np.asarray(counts / counts.sum())

    def _sum_by_column(self, word_values: NDArray[np.int64]) -> NDArray[np.float64]:
        columns = self.glosses.word_columns
        return np.bincount(columns[columns >= 0], word_values[columns >= 0], len(self.glosses.idf))


def _count_compounds(
    vocabulary: Vocabulary, corpus: Corpus, forms: set[int]
) -> dict[int, list[tuple[str, int]]]:
    """Return, for each of `forms`, the sense and the count of each two-word noun that contains it."""
    is_prefix = (
        np.array([word in vocabulary.phrase_prefixes for word in corpus.words], bool) & corpus.is_content
    )
    positions = np.flatnonzero(is_prefix[corpus.tokens[:-1]] & corpus.is_content[corpus.tokens[1:]])
    keys = corpus.tokens[positions].astype(np.int64) * len(corpus.words) + corpus.tokens[positions + 1]
    keys, counts = np.unique(keys, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[: min(_MAX_BIGRAMS, np.count_nonzero(counts > 1))]
    compounds = defaultdict(list)
    for key, count in zip(keys[kept].tolist(), counts[kept].tolist(), strict=True):
        first, second = divmod(key, len(corpus.words))
        if parts := forms.intersection((first, second)):
            readings = find_readings(vocabulary, f"{corpus.words[first]} {corpus.words[second]}")
            if readings and (sense := readings[0][1].senses[0].id).endswith("n"):
                for form in parts:
                    compounds[form].append((sense, count))
    return compounds


class _Concordance:
    """A positional index of the corpus's words that occur in any gloss."""

    def __init__(self, corpus: Corpus, word_columns: NDArray[np.int32], padding_column: int) -> None:
        """`padding_column` separates the documents, so that no window spans two."""
        is_kept = (word_columns >= 0)[corpus.tokens]
        tokens = corpus.tokens[is_kept]
        documents = np.repeat(np.arange(corpus.documents, dtype=np.int32), np.diff(corpus.bounds))[is_kept]
        rows = np.arange(len(tokens) + 1, dtype=np.int32)
        padded = np.full(len(tokens) + _WINDOW_RADIUS * (corpus.documents + 2) + 1, padding_column, np.int32)
        padded[_WINDOW_RADIUS:][rows[:-1] + _WINDOW_RADIUS * documents] = word_columns[tokens]
        self._windows = sliding_window_view(padded, 2 * _WINDOW_RADIUS + 1)
        # Transposing a sparse matrix is a counting sort, which is much faster than NumPy's stable sort.
        by_word = csr_array((documents, tokens, rows), (len(tokens), len(word_columns))).tocsc()
        self._positions, self._documents, self._starts = (
            by_word.indices,
            by_word.data,
            by_word.indptr.tolist(),
        )

    def find_contexts(self, forms: list[int]) -> tuple[NDArray[np.int32], int]:
        """Return the columns of the words around `forms`, and the number of documents that they are from."""
        spans = [slice(self._starts[form], self._starts[form + 1]) for form in forms]
        positions = np.concatenate([self._positions[span] for span in spans])
        documents = np.concatenate([self._documents[span] for span in spans])
        stride = len(positions) // _MAX_OCCURRENCES + 1
        positions, documents = positions[::stride], documents[::stride]
        return self._windows[positions + _WINDOW_RADIUS * documents].ravel(), len(set(documents.tolist()))
