"""Look-ups in one profile."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from expander.encoder import Encoder
from expander.profile.model import (
    FORMAT,
    KIND,
    LanguageSection,
    ProfileHeader,
    StemClass,
    WordStats,
    format_table_name,
)
from expander.profile.vectors import ProfileVectors, VectorArrays
from expander.storage.file_format import Store, Table
from expander.text.index_tokenizer import (
    format_pair_key,
    get_spelling_keys,
    get_stemmer,
    tokenize_index_terms,
)
from expander.text.stop_words import get_stop_words

_MIN_MEAN_REPETITION = 1.3
"""In an index of titles hardly any term repeats, and a chance repeat must not count as burstiness."""
_MAX_BURSTINESS = 3.0
_CACHED_RECORDS = 512
"""The stages of one query read the same few records."""


def open_profile_store(path: Path) -> Store:
    return Store(path, kind=KIND, version=FORMAT, remedy="Run `expander tune` again.")


class Profile:
    """A memory-mapped profile. It is immutable, so threads may share it. Words are in lower case.

    The look-ups cover the fields in `about.language`. `get_language_profile` covers the other fields.
    """

    def __init__(
        self, path: Path, store: Store | None = None, section: LanguageSection | None = None
    ) -> None:
        """Open `path`, or read the already open `store`. `section` selects a secondary language."""
        self._store = store or open_profile_store(path)
        self._section = section
        header = self._store.read_metadata(ProfileHeader)
        self.path = path
        self.format = self._store.format
        self.name = header.about.name
        self.about = header.about
        if section:
            self.about = replace(self.about, language=section.language, fields=section.fields, categories=())
        self.analysis = (section or header).analysis
        self.stop_words = get_stop_words(self.about.language or "")
        self.stem = lru_cache(_CACHED_RECORDS)(get_stemmer(self.analysis.stemmer))
        self._mean_burstiness = math.log(max(self.analysis.repetition + 0.1, _MIN_MEAN_REPETITION))
        self._words = self._open_table("words", WordStats)
        self._get_word_stats = lru_cache(_CACHED_RECORDS)(self._words.get)
        self._get_stem_class = lru_cache(_CACHED_RECORDS)(self._open_table("families", StemClass).get)
        self._pairs = self._open_table("pairs", tuple[int, int])
        self._postings = self._open_table("postings", bytes)
        self._sense_stems = self._open_table("clues", str)
        self._priors = self._open_table("priors", dict[str, float])
        self._spellings = self._open_table("spellings", str)
        self._quantities = self.get_table("quantities", tuple[int, int])
        self._name_shares = self.get_table("name_shares", float)
        self._sections = (
            {} if section else {s.language: Profile(path, self._store, s) for s in header.sections}
        )

    def _get_stored_name(self, name: str) -> str:
        return format_table_name(name, self._section.language) if self._section else name

    def _open_table[T](self, name: str, record_type: type[T]) -> Table[T]:
        return self._store.get_table(self._get_stored_name(name), record_type)

    def get_table[T](self, name: str, record_type: type[T]) -> Table[T] | None:
        """Return an optional table, such as a precomputed one, or None if the profile lacks it."""
        return self._open_table(name, record_type) if self._get_stored_name(name) in self._store else None

    def get_language_profile(self, language: str | None) -> Profile | None:
        """Return the statistics of the fields in `language`, or None if no field has that language."""
        return self if language == self.about.language else self._sections.get(language)

    def get_vectors(self, encoder: Encoder | None) -> ProfileVectors | None:
        """Return the document and term vectors, or None unless they were made with `encoder`'s weights."""
        if encoder and (self.about.encoder or "").endswith(f"@{encoder.fingerprint}") and self._vector_arrays:
            return ProfileVectors(self._vector_arrays, self._find_term, self._list_documents)
        return None

    @cached_property
    def _vector_arrays(self) -> VectorArrays | None:
        if (term_rows := self.get_table("term_rows", int)) is None:
            return None
        return VectorArrays(term_rows, lambda name: self._store.get_array(self._get_stored_name(name)))

    def _find_term(self, word: str) -> str | None:
        stats = None if word in self.stop_words else self.get_stats(word)
        return stats.term if stats else None

    def _list_documents(self, text: str) -> array[int]:
        return self._read_postings(text)[0]

    def __contains__(self, word: str) -> bool:
        """Tell whether the sample contains this exact word form."""
        return word in self._words

    def get_stats(self, word: str) -> WordStats | None:
        """Return the counts of a word or phrase. None means that the sample lacks it; the index may not."""
        if stats := self._get_word_stats(word):
            return stats
        if not word.isalpha() and (tokens := tokenize_index_terms(word)) != [word]:
            return self.get_stats(tokens[0]) if len(tokens) == 1 else self._get_phrase_stats(tokens)
        if self.analysis.stems and (stem_class := self.get_stem_class(word)):
            return replace(self._words[next(iter(stem_class.forms))], form_df=0)
        return None

    def _get_phrase_stats(self, tokens: list[str]) -> WordStats | None:
        """Bound a phrase's counts by those of its rarest pair of adjacent content words."""
        terms = []
        for position, token in enumerate(tokens):
            if token not in self.stop_words:
                if not (stats := self.get_stats(token)):
                    return None
                terms.append((position, stats.term))
        counts = min((self.get_pair(a, b, j - i - 1) for (i, a), (j, b) in pairwise(terms)), default=(0, 0))
        df, cf = max(counts, self.get_quantity(*tokens)) if len(tokens) == 2 else counts
        return WordStats(" ".join(term for _, term in terms), df, cf, df) if df else None

    def get_pair(self, first: str, second: str, gap: int = 0) -> tuple[int, int]:
        """Return the df and cf of two terms that are `gap` stop words apart. Rare pairs give zeros."""
        return self._pairs.get(format_pair_key(first, second, gap)) or (0, 0)

    def get_quantity(self, number: str, unit: str) -> tuple[int, int]:
        """Return the df and cf of a number followed by a word, both as written: `16 gb`, `4 in`, `2-door`.

        Unlike `get_pair`, it also counts stop words and pairs that only one document contains.
        """
        return (self._quantities and self._quantities.get(format_pair_key(number, unit, 0))) or (0, 0)

    def get_name_share(self, word: str) -> float:
        """Return the share of a word's documents in which it is a name, by brand fields and capitals."""
        return (self._name_shares and self._name_shares.get(word)) or 0.0

    def get_idf(self, word: str) -> float:
        """Return BM25's inverse document frequency. A word that the sample lacks counts as the rarest."""
        stats = self.get_stats(word)
        return self.compute_idf(stats.df if stats else 0)

    def compute_idf(self, df: float) -> float:
        """Return the inverse document frequency for a document frequency of `df` in the sample."""
        return math.log((self.analysis.documents + 1) / (df + 0.5))

    def get_stem_class(self, word: str) -> StemClass | None:
        """Return the statistics of all the words that share this word's stem."""
        return self._get_stem_class(self.stem(word))

    def get_burstiness(self, stem_class: StemClass | None) -> float:
        """Return a stem's burstiness: its log frequency in the documents that contain it. The mean is 1."""
        if not stem_class:
            return 1.0
        burstiness = math.log((stem_class.cf + 1) / (stem_class.df + 0.75)) / self._mean_burstiness
        return min(burstiness, _MAX_BURSTINESS)

    def get_sense_stems(self, sense_id: str) -> str:
        """Return the stems of a sense's extended gloss that the sample contains, each between spaces."""
        return self._sense_stems.get(sense_id) or ""

    def find_similar_spellings(self, word: str, edits: int) -> list[str]:
        """Return frequent words within `edits` of `word`'s length that share its first or last letter."""
        lengths = range(len(word) - edits, len(word) + edits + 1)
        keys = (key for length in lengths for key in get_spelling_keys(word, length))
        return " ".join(self._spellings.get(key) or "" for key in keys).split()

    def get_priors(self, lemma: str) -> dict[str, float] | None:
        """Return the probability of each of a lemma's senses in this index, by sense id."""
        return self._priors.get(lemma)

    def count_cooccurrences(self, word: str, others: Iterable[str]) -> list[int]:
        """Count, for each of `others`, the documents that contain both it and `word`.

        The postings of a frequent term are a random subset, so its counts are estimates.
        """
        postings, complete_until = self._read_postings(word)
        documents = set(postings)
        counts = []
        for other in others:
            other_postings, other_complete_until = self._read_postings(other)
            limit = min(complete_until, other_complete_until)
            shared_count = len(documents.intersection(other_postings[: bisect_right(other_postings, limit)]))
            counts.append(round(shared_count * self.analysis.documents / limit) if shared_count else 0)
        return counts

    def _read_postings(self, text: str) -> tuple[array[int], int]:
        """Return the 1-based numbers of the documents that contain a word, or all the words of a phrase.

        Long lists are truncated. The second result is the number up to which the list is complete.
        """
        stats = self.get_stats(text)
        numbers = array("I", (stats and self._postings.get(stats.term)) or b"")
        if stats and " " in stats.term and not numbers:
            parts = [self._read_postings(w) for w in tokenize_index_terms(text) if w not in self.stop_words]
            shared = set(parts[0][0]).intersection(*(postings for postings, _ in parts[1:]))
            return array("I", sorted(shared)), min(limit for _, limit in parts)
        is_truncated = stats and numbers and len(numbers) < stats.df
        return numbers, numbers[-1] if is_truncated else self.analysis.documents

    @cached_property
    def words(self) -> list[str]:
        """The alphabetic words of at least `MIN_DOCUMENT_FREQUENCY` documents, most frequent first."""
        return self._spellings["all"].split()
