"""Precomputed co-occurrence statistics, so that weighting a word at search time costs one look-up.

Counts are by stem, so they are the same for stemmed and unstemmed fields.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.lexicon import Lexicon, Sense
from expander.lexicon.morphology import find_readings
from expander.profile.model import MIN_DOCUMENT_FREQUENCY, StemClass
from expander.senses.extended_gloss import extract_content_words
from expander.text.index_tokenizer import compute_prefix_similarity, get_stemmer
from expander.tuner.corpus import Corpus, sum_columns

_MAX_FORMS = 6
_MAX_ASSOCIATES = 12
_MAX_NEIGHBORS = 24
_MIN_LOG_LIFT = 0.2
_MAX_PREFIX_MATCHES = 40
_LARGE_SAMPLE_SIZE = 10_000
_LEAD_LENGTH = 12
"""The number of words at a document's start that stand for its title."""
_BLOCK_CELLS = 1_000_000
_MAX_MULTIPLICATIONS = 60_000_000
_MIN_SCANNED_DOCUMENTS = 200


class _Cooccurrences(NamedTuple):
    """The stems that share two or more documents with one stem."""

    stem_ids: NDArray[np.int32]
    shared_counts: NDArray[np.int32]
    cosines: NDArray[np.float64]


class StemClassBuilder:
    """Groups a corpus's content words by stem, and finds each group's co-occurring stems."""

    def __init__(self, corpus: Corpus, lexicon: Lexicon) -> None:
        self._corpus, self._lexicon = corpus, lexicon
        has_language = corpus.language in lexicon.about.languages
        self._vocabulary = lexicon.get_vocabulary(corpus.language) if has_language else None
        stem = get_stemmer(corpus.stemmer)

        content_words = {corpus.words[index] for index in np.flatnonzero(corpus.is_content).tolist()}
        self._forms: dict[str, list[str]] = defaultdict(list)
        for word in filter(content_words.__contains__, corpus.stats):
            self._forms[stem(word)].append(word)
        self._stems = list(self._forms)
        stem_ids = {key: stem_id for stem_id, key in enumerate(self._stems)}
        self._find_stem_id = cache(lambda word: stem_ids.get(stem(word), -1))
        self._word_stem_ids = np.array(
            [self._find_stem_id(word) if word in content_words else -1 for word in corpus.words], np.int32
        )
        self._frequent_words = sorted(
            word
            for word in content_words
            if corpus.stats[word].form_df >= MIN_DOCUMENT_FREQUENCY and word.isalpha()
        )

        counts = corpus.count_word_groups(self._word_stem_ids, len(self._stems))
        self._cf = sum_columns(counts)
        counts.data[:] = 1
        self._df = sum_columns(counts)
        self._incidence = counts[corpus.shuffled_documents]
        self._scanned_df = np.minimum(
            self._df, _find_scan_limit(self._df, counts.nnz / max(corpus.documents, 1))
        )
        """The number of each stem's documents in which co-occurrences are counted."""
        self._dense_row = np.zeros(len(self._stems), np.int32)

    def build_stem_classes(self) -> dict[str, StemClass]:
        df, cf, lead_lifts = (
            self._df.tolist(),
            self._cf.tolist(),
            self._compute_lead_lifts().round(2).tolist(),
        )
        stem_classes = {}
        for stem_id, (stem, others) in enumerate(zip(self._stems, self._iter_cooccurrences(), strict=True)):
            words = self._forms[stem][:_MAX_FORMS]
            # Most words of a large sample are in one document, and are not worth a lexicon look-up.
            is_skipped = df[stem_id] == 1 and self._corpus.documents >= _LARGE_SAMPLE_SIZE
            forms, senses = (dict.fromkeys(words, ""), []) if is_skipped else self._look_up_forms(words)
            associates: dict[str, float] = {}
            neighbors: dict[str, float] = {}
            prefix_matches = []
            if len(others.stem_ids):
                best = _select_largest(others.cosines, _MAX_ASSOCIATES)
                best_stems = map(self._stems.__getitem__, others.stem_ids[best].tolist())
                associates = dict(zip(best_stems, others.cosines[best].round(3).tolist(), strict=True))
                prefix_matches = self._find_prefix_matches(stem_id)
                neighbors = self._compute_lifts(
                    stem_id, [*self._list_candidates(senses), *prefix_matches], others
                )
            relatives = tuple(word for word in prefix_matches if word in neighbors)
            stem_classes[stem] = StemClass(
                stem, df[stem_id], cf[stem_id], lead_lifts[stem_id], forms, associates, neighbors, relatives
            )
        return stem_classes

    def _look_up_forms(self, words: list[str]) -> tuple[dict[str, str], list[Sense]]:
        """Return each word's lemma, and the senses of all their entries."""
        lemmas, entries = {}, {}
        for word in words:
            readings = find_readings(self._vocabulary, word) if self._vocabulary and word.isalpha() else []
            lemmas[word] = readings[-1][0].lemma if readings else ""
            entries.update({entry.word: entry for _, entry in readings})
        return lemmas, [sense for entry in entries.values() for sense in entry.senses]

    def _list_candidates(self, senses: list[Sense]) -> list[str]:
        """Return the words that the senses link to, and those of their definitions."""
        words = [link.word for sense in senses for link in sense.links]
        if self._corpus.language == self._lexicon.language:
            definitions = " ".join(self._lexicon.synsets[sense.id].definition for sense in senses)
            words += filter(self._is_allowed, extract_content_words(definitions, self._lexicon.language))
        return words

    def _is_allowed(self, word: str) -> bool:
        return not self._vocabulary or word not in self._vocabulary.blocked_words

    def _compute_lead_lifts(self) -> NDArray[np.float64]:
        """Return the smoothed log ratio of each stem's rate in documents' first words to the overall rate."""
        corpus = self._corpus
        positions = corpus.bounds[:-1, None] + np.arange(_LEAD_LENGTH)
        lead_stems = self._word_stem_ids[corpus.tokens[positions[positions < corpus.bounds[1:, None]]]]
        lead_counts = np.bincount(lead_stems[lead_stems >= 0], minlength=len(self._stems))
        mean_rate = (lead_counts.sum() + 1) / (self._cf.sum() + 1)
        lifts: NDArray[np.float64] = np.log((lead_counts / mean_rate + 5) / (self._cf + 5))
        return lifts

    def _iter_cooccurrences(self) -> Iterator[_Cooccurrences]:
        """Yield each stem's row of the co-occurrence matrix, which is computed in blocks of bounded size."""
        incidence = self._incidence
        incidence.data[(self._df < 2)[incidence.indices]] = 0
        incidence.eliminate_zeros()
        postings = csr_array(incidence.T)
        for stem_id in np.flatnonzero(self._scanned_df < self._df):
            postings.data[
                postings.indptr[stem_id] + self._scanned_df[stem_id] : postings.indptr[stem_id + 1]
            ] = 0
        postings.eliminate_zeros()
        cumulative_cells = np.minimum(postings @ np.diff(incidence.indptr), len(self._stems)).cumsum()
        scales, smoothed_df = self._df / self._scanned_df, self._df + 1.0
        start = 0
        while start < len(self._stems):
            end = max(
                start + 1, int(np.searchsorted(cumulative_cells, cumulative_cells[start] + _BLOCK_CELLS))
            )
            block = postings[start:end] @ incidence
            block.data[block.data < 2] = 0
            block.eliminate_zeros()
            rows = np.arange(start, end).repeat(np.diff(block.indptr))
            is_off_diagonal = block.indices != rows
            rows, columns, counts = (
                rows[is_off_diagonal],
                block.indices[is_off_diagonal],
                block.data[is_off_diagonal],
            )
            cosines = np.minimum(
                counts * scales[rows] / np.sqrt(smoothed_df[columns] * smoothed_df[rows]), 1.0
            )
            for low, high in pairwise(np.searchsorted(rows, np.arange(start, end + 1)).tolist()):
                yield _Cooccurrences(columns[low:high], counts[low:high], cosines[low:high])
            start = end

    def _find_prefix_matches(self, stem_id: int) -> list[str]:
        """Return the most similar word of each other stem that shares a long prefix with this one."""
        word = self._forms[self._stems[stem_id]][0]
        if len(word) < 4 or not word.isalpha():
            return []
        prefix = word[: max(4, len(word) * 5 // 8)]
        start = bisect_left(self._frequent_words, prefix)
        ranked = sorted(
            (compute_prefix_similarity(word, other), other)
            for other in self._frequent_words[start : start + _MAX_PREFIX_MATCHES]
            if other.startswith(prefix) and self._find_stem_id(other) != stem_id
        )
        best = {self._find_stem_id(other): other for similarity, other in ranked if similarity}
        return list(filter(self._is_allowed, best.values()))

    def _compute_lifts(self, stem_id: int, candidates: list[str], others: _Cooccurrences) -> dict[str, float]:
        """Return the `candidates` that co-occur with a stem most above chance, with the log lift."""
        words = [
            w
            for w in dict.fromkeys(candidates)
            if " " not in w and self._find_stem_id(w) not in (-1, stem_id)
        ]
        if not words:
            return {}
        stem_ids = np.fromiter(map(self._find_stem_id, words), np.intp, len(words))
        self._dense_row[others.stem_ids] = others.shared_counts
        observed = self._dense_row[stem_ids]
        self._dense_row[others.stem_ids] = 0
        expected = self._df[stem_ids] * (self._scanned_df[stem_id] / self._corpus.documents)
        lifts = np.log((observed + 0.5) / (expected + 0.5))
        order = (-lifts).argsort(kind="stable")
        ranked = zip(order.tolist(), lifts[order].round(2).tolist(), strict=True)
        return dict(islice(((words[i], lift) for i, lift in ranked if lift >= _MIN_LOG_LIFT), _MAX_NEIGHBORS))


def _find_scan_limit(df: NDArray[np.int64], stems_per_document: float) -> int:
    """Return the greatest number of documents per stem that keeps the product within its cost limit."""
    limit = int(df.max(initial=0))
    while (
        limit > _MIN_SCANNED_DOCUMENTS
        and np.minimum(df[df > 1], limit).sum() * stems_per_document > _MAX_MULTIPLICATIONS
    ):
        limit = limit * 3 // 4
    return limit


def _select_largest(values: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    return (-values).argpartition(count)[:count] if len(values) > count else np.arange(len(values))
