"""BM25 as OpenSearch scores one field, in memory."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from nltk.stem.porter import PorterStemmer
from numpy.typing import NDArray

from expander.expansion.model import Expansion, Word
from expander.text.index_tokenizer import tokenize_index_terms
from expander.tuner.corpus import read_corpus

_K1, _B = 1.2, 0.75
_STOP_WORDS = frozenset(
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these "  # noqa: SIM905
    "they this to was will with".split()
)
_PORTER = PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS)

Scores = tuple[NDArray[np.intp], NDArray[np.float32]]
"""Documents in rising order, and the score of each."""


@cache
def _analyze_word(word: str) -> str:
    """Do what the engine's `english` analyzer does to a word."""
    word = word.removesuffix("'s").removesuffix("’s")
    return "" if word in _STOP_WORDS else _PORTER.stem(word)


class SimulatedIndex:
    def __init__(self, texts: Iterable[str], *, stemmed: bool = True) -> None:
        """The field's analyzer is `english` if `stemmed`, and else `standard`."""
        self._term = analyze = _analyze_word if stemmed else str
        self.corpus = corpus = read_corpus(texts, [lambda words: [analyze(word).split() for word in words]])
        self.size = corpus.documents
        self._term_ids = {term: offset for offset, term in enumerate(corpus.terms)}
        self._stream = corpus.word_term_ids[corpus.tokens]
        self._token_documents = np.repeat(np.arange(self.size), np.diff(corpus.bounds))
        self._positions = np.argsort(self._stream, kind="stable")
        self._starts = np.searchsorted(self._stream[self._positions], np.arange(len(corpus.terms) + 1))
        df = np.bincount(corpus.term_counts.indices, minlength=len(corpus.terms))
        self._idf = np.log((self.size + 1) / (df + 0.5))
        lengths = corpus.term_counts.sum(axis=1)
        self._norms = _K1 * (1 - _B + _B * _quantize_lengths(lengths) / lengths.mean())
        self._cache: dict[str, Scores] = {}

    def score_phrase(self, text: str) -> Scores:
        """Score a word, or several as a phrase."""
        if text not in self._cache:
            self._cache[text] = self._compute_phrase_scores(text)
        return self._cache[text]

    def match(self, text: str) -> NDArray[np.float32]:
        """Score every document for a plain query."""
        total = np.zeros(self.size, np.float32)
        for word in tokenize_index_terms(text.lower()):
            documents, scores = self.score_phrase(word)
            total[documents] += scores
        return total

    def search(self, expansion: Expansion) -> NDArray[np.float32]:
        """Score every document as `Expansion` describes."""
        total = expansion.original_weight * self.match(expansion.text)
        matched = total > 0
        for word in expansion.words:
            total += self._score_word(word, expansion.tie_breaker)
        for addition in expansion.additions:
            documents, scores = self.score_phrase(addition.text)
            if addition.role != "context":
                matched[documents] = True
            elif addition.scored and not addition.stands_in:
                total[documents] += addition.weight * scores
        return total * matched

    def _score_word(self, word: Word, tie_breaker: float) -> NDArray[np.float32]:
        typed_scores = word.weight * self.match(word.text) + sum(
            self._score_word(p, tie_breaker) for p in word.parts
        )
        best = np.zeros(self.size, np.float32)
        for addition in (a for a in word.additions if a.role != "context" or a.stands_in):
            documents, scores = self.score_phrase(addition.text)
            best[documents] = np.maximum(
                best[documents], addition.weight * (scores if addition.scored else 1e-12)
            )
        is_covered = self.match(word.text) > 0
        for addition in (a for a in word.alternatives if a.literal):
            is_covered[self.score_phrase(addition.text)[0]] = True
        return compute_dis_max(typed_scores, best, tie_breaker) + word.coverage * is_covered

    def _compute_phrase_scores(self, text: str) -> Scores:
        terms = [(offset, self._term(word)) for offset, word in enumerate(tokenize_index_terms(text.lower()))]
        ids = [(offset, self._term_ids.get(term, -1)) for offset, term in terms if term]
        if not ids or any(term < 0 for _, term in ids):
            return np.zeros(0, np.intp), np.zeros(0, np.float32)
        anchor, rarest = max(ids, key=lambda pair: self._idf[pair[1]])
        positions = self._positions[self._starts[rarest] : self._starts[rarest + 1]]
        for offset, term in ids:
            positions = positions[self._stream.take(positions + offset - anchor, mode="clip") == term]
        documents, counts = np.unique(self._token_documents[positions], return_counts=True)
        idf = sum(self._idf[term] for _, term in ids)
        return documents, (idf * counts / (counts + self._norms[documents])).astype(np.float32)


def compute_dis_max(
    first: NDArray[np.float32], second: NDArray[np.float32], tie_breaker: float
) -> NDArray[np.float32]:
    return np.maximum(first, second) + tie_breaker * np.minimum(first, second)


def _quantize_lengths(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Lucene keeps a length in one byte: exactly up to 24, and four significant bits of the rest."""
    rest = np.maximum(lengths - 24, 0)
    lost = np.maximum(np.frexp(rest)[1] - 4, 0)
    return np.minimum(lengths, 24) + (rest >> lost << lost)
