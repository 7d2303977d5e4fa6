"""Re-scoring a search's top hits by the profile's term vectors, with no encoder call for any document."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expander.encoder import Vectors, normalize_vectors
from expander.expansion.model import Expansion
from expander.expansion.pipeline import ExpansionPipeline
from expander.search.lead_coverage import compute_lead_coverages
from expander.text.words import normalize_key
from expander.weights import FeedbackWeights

WINDOW_SIZE = 50
_NEIGHBOR_COUNT = 5
_MAX_CONTRASTED_SENSES = 64
"""Bounds the glosses that one search may encode."""
_MAX_AFFINITY = 0.9
"""Below 1, so that a hit never overtakes the neighbors that raise its score."""


class WindowFeatures(NamedTuple):
    """What the weights apply to, with one row for each hit."""

    relative_scores: NDArray[np.float64]
    query_similarities: Vectors
    vector_similarities: Vectors
    term_similarities: Vectors
    lead_coverages: NDArray[np.float64]


def _build_query_vector(pipeline: ExpansionPipeline, expansion: Expansion) -> Vectors | None:
    """Return the query's unit vector, centered on the index's mean. None if there are no vectors.

    The vector of an ambiguous word resembles the documents of all its senses. So the more of the query
    consists of refined words, the more its vector is replaced by the difference between the glosses of the
    chosen senses and those of the others.
    """
    context, text_vector = pipeline.context, pipeline.encode_query(expansion)
    if text_vector is None or not context.vectors or not context.document_vectors:
        return None
    vector = normalize_vectors(text_vector - context.document_vectors.mean)
    refined_words = [word for word in expansion.iter_words() if word.chosen]
    contrasts = []
    for word in refined_words:
        entry = context.vocabulary.entries.get(normalize_key(word.lemma))
        other_ids = [sense.id for sense in (entry.senses if entry else ()) if sense.id not in word.chosen]
        if other_ids := other_ids[: _MAX_CONTRASTED_SENSES // len(refined_words)]:
            chosen, others = (
                context.vectors.get_gloss_vectors(ids).mean(axis=0) for ids in (word.chosen, other_ids)
            )
            contrasts.append(normalize_vectors(normalize_vectors(chosen) - normalize_vectors(others)))
    if not contrasts:
        return vector
    content_word_count = sum(not word.left_alone for word in expansion.words)
    share = (len(contrasts) / max(content_word_count, len(contrasts))) ** 2
    return normalize_vectors((1 - share) * vector + share * normalize_vectors(np.sum(contrasts, axis=0)))


def extract_window_features(
    pipeline: ExpansionPipeline, expansion: Expansion, scores: Sequence[float], texts: Sequence[str]
) -> WindowFeatures | None:
    """Return None if there are no vectors.

    They are centered on the index's mean, so that its general topic makes nothing similar.
    """
    profile, vectors = pipeline.profile, pipeline.context.document_vectors
    if not profile or not vectors or (query_vector := _build_query_vector(pipeline, expansion)) is None:
        return None
    projections, term_weights = vectors.project_texts(texts)
    hit_vectors = normalize_vectors(projections - vectors.mean)
    return WindowFeatures(
        np.array(scores) / max(scores),
        hit_vectors @ query_vector,
        hit_vectors @ hit_vectors.T,
        term_weights @ term_weights.T,
        compute_lead_coverages(expansion, profile, texts),
    )


def compute_boosts(features: WindowFeatures, weights: FeedbackWeights) -> NDArray[np.float64]:
    """Return what to add to each hit's score, relative to the best score.

    Each hit gains by its similarity to the query and its coverage of it. It then closes part of the gap to
    the similar hits above it (the cluster hypothesis). No boost is negative, so the window stays above all
    other hits.
    """
    scores = features.relative_scores + weights.query_similarity * features.query_similarities
    scores += weights.lead_coverage * features.lead_coverages
    affinities = (
        weights.vector_affinity * features.vector_similarities
        + weights.term_affinity * features.term_similarities
    )
    gains = affinities.clip(0, _MAX_AFFINITY) * (scores - scores[:, None]).clip(0)
    scores += np.sort(gains, axis=1)[:, -_NEIGHBOR_COUNT:].sum(axis=1) / _NEIGHBOR_COUNT
    boosts = scores - features.relative_scores
    # Rounding hides the floating-point differences between machines.
    return np.round(boosts - boosts.min(), 4)
