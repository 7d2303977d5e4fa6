"""Estimates, from a profile's sample, of the statistics by which the engine scores a word or phrase."""

from functools import lru_cache, partial
from math import log
from typing import NamedTuple

from expander.profile import Profile
from expander.text.index_tokenizer import tokenize_index_terms

_FIELD_IDF_TOLERANCE = 1.3
"""Per-field counts are noisy, and may use part of the margin between an alternative and its query word."""


class TermStatistics(NamedTuple):
    term: str
    """Words with the same term are known to match each other."""
    df: int
    """In the sample."""
    scanned_count: int
    """The sampled documents that the engine reads for it. For a phrase, those of its rarest word."""
    idf: float
    unstemmed_idf: float
    """The IDF in a field that does not stem. It equals `idf` if the fields' analyzer is known."""
    field_idfs: tuple[float, ...] = ()
    """In the shortest field and in the others, or 0 if absent. The engine scores each field separately."""

    def compute_boost_cap(self, other: TermStatistics) -> float:
        """Return the boost, at most 1, at which `other` scores no more than this term."""
        pairs = zip(self.field_idfs, other.field_idfs, strict=False)
        field_caps = [_FIELD_IDF_TOLERANCE * idf / other_idf for idf, other_idf in pairs if idf and other_idf]
        return min(1.0, self.idf / other.idf, self.unstemmed_idf / other.unstemmed_idf, *field_caps)


class TermStatisticsProvider:
    def __init__(self, profile: Profile) -> None:
        analysis = profile.analysis
        self.document_count = max(profile.about.documents, analysis.documents, 1)
        self.sample_size = max(analysis.documents, 1)
        self.always_stemmed = analysis.analyzers_agree and analysis.stems
        self.get = lru_cache(8_192)(partial(_compute_statistics, profile))
        """Takes a text, and whether the fields are known to stem."""


def _compute_statistics(profile: Profile, text: str, stemmed: bool) -> TermStatistics:
    words = [text] if text.isalpha() else tokenize_index_terms(text) or [text]
    parts = [_compute_word_statistics(profile, word, stemmed) for word in words]
    content_parts = [part for word, part in zip(words, parts, strict=True) if word not in profile.stop_words]
    if len(words) == 1 or not content_parts:
        return parts[0]
    # The engine sums the IDFs of a phrase's words.
    stats = profile.get_stats(text)
    return TermStatistics(
        " ".join(part.term for part in parts),
        stats.df if stats else 0,
        min(part.df for part in content_parts),
        sum(part.idf for part in content_parts),
        sum(part.unstemmed_idf for part in content_parts),
    )


def _compute_word_statistics(profile: Profile, word: str, stemmed: bool) -> TermStatistics:
    stats, analysis = profile.get_stats(word), profile.analysis
    if stemmed and not analysis.stems:
        term, stem_class = profile.stem(word), profile.get_stem_class(word)
        df = surface_df = stem_class.df if stem_class else 0
    elif not stats:
        term, df, surface_df = profile.stem(word) if stemmed else word, 0, 0
    elif stemmed or analysis.analyzers_agree:
        term, df, surface_df = stats.term, stats.df, stats.df
    else:
        term, df, surface_df = word, stats.df, stats.form_df
    field_dfs = stats.by_field if stats and len(profile.about.fields) > 1 else ()
    field_idfs = tuple([_estimate_idf(profile, field_df) if field_df else 0.0 for field_df in field_dfs])
    return TermStatistics(
        term, df, df, _estimate_idf(profile, df), _estimate_idf(profile, surface_df), field_idfs
    )


def _estimate_idf(profile: Profile, df: int) -> float:
    sample_size = max(profile.analysis.documents, 1)
    document_count = max(profile.about.documents, sample_size)
    # A word that occurs once in the sample may occur only once in the index.
    return log((document_count + 1) / (1.5 + max(df - 1, 0) * document_count / sample_size))
