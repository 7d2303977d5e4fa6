"""Estimating how often a word is a name in an index, from brand fields and from capitalization."""

import re
from collections import Counter
from collections.abc import Iterable

from expander.text.index_tokenizer import tokenize_index_terms
from expander.text.languages import LANGUAGES_WITH_CAPITALIZED_NOUNS
from expander.text.stop_words import get_stop_words
from expander.tuner.corpus import Corpus

_MIN_SHARE = 0.05
_AMBIGUOUS_CAPITAL_WEIGHT = 0.2
"""How much a capital that starts a sentence, or is in title case, counts against the word being a name."""
_SENTENCE_END = re.compile(r"[.!?:;]\s|\s[-\u2013\u2014|]\s|[\n\"\u201c(\u2022*]")


class BrandCounts:
    """Counts the documents whose brand fields contain each word."""

    def __init__(self) -> None:
        self.total: Counter[str] = Counter()
        self.absent_from_prose: Counter[str] = Counter()

    def add_document(self, brands: str, prose: str) -> None:
        if words := set(tokenize_index_terms(brands.lower())):
            lower_prose = prose.lower()
            self.total.update(words)
            self.absent_from_prose.update(word for word in words if word not in lower_prose)


def compute_name_shares(corpus: Corpus, brands: BrandCounts | None = None) -> dict[str, float]:
    """Return, for each word that is a name in some documents, the share of its documents where it is."""
    stop_words = get_stop_words(corpus.language or "")
    shares = {}
    if corpus.language not in LANGUAGES_WITH_CAPITALIZED_NOUNS:
        shares = _measure_capitalization(corpus.excerpts, stop_words)
    if brands:
        for word, brand_df in brands.total.items():
            stats = corpus.stats.get(word)
            df = max(brand_df, (stats.form_df if stats else 0) + brands.absent_from_prose[word])
            shares[word] = max(shares.get(word, 0.0), brand_df / df)
    return {
        word: round(share, 2)
        for word, share in sorted(shares.items())
        if share >= _MIN_SHARE and word not in stop_words
    }


def _measure_capitalization(texts: Iterable[str], stop_words: frozenset[str]) -> dict[str, float]:
    """Compare the documents that capitalize a word inside a lower-case sentence with its other documents."""
    name_df: Counter[str] = Counter()
    lower_case_df: Counter[str] = Counter()
    ambiguous_df: Counter[str] = Counter()
    for text in texts:
        names, lower_case, capitalized = set[str](), set[str](), set[str]()
        for sentence in _SENTENCE_END.split(text):
            tokens = tokenize_index_terms(sentence)
            lower_case_words = [token for token in tokens if token.islower() and token not in stop_words]
            capitalized_words = [token for token in tokens if token[0].isupper()]
            lower_case.update(lower_case_words)
            capitalized.update(map(str.lower, capitalized_words))
            inner_words = [
                token.lower() for token in tokens[1:] if token[0].isupper() and not token.isupper()
            ]
            if len(lower_case_words) >= len(inner_words):
                names.update(inner_words)
        # A document that also has the word in lower case capitalized it for another reason.
        name_df.update(names - lower_case)
        lower_case_df.update(lower_case)
        ambiguous_df.update(capitalized - names - lower_case)
    return {
        word: df / (df + lower_case_df[word] + _AMBIGUOUS_CAPITAL_WEIGHT * (ambiguous_df[word] + 1))
        for word, df in name_df.items()
    }
