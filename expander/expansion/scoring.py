"""From features to strengths and boosts."""

from collections.abc import Mapping, Sequence
from math import exp

from expander.expansion.features import Features
from expander.weights import (
    COVERAGE_QUERY_LENGTH,
    MAX_STRENGTH,
    MAX_TERM_SCORE_DEVIATION,
    MIN_COVERAGE,
    Weights,
)


def compute_linear_score(model: Mapping[str, float], features: Features) -> float:
    return sum([weight * features[name] for name, weight in model.items()])


def score_candidate(features: Features, weights: Weights) -> float:
    """Return a candidate's strength: its score as a share of the query word's."""
    return MAX_STRENGTH / (1 + exp(-compute_linear_score(weights.candidate, features)))


def score_terms(features: Sequence[Features], weights: Weights) -> list[float]:
    """Return the boost of each content word. Only the differences between a query's words matter."""
    scores = [compute_linear_score(weights.term, term_features) for term_features in features]
    mean, limit = sum(scores) / len(scores), MAX_TERM_SCORE_DEVIATION
    return [weights.word * exp(max(-limit, min(score - mean, limit))) for score in scores]


def compute_coverage_share(word_count: int, weights: Weights) -> float:
    """Return the constant for containing one of `word_count` words, per unit of its boost and IDF.

    A short query asks for all of its words, but BM25 lets the repeats of one make up for lacking another.
    """
    if word_count < 2:
        return 0.0
    share = weights.coverage * min(1.0, COVERAGE_QUERY_LENGTH / word_count) ** 2
    return share if share >= MIN_COVERAGE else 0.0


def score_phrase(features: Features, weights: Weights, first_boost: float, second_boost: float) -> float:
    return exp(compute_linear_score(weights.phrase, features)) * float((first_boost * second_boost) ** 0.5)
