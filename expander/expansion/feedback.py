"""Term feedback: the most characteristic words of a first pass's top hits, added as context.

It re-ranks where the profile has no term vectors, and never adds a document.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import exp, hypot, log
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from expander.expansion.model import Addition, Expansion
from expander.lexicon import Lexicon
from expander.lexicon.morphology import find_readings
from expander.profile import Profile
from expander.profile.model import MIN_DOCUMENT_FREQUENCY
from expander.text.index_tokenizer import get_stemmer, tokenize_index_terms
from expander.text.stop_words import get_stop_words

FEEDBACK_HIT_COUNT = 10
_TERM_COUNT = 32
_MAX_HIT_CHARACTERS = 20_000
_MAX_CACHED_TERMS = 32_768
_SCORE_TEMPERATURE = 0.22
"""A hit whose score is lower than the best by this share has 1/e of its weight."""
_IDF_EXPONENT = 0.3
"""Small, because the engine multiplies by the IDF again."""
_TERM_WEIGHT_EXPONENT = 0.8
_QUERY_LENGTH_EXPONENT = 0.35
"""The norm of the added boosts is the number of query terms to this power."""
_MIN_LENGTH_RATIO = 8
"""Hits with fewer terms than this for each query term mostly repeat the query, so their terms weigh less."""


class _TermInfo(NamedTuple):
    stem: str
    importance: float
    is_attested: bool
    """At least `MIN_DOCUMENT_FREQUENCY` sampled documents contain the word."""


class _RelevanceModel(NamedTuple):
    stem_weights: dict[str, float]
    word_counts: dict[str, Counter[str]]
    """For each stem, the number of hits that contain each of its words."""
    mean_term_count: float


_term_caches: WeakKeyDictionary[Profile | Lexicon, dict[str, dict[str, _TermInfo]]] = WeakKeyDictionary()
"""By language and word. The keys are weak, so that a reloaded profile is freed."""


def add_feedback_terms(
    expansion: Expansion, hits: Sequence[tuple[float, str]], profile: Profile | None, lexicon: Lexicon
) -> Expansion:
    """Return `expansion` with context terms from `hits`, which are scores and texts."""
    if max((score for score, _ in hits), default=0.0) <= 0:
        return expansion
    language = expansion.target_language or expansion.language
    stop_words, blocked_words = get_stop_words(language), lexicon.get_vocabulary(language).blocked_words
    term_cache = _term_caches.setdefault(profile or lexicon, {}).setdefault(language, {})
    if len(term_cache) > _MAX_CACHED_TERMS:
        term_cache.clear()

    def get_info(word: str) -> _TermInfo:
        if (info := term_cache.get(word)) is None:
            info = term_cache[word] = _get_term_info(lexicon, language, profile, word)
        return info

    model = _estimate_model(hits, stop_words, get_info)

    tokens = (token for word in expansion.iter_words() for token in tokenize_index_terms(word.text.lower()))
    query_stems = {get_info(token).stem for token in tokens if token not in stop_words}
    # An alternative that also scored as context could outrank its typed word.
    excluded_stems = query_stems | {
        get_info(a.text).stem for w in expansion.iter_words() for a in w.alternatives
    }
    weights: dict[str, float] = {}
    for stem in sorted(model.stem_weights.keys() - excluded_stems, key=lambda s: (-model.stem_weights[s], s)):
        word, hit_count = model.word_counts[stem].most_common(1)[0]
        is_frequent = hit_count >= MIN_DOCUMENT_FREQUENCY or get_info(word).is_attested
        if word.isalpha() and word not in blocked_words and is_frequent:
            weights[word] = model.stem_weights[stem] ** _TERM_WEIGHT_EXPONENT
            if len(weights) == _TERM_COUNT:
                break
    if not weights or not query_stems:
        return expansion

    length_factor = min(1.0, model.mean_term_count / len(query_stems) / _MIN_LENGTH_RATIO) ** 2
    scale = len(query_stems) ** _QUERY_LENGTH_EXPONENT * length_factor / hypot(*weights.values())
    additions = (
        Addition(
            word,
            "context",
            scale * weight,
            "feedback",
            "common in the best hits",
            scored=True,
            from_index=True,
        )
        for word, weight in weights.items()
    )
    return replace(expansion, context=(*expansion.context, *additions))


def _estimate_model(
    hits: Sequence[tuple[float, str]], stop_words: frozenset[str], get_info: Callable[[str], _TermInfo]
) -> _RelevanceModel:
    """Sum the hits' unit term vectors, each weighted by its score."""
    best_score = max(score for score, _ in hits)
    stem_weights: dict[str, float] = defaultdict(float)
    word_counts: dict[str, Counter[str]] = defaultdict(Counter)
    term_count = 0
    for score, text in hits:
        frequencies: dict[str, int] = defaultdict(int)
        importances = {}
        for word, count in Counter(tokenize_index_terms(text[:_MAX_HIT_CHARACTERS].lower())).items():
            if len(word) > 1 and word not in stop_words:
                stem, importance, _ = get_info(word)
                importances[stem] = importance
                frequencies[stem] += count
                word_counts[stem][word] += 1
        vector = {stem: importances[stem] * count / (count + 2) for stem, count in frequencies.items()}
        hit_weight = exp((score / best_score - 1) / _SCORE_TEMPERATURE) / (hypot(*vector.values()) or 1)
        for stem, value in vector.items():
            stem_weights[stem] += hit_weight * value
        term_count += len(vector)
    return _RelevanceModel(stem_weights, word_counts, term_count / len(hits))


def _get_term_info(lexicon: Lexicon, language: str, profile: Profile | None, word: str) -> _TermInfo:
    if profile:
        stem_class, stats = profile.get_stem_class(word), profile.get_stats(word)
        idf = profile.compute_idf(stem_class.df if stem_class else 0)
        importance = (idf * exp(profile.get_burstiness(stem_class))) ** _IDF_EXPONENT
        return _TermInfo(
            profile.stem(word), importance, bool(stats and stats.form_df >= MIN_DOCUMENT_FREQUENCY)
        )
    # Without a profile, the wordnet's tag counts approximate the IDF.
    readings = find_readings(lexicon.get_vocabulary(language), word)
    tag_count = max((sum(sense.count for sense in entry.senses) for _, entry in readings), default=0)
    stem = get_stemmer("porter" if language == "en" else "")(word)
    return _TermInfo(stem, max(1.0, log(2000 / (tag_count + 5))) ** _IDF_EXPONENT, False)
