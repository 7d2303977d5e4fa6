"""The tokenized sample, and its word statistics under the fields' own analyzers."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from expander.profile.model import AnalyzerMetadata, WordStats
from expander.text.index_tokenizer import get_stemmer, tokenize_index_terms
from expander.text.stop_words import get_stop_words
from expander.tuner.tokenization import tokenize_corpus

type Analyzer = Callable[[Sequence[str]], list[list[str]]]
"""Maps words to the terms that the engine indexes for each."""

MAX_EXCERPTS = 12_000
_EXCERPT_LENGTH = 2048
_MIN_STEMMER_AGREEMENT = 0.9
_MIN_ANALYZER_AGREEMENT = 0.99


@dataclass(frozen=True)
class Corpus:
    """A sample as arrays. Document `d` is `tokens[bounds[d] : bounds[d + 1]]`."""

    words: list[str]
    """The distinct word forms in lower case, including stop words."""
    tokens: NDArray[np.int32]
    """Indices into `words`."""
    bounds: NDArray[np.int32]
    """With int64, SciPy would widen the indices of every matrix that is built from them."""
    terms: list[str]
    word_term_ids: NDArray[np.int32]
    """Each word's index into `terms`, or -1 if the analyzer drops the word."""
    language: str | None
    stemmer: str
    terms_are_stems: bool
    analyzers_agree: bool
    title_lengths: NDArray[np.int32]
    """The token count of each document's first line, which is its shortest field. 0 if it has one line."""
    shuffled_documents: NDArray[np.intp]
    """A permutation by a hash of the text, so it does not depend on the order in which shards answered."""
    excerpts: list[str]
    """The original beginning of each of the first `MAX_EXCERPTS` of `shuffled_documents`."""

    @property
    def documents(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def word_counts(self) -> csr_array[np.int32]:
        """The document-word matrix."""
        ones = np.ones(len(self.tokens), np.int32)
        occurrences = csr_array((ones, self.tokens, self.bounds), (self.documents, len(self.words)))
        # A matrix product sums duplicate entries without sorting them.
        return csr_array(occurrences @ eye_array(len(self.words), dtype=np.int32, format="csr"))

    @cached_property
    def term_counts(self) -> csr_array[np.int32]:
        """The document-term matrix."""
        return self.count_word_groups(self.word_term_ids, len(self.terms))

    def count_word_groups(self, word_groups: NDArray[np.int32], group_count: int) -> csr_array[np.int32]:
        """Return the document-group matrix, given each word's group. Words of group -1 are omitted."""
        words = np.flatnonzero(word_groups >= 0).astype(np.int32)
        ones = np.ones(len(words), np.int32)
        membership = csr_array((ones, (words, word_groups[words])), (len(self.words), group_count))
        return csr_array(self.word_counts @ membership)

    @cached_property
    def stats(self) -> dict[str, WordStats]:
        """The statistics of every word that the analyzer keeps, most frequent first."""
        form_df = count_documents(self.word_counts)
        df = count_documents(self.term_counts).tolist()
        cf = sum_columns(self.term_counts).tolist()
        order = np.argsort(-form_df, kind="stable")
        rows = zip(order.tolist(), self.word_term_ids[order].tolist(), form_df[order].tolist(), strict=True)
        field_df = self._count_documents_by_field()
        return {
            self.words[word]: WordStats(self.terms[term], df[term], cf[term], word_df, field_df[term])
            for word, term, word_df in rows
            if term >= 0
        }

    def _count_documents_by_field(self) -> Sequence[tuple[int, ...]]:
        """Return each term's document frequency in titles and in the remaining text."""
        lengths = np.minimum(self.title_lengths, np.diff(self.bounds))
        if not lengths.any():
            return [()] * len(self.terms)
        documents = np.arange(self.documents, dtype=np.int32).repeat(lengths)
        positions = np.arange(len(documents)) + (self.bounds[:-1] - lengths.cumsum() + lengths)[documents]
        terms = self.word_term_ids[self.tokens[positions]]
        cells = documents[terms >= 0], terms[terms >= 0]
        titles = csr_array((np.ones(len(cells[0]), np.int32), cells), self.term_counts.shape)
        bodies = csr_array(self.term_counts - titles)
        return list(zip(count_documents(titles).tolist(), count_documents(bodies).tolist(), strict=True))

    @property
    def analysis(self) -> AnalyzerMetadata:
        df = count_documents(self.term_counts)[self.is_content_term].sum()
        repetition = float(sum_columns(self.term_counts)[self.is_content_term].sum() / df) if df else 1.0
        return AnalyzerMetadata(
            self.documents, repetition, self.stemmer, self.terms_are_stems, self.analyzers_agree
        )

    @cached_property
    def is_content(self) -> NDArray[np.bool_]:
        """For each word, whether it is indexed and is not a stop word."""
        stop_words = get_stop_words(self.language or "")
        return np.array([word not in stop_words for word in self.words], bool) & (self.word_term_ids >= 0)

    @cached_property
    def is_content_term(self) -> NDArray[np.bool_]:
        return np.bincount(self.word_term_ids[self.is_content], minlength=len(self.terms)) > 0


def sum_columns(counts: csr_array[np.int32]) -> NDArray[np.int64]:
    """Sum each column. `sum` and `bincount` would first copy the whole matrix as int64."""
    return np.asarray(np.ones(counts.shape[0], np.int32) @ counts, np.int64)


def count_documents(counts: csr_array[np.int32]) -> NDArray[np.int64]:
    """Return the document frequency of each column."""
    return sum_columns(csr_array((np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape))


def read_corpus(
    texts: Iterable[str], analyzers: Sequence[Analyzer] = (), language: str | None = "en"
) -> Corpus:
    """Tokenize one text per document. `analyzers` are the fields' distinct ones, or empty if unknown."""
    title_lengths: list[int] = []
    hashes: list[int] = []
    duplicate_counts: Counter[int] = Counter()
    excerpt_heap: list[tuple[int, int, str]] = []

    def record_text(text: str) -> str:
        title_lengths.append(len(tokenize_index_terms(text[: max(0, text.find("\n"))])))
        encoded = text.encode(errors="surrogatepass")
        checksum = crc32(encoded)
        # Each copy of a text gets another hash, so that any prefix of the permutation is a uniform sample.
        copy_count = duplicate_counts[checksum]
        duplicate_counts[checksum] += 1
        hashes.append(crc32(encoded, copy_count) if copy_count else checksum)
        push = heapq.heappush_max if len(excerpt_heap) < MAX_EXCERPTS else heapq.heappushpop_max
        push(excerpt_heap, (hashes[-1], len(hashes), text[:_EXCERPT_LENGTH]))
        return text

    words, tokens, bounds = tokenize_corpus(map(record_text, texts))
    analyses = [[" ".join(terms) for terms in analyze(words)] for analyze in analyzers]
    stems = {algorithm: list(map(get_stemmer(algorithm), words)) for algorithm in _list_stemmers(language)}
    # Counts under the analyzer that conflates the most words are an upper bound for every field.
    word_terms = min(analyses, key=lambda terms: len(set(terms)), default=next(iter(stems.values())))
    agreements = {algorithm: _measure_agreement(word_terms, stems[algorithm]) for algorithm in stems}
    best_stemmer = max(agreements, key=agreements.__getitem__)
    has_stemmer = bool(best_stemmer) and agreements[best_stemmer] > _MIN_STEMMER_AGREEMENT
    term_ids: dict[str, int] = defaultdict(count().__next__)
    word_term_ids = np.array([term_ids[term] if term else -1 for term in word_terms], np.int32)
    analyzer_agreement = min((_measure_agreement(word_terms, terms) for terms in analyses), default=0.0)
    return Corpus(
        words,
        tokens,
        bounds,
        list(term_ids),
        word_term_ids,
        language,
        stemmer=best_stemmer if has_stemmer else next(iter(stems)),
        terms_are_stems=has_stemmer and word_terms != words,
        analyzers_agree=analyzer_agreement > _MIN_ANALYZER_AGREEMENT,
        title_lengths=np.array(title_lengths, np.int32),
        shuffled_documents=np.argsort(hashes, kind="stable"),
        excerpts=[excerpt for *_, excerpt in sorted(excerpt_heap)],
    )


def _list_stemmers(language: str | None) -> list[str]:
    """Return the Snowball algorithms that an analyzer for `language` may use, the likeliest first."""
    if language == "en":
        return ["porter", "english"]
    try:
        get_stemmer(language or "")
    except KeyError:
        return [""]
    return [language or ""]


def _measure_agreement(terms: list[str], other_terms: list[str]) -> float:
    """Return the share of words that two analyzers map to the same term, among those that both keep."""
    matches = [term == other for term, other in zip(terms, other_terms, strict=True) if term and other]
    return sum(matches) / len(matches) if matches else 1.0
