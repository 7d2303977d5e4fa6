"""The extended glosses of a corpus's senses as a sparse matrix, for scoring all senses at once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, islice
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.lexicon import Lexicon, Synset
from expander.lexicon.hierarchy import get_first_lemma
from expander.senses.extended_gloss import extract_content_words, get_language_stemmer, list_gloss_sections
from expander.text.index_tokenizer import get_stemmer
from expander.tuner.corpus import Corpus, count_documents
from expander.tuner.lemmas import CorpusLemma
from expander.tuner.tokenization import tokenize_corpus

_IDF_SAMPLE_SIZE = 8000
"""The number of synsets on which stems' IDF is measured. Reading all would dominate a small index's time."""


class GlossMatrix:
    """Has a row for each sense of the ambiguous `lemmas` and `extra_senses`, and a column per stem."""

    def __init__(
        self,
        lexicon: Lexicon,
        corpus: Corpus,
        lemmas: Mapping[str, CorpusLemma],
        extra_senses: Iterable[str] = (),
    ) -> None:
        self._lexicon, self._corpus = lexicon, corpus
        self._columns: dict[str, int] = defaultdict(count().__next__)
        senses = (sense for lemma in lemmas.values() if len(lemma.priors) > 1 for sense in lemma.priors)
        self.rows = {sense: row for row, sense in enumerate(dict.fromkeys([*senses, *extra_senses]))}

        # Synsets recur in many glosses, so each of their fields is tokenized once.
        text_rows: dict[tuple[str, str], int] = {}
        texts: list[str] = []
        cells: list[int] = []
        weights: list[float] = []
        is_sense_stem: list[bool] = []
        row_bounds = [0]
        for synset in map(lexicon.synsets.__getitem__, self.rows):
            for synsets, field, weight, _ in list_gloss_sections(lexicon, synset, 2):
                for other in synsets:
                    cells.append(text_rows.setdefault((other.id, field), len(texts)))
                    if cells[-1] == len(texts):
                        texts.append(_join_fields(other, [field]))
                weights += [weight / sqrt(len(synsets))] * len(synsets)
                is_sense_stem += [
                    field == "lemmas" or (field == "definition" and synsets[0] is synset)
                ] * len(synsets)
            row_bounds.append(len(cells))
        sampled_ids = islice(lexicon.synsets, 0, None, len(lexicon.synsets) // _IDF_SAMPLE_SIZE + 1)
        sampled = [
            _join_fields(lexicon.synsets[id], ("lemmas", "definition", "examples")) for id in sampled_ids
        ]
        all_stems = self._build_incidence_matrix([*texts, *sampled])
        text_stems, shape = all_stems[: len(texts)], (len(self.rows), len(texts))

        self.idf: NDArray[np.float64] = np.log(
            (len(sampled) + 1) / (count_documents(all_stems[len(texts) :]) + 0.5)
        )
        self.vectors = csr_array(
            csr_array((np.array(weights, np.float32), cells, row_bounds), shape) @ text_stems
        )
        """TF-IDF rows of unit length."""
        self.vectors.data *= self.idf[self.vectors.indices]
        self.vectors.data /= np.sqrt(self.vectors.power(2).sum(axis=1)).repeat(np.diff(self.vectors.indptr))
        self._sense_stems = csr_array(
            csr_array((np.array(is_sense_stem, np.int32), cells, row_bounds), shape) @ text_stems
        )
        self.word_columns = self._map_words(lemmas)
        """The column of each of `Corpus.words`, or -1."""

    def get_row(self, sense_id: str) -> tuple[NDArray[np.int32], NDArray[np.floating]]:
        """Return the columns and values of a sense's vector, without the cost of slicing a sparse matrix."""
        row = self.rows[sense_id]
        span = slice(self.vectors.indptr[row], self.vectors.indptr[row + 1])
        return self.vectors.indices[span], self.vectors.data[span]

    def list_sense_stems(self) -> dict[str, str]:
        """Return the corpus's stems in each sense's definition and in its gloss's lemmas, between spaces."""
        stem = get_stemmer(self._corpus.stemmer)
        column_stems = defaultdict(set)
        for word, column in zip(self._corpus.words, self.word_columns.tolist(), strict=True):
            if column >= 0:
                column_stems[column].add(stem(word))
        columns, bounds = self._sense_stems.indices.tolist(), self._sense_stems.indptr.tolist()
        sense_stems = {
            sense: set().union(
                *(column_stems.get(column, ()) for column in columns[bounds[row] : bounds[row + 1]])
            )
            for sense, row in self.rows.items()
        }
        return {sense: f" {' '.join(sorted(stems))} " for sense, stems in sense_stems.items() if stems}

    def _map_words(self, lemmas: Mapping[str, CorpusLemma]) -> NDArray[np.int32]:
        """Outside the wordnet's language, a word is translated by the head word of its leading sense."""
        words = self._corpus.words
        if self._corpus.language != self._lexicon.language:
            words = [""] * len(words)
            for lemma in reversed(list(lemmas.values())):
                translation = get_first_lemma(self._lexicon.synsets[next(iter(lemma.priors))])
                for form in lemma.forms:
                    words[form] = translation.lower().split()[-1]
        return np.array([self._columns.get(stem, -1) for stem in self._stem_words(words)], np.int32)

    def _stem_words(self, words: Iterable[str]) -> list[str]:
        """Return each content word's stem, and an empty string for any other word."""
        language = self._lexicon.language
        stem = get_language_stemmer(language)
        return [stem(word) if extract_content_words(word, language) else "" for word in words]

    def _build_incidence_matrix(self, texts: Sequence[str]) -> csr_array[np.int32]:
        """Return a binary text-by-stem matrix, and assign the stems their columns."""
        words, tokens, bounds = tokenize_corpus(texts)
        columns = np.array(
            [self._columns[stem] if stem else -1 for stem in self._stem_words(words)], np.int32
        )[tokens]
        rows = np.arange(len(texts), dtype=np.int32).repeat(np.diff(bounds))[columns >= 0]
        matrix = csr_array(
            (np.ones(len(rows), np.int32), (rows, columns[columns >= 0])), (len(texts), len(self._columns))
        )
        matrix.data[:] = 1
        return matrix


def _join_fields(synset: Synset, fields: Iterable[str]) -> str:
    return " ".join(
        synset.definition if field == "definition" else " ".join(getattr(synset, field)) for field in fields
    )
