"""NLTK's own reader on the bundled WordNet, as the peer of the look-up benchmarks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from nltk.corpus.reader.wordnet import WordNetCorpusReader

from expander.builder.database import BUNDLED, copy_database


class _OfflineReader(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """NLTK's map to WordNet 3.0 needs a downloaded corpus. Skipping it only shortens NLTK's time."""


@contextmanager
def load_nltk_wordnet() -> Iterator[WordNetCorpusReader]:
    with copy_database(BUNDLED) as directory, warnings.catch_warnings(action="ignore"):
        yield _OfflineReader(str(directory), None)
