"""The features of the linear models in `Weights`. To add one, write its function, list it, and refit."""

from collections.abc import Callable, Mapping, Sequence
from math import log, sqrt
from operator import attrgetter

from msgspec import Struct

from expander.expansion.candidates import Candidate
from expander.expansion.context import ExpansionContext
from expander.expansion.evidence import Evidence
from expander.expansion.terms import WordAnalysis
from expander.profile import Profile, WordStats
from expander.senses.vector_cache import Vector
from expander.text.index_tokenizer import tokenize_index_terms

type Features = dict[str, float]

_CHANCE_COSINE = 0.05
_DIRECTION_SMOOTHING = 0.05


class WordProfile(Struct, gc=False):
    """What a profile records about a query word."""

    stem: str
    first_stats: WordStats | None
    last_stats: WordStats | None
    """Of its first and last index terms, which differ if it is hyphenated."""
    is_hyphenated: bool
    df: int
    idf: float
    """Of its rarest index term, in the sample."""
    burstiness: float
    title_affinity: float
    verb_probability: float
    associates: dict[str, float]
    centroid: Vector | None
    """The direction from the mean vector of all documents to that of its own."""


class TermInQuery(Struct, gc=False):
    word: WordProfile
    words: Sequence[WordProfile]
    """The query's content words, itself included."""
    query_vector: Vector | None


def build_word_profile(context: ExpansionContext, profile: Profile, word: WordAnalysis) -> WordProfile:
    terms = [word.key] if word.key.isalpha() else tokenize_index_terms(word.key) or [word.key]
    rarest_term = max(terms, key=profile.get_idf) if len(terms) > 1 else terms[0]
    stem_class, vectors = profile.get_stem_class(rarest_term), context.document_vectors
    centroid = vectors.get_centroid(rarest_term) if vectors else None
    df = stats.df if (stats := profile.get_stats(rarest_term)) else 0
    return WordProfile(
        profile.stem(word.key),
        profile.get_stats(terms[0]),
        profile.get_stats(terms[-1]),
        len(terms) > 1,
        df,
        profile.compute_idf(df),
        profile.get_burstiness(stem_class),
        stem_class.lead_lift if stem_class else 0.0,
        sum([meaning.probability for meaning in word.meanings if meaning.sense.id[-1] == "v"]),
        stem_class.associates if stem_class else {},
        _compute_direction(centroid - vectors.mean) if vectors and centroid is not None else None,
    )


def _compute_direction(offset: Vector) -> Vector:
    """Return nearly a unit vector. A word whose documents are average gets a shorter one."""
    direction: Vector = (offset / (sqrt(offset @ offset) + _DIRECTION_SMOOTHING)).astype("float16")
    return direction


def compute_redundancy(term: TermInQuery) -> float:
    """Another query word occurs in much the same documents, so BM25 would count one concept twice."""
    word, cosine = term.word, _CHANCE_COSINE
    for other in term.words:
        cosine = max(cosine, word.associates.get(other.stem, 0.0), other.associates.get(word.stem, 0.0))
    return 3 * sqrt(cosine)


def compute_topicality(term: TermInQuery) -> float:
    """The word's documents resemble the whole query, which those of `interested` or `please` do not."""
    if term.word.centroid is None or term.query_vector is None:
        return 0.0
    return 5 * round(float(term.word.centroid @ term.query_vector), 2)


def compute_repetition(term: TermInQuery) -> float:
    """The query repeats the word, and each repetition is a clause."""
    return log(sum([other.stem == term.word.stem for other in term.words]))


TERM_FEATURES: Mapping[str, Callable[[TermInQuery], float]] = {
    "burstiness": attrgetter("word.burstiness"),
    "title_affinity": attrgetter("word.title_affinity"),
    "verb_probability": attrgetter("word.verb_probability"),
    "hyphenation": attrgetter("word.is_hyphenated"),
    "redundancy": compute_redundancy,
    "topicality": compute_topicality,
    "repetition": compute_repetition,
}


def compute_equivalence(candidate: Candidate, evidence: Evidence) -> float:
    """The probability of the senses under which it is a synonym or a derived word."""
    is_equivalent = candidate.relation.role == "equivalent" and candidate.relation.evidence != "strong"
    return sqrt(evidence.sense_probability) if is_equivalent else 0.0


def compute_confidence(candidate: Candidate, evidence: Evidence) -> float:
    """It is an equivalent, and has that sense where a document uses it."""
    return compute_equivalence(candidate, evidence) * sqrt(candidate.sense_prior)


def compute_rarity(_: Candidate, evidence: Evidence) -> float:
    """The query word's IDF. Documents seldom paraphrase a common word."""
    return evidence.term_statistics.idf / 6 - 0.7 if evidence.term_statistics else 0.0


CANDIDATE_FEATURES: Mapping[str, Callable[[Candidate, Evidence], float]] = {
    "bias": lambda *_: 1.0,
    "lift": lambda _, evidence: evidence.lift / 3,
    "equivalence": compute_equivalence,
    "confidence": compute_confidence,
    "rarity": compute_rarity,
    "document_similarity": lambda _, evidence: min((evidence.document_similarity or 0.5), 1.5) - 0.5,
}


def extract_features(candidate: Candidate, evidence: Evidence) -> Features:
    return {name: feature(candidate, evidence) for name, feature in CANDIDATE_FEATURES.items()}


def extract_term_features(term: TermInQuery) -> Features:
    return {name: feature(term) for name, feature in TERM_FEATURES.items()}


def extract_phrase_features(profile: Profile, first: WordStats, second: WordStats, gap: int) -> Features:
    """`cohesion` is high if the words seldom occur apart, so that the phrase adds little to them."""
    pair_df = profile.get_pair(first.term, second.term, gap)[0]
    rarity = (profile.compute_idf(first.df) + profile.compute_idf(second.df)) / 6 - 1
    return {
        "bias": 1.0,
        "rarity": min(rarity, 1.5),
        "cohesion": sqrt(pair_df / (min(first.df, second.df) + 3)),
    }
