"""A collection's training queries as arrays, so that evaluating a set of weights takes milliseconds.

The features are the product's. The table only approximates candidate selection, so no reported figure comes
from it.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from benchmarks.fitting.collection import JudgedQuery, SimulatedCollection
from benchmarks.fitting.simulator import SimulatedIndex, compute_dis_max
from expander.expansion.features import Features, extract_features
from expander.expansion.phrases import iter_typed_phrases
from expander.expansion.pipeline import ExpansionPipeline
from expander.expansion.scoring import compute_coverage_share
from expander.weights import MAX_STRENGTH, MAX_TERM_SCORE_DEVIATION, MIN_STAND_IN_STRENGTH, Weights

_POOL_SIZE = 64
"""The documents of each query that may reach its top ten."""
_RANK_SMOOTHING = 0.04
"""Scores this close, as a share of the best, count as half swapped, which makes nDCG differentiable."""
_SELECTION_SMOOTHING = 0.04
_LOSS_AVERSION = 0.7
"""A loss on one query counts this much more than a gain on another."""


class FeatureTable:
    def __init__(self, collection: SimulatedCollection, weights: Weights) -> None:
        """`weights` choose each query's pool of documents."""
        rows: dict[str, list[Any]] = defaultdict(list)
        pipeline = collection.create_pipeline(weights)
        for item in collection.train:
            _append_rows(rows, collection.index, pipeline, item)
        self.size = len(rows["plain"])
        self._plain, self._gains = np.array(rows["plain"]), np.array(rows["gains"], np.float32)
        self._relevant = np.nonzero(self._gains)
        self._term_features, self._phrase_features, self._candidate_features = (
            _to_columns(rows[name]) for name in ("term_features", "phrase_features", "candidate_features")
        )
        self._term_queries, self._term_scores, self._coverages = map(
            np.array, zip(*rows["terms"], strict=True)
        )
        term_count = len(self._term_queries)
        self._term_sums = csr_array(
            (np.ones(term_count, np.float32), (self._term_queries, range(term_count))),
            (self.size, term_count),
        )
        self._first_terms, self._second_terms, self._phrase_scores = map(
            np.array, zip(*rows["phrases"], strict=True)
        )
        self._phrase_sums = self._term_sums[:, self._first_terms]
        terms, self._fixed_strengths, scores = map(np.array, zip(*rows["candidates"], strict=True))
        self._cell_candidates, columns = np.nonzero(scores)
        self._cells = terms[self._cell_candidates] * _POOL_SIZE + columns
        self._cell_scores = scores[self._cell_candidates, columns]
        self._cached_scores: tuple[object, NDArray[np.float32]] = (None, self._term_scores)
        self._baseline = self._compute_smooth_ndcg(self._plain)

    def compute_gain(self, weights: Weights) -> float:
        """Return the change in smoothed nDCG@10 against the plain query, with losses weighted more."""
        if self._cached_scores[0] != weights.candidate:
            strengths = MAX_STRENGTH / (
                1 + np.exp(-_apply_model(weights.candidate, self._candidate_features))
            )
            strengths /= 1 + np.exp((MIN_STAND_IN_STRENGTH - strengths) / _SELECTION_SMOOTHING)
            strengths = np.where(self._fixed_strengths, self._fixed_strengths, strengths).astype(np.float32)
            best = np.zeros(self._term_scores.size, np.float32)
            np.maximum.at(best, self._cells, self._cell_scores * strengths[self._cell_candidates])
            self._cached_scores = (
                weights.candidate,
                compute_dis_max(self._term_scores, best.reshape(-1, _POOL_SIZE), weights.tie_breaker)
                + self._coverages,
            )
        scores = _apply_model(weights.term, self._term_features)
        means = np.bincount(self._term_queries, scores) / np.maximum(np.bincount(self._term_queries), 1)
        limit = MAX_TERM_SCORE_DEVIATION
        boosts = weights.word * np.exp(np.clip(scores - means[self._term_queries], -limit, limit))
        phrase_boosts = np.exp(_apply_model(weights.phrase, self._phrase_features))
        phrase_boosts *= np.sqrt(boosts[self._first_terms] * boosts[self._second_terms])
        total = weights.original * self._plain
        total += self._term_sums @ (self._cached_scores[1] * boosts.astype(np.float32)[:, None])
        total += self._phrase_sums @ (self._phrase_scores * phrase_boosts.astype(np.float32)[:, None])
        changes = self._compute_smooth_ndcg(total) - self._baseline
        return float((changes + _LOSS_AVERSION * np.minimum(changes, 0)).sum() / self._baseline.sum())

    def _compute_smooth_ndcg(self, scores: NDArray[np.float32]) -> NDArray[np.float64]:
        queries, documents = self._relevant
        scaled = scores / (2 * _RANK_SMOOTHING * scores.max(axis=1, keepdims=True) + 1e-9)
        relevant_scores = scaled[queries, documents]
        ranks = (np.tanh(scaled[queries] - relevant_scores[:, None]).sum(axis=1) + _POOL_SIZE - 1) / 2
        discounts = (relevant_scores > 0) / np.log2(ranks + 2) / (1 + np.exp((ranks - 11) / 4))
        return np.bincount(queries, self._gains[queries, documents] * discounts, self.size)


def _append_rows(
    rows: dict[str, list[Any]], index: SimulatedIndex, pipeline: ExpansionPipeline, item: JudgedQuery
) -> None:
    query = pipeline.analyzer.analyze_query(item.query, "balanced", {})
    if not query.content_words:
        return
    plain_scores = index.match(query.text)
    pool_scores = index.search(pipeline.expand(item.query, "balanced")) + 0.3 * plain_scores
    pool = np.sort(np.argpartition(-pool_scores, _POOL_SIZE)[:_POOL_SIZE])

    def score_pool(text: str) -> NDArray[np.float32]:
        documents, scores = index.score_phrase(text)
        if not len(documents):
            return np.zeros(_POOL_SIZE, np.float32)
        positions = np.minimum(np.searchsorted(documents, pool), len(documents) - 1)
        return scores[positions] * (documents[positions] == pool)

    offset = len(rows["terms"])
    term_rows = {term.start: offset + position for position, term in enumerate(query.content_words)}
    word_profiles, term_features = pipeline.extract_query_features(query)
    rows["term_features"] += term_features
    share = compute_coverage_share(len(word_profiles), pipeline.context.weights)
    for term, word in zip(query.content_words, word_profiles, strict=True):
        scores = index.match(term.text)[pool]
        rows["terms"].append((len(rows["plain"]), scores, np.float32(share * word.idf) * (scores > 0)))
    for phrase in iter_typed_phrases(query, word_profiles, pipeline.profile):
        rows["phrase_features"].append(phrase.features)
        rows["phrases"].append(
            (offset + phrase.first_index, offset + phrase.second_index, score_pool(phrase.text))
        )
    typed_terms = {pipeline.profile.stem(term.word.key) for term in query.content_words}
    # A multi-word term's alternatives count for its first word.
    for term in (unit for whole in query.terms for unit in (whole, *whole.parts) if unit.start in term_rows):
        for scored in pipeline.term_expander.score_candidates(term, query.vector):
            candidate, evidence, text = scored.candidate, scored.evidence, scored.candidate.forms[0]
            is_rejected = bool(scored.find_rejection_reason())
            if (
                candidate.relation.trailing
                or pipeline.profile.stem(text) in typed_terms
                or (is_rejected and not evidence.lift)
            ):
                continue
            scores = score_pool(text) * evidence.term_statistics.compute_boost_cap(evidence.statistics)
            scores *= plain_scores[pool] > 0 if is_rejected else 1
            if scores.any():
                rows["candidate_features"].append(extract_features(candidate, evidence))
                rows["candidates"].append(
                    (term_rows[term.start], scored.strength * candidate.relation.is_literal, scores)
                )
    rows["plain"].append(plain_scores[pool])
    rows["gains"].append([item.grades.get(number, 0) / item.ideal_dcg for number in pool.tolist()])


def _to_columns(rows: list[Features]) -> dict[str, NDArray[np.float64]]:
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def _apply_model(
    model: frozendict[str, float], columns: dict[str, NDArray[np.float64]]
) -> NDArray[np.float64]:
    return sum(weight * columns[name] for name, weight in model.items())
