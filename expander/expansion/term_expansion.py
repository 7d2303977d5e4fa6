"""The stages that run for each term, from `generate_candidates` to `select_candidates`, with their caches."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from msgspec.structs import replace

from expander.expansion.admission import find_rejection_reason, is_admissible
from expander.expansion.candidates import Candidate, CandidateSource, generate_candidates
from expander.expansion.context import ExpansionContext
from expander.expansion.evidence import (
    DocumentReference,
    Evidence,
    EvidenceCollector,
    compute_query_similarity,
    compute_word_similarity,
)
from expander.expansion.features import extract_features
from expander.expansion.precomputed import decode_selection, format_selection_key, get_table_name
from expander.expansion.query_analysis import AnalyzedQuery
from expander.expansion.scoring import score_candidate
from expander.expansion.selection import ScoredCandidate, Selection, select_candidates
from expander.expansion.sources import rules
from expander.expansion.terms import QueryTerm, TermSettings, WordAnalysis
from expander.senses.vector_cache import Vector
from expander.storage.file_format import Table
from expander.weights import MAX_STRENGTH, MODE_THRESHOLDS, SHORT_QUERY_LENGTH
lazy from expander.expansion.translation.scoring import score_translations

_MAX_DISTINCT_LENGTH = 16
"""Longer queries are pruned as if they had this many content words."""

type _SenseGroups = frozenset[tuple[str, int]]
type _CandidateGetter = Callable[
    [WordAnalysis, TermSettings, _SenseGroups], tuple[list[Candidate], EvidenceCollector]
]


class TermExpander:
    def __init__(
        self, context: ExpansionContext, sources: Sequence[CandidateSource], *, has_custom_sources: bool
    ) -> None:
        self._context = context
        # Without an encoder whole selections are cached, so few candidate lists are read twice.
        cache_size = context.cached_word_count // (5 if context.vectors else 24)
        self._get_candidates = lru_cache(cache_size)(partial(_prepare_candidates, context, sources))
        is_standard = context.query_profile and not (
            context.vectors or context.rules.has_blocks or has_custom_sources
        )
        table = (
            context.profile.get_table(get_table_name(context), bytes)
            if context.profile and is_standard
            else None
        )
        self.select_by_priors = lru_cache(context.cached_word_count)(
            partial(_select_by_priors, context, self._get_candidates, table)
        )

    def expand_term(self, term: QueryTerm, query: AnalyzedQuery, *, include_rejected: bool) -> Selection:
        if term.word.skip_reason not in ("", "number", "code") or (
            term.settings.rules_only and not term.settings.rule_synonyms
        ):
            return Selection()
        word_count = max(SHORT_QUERY_LENGTH, min(len(query.content_words), _MAX_DISTINCT_LENGTH))
        is_query_dependent = (
            query.vector is not None or include_rejected or term.meanings is not term.word.meanings
        )
        if not is_query_dependent or term.settings.rules_only or term.word.skip_reason:
            return self.select_by_priors(term.word, term.settings, word_count)
        scored = self.score_candidates(term, query.vector, include_rejected=include_rejected)
        return select_candidates(
            scored, term.word.key, term.settings, word_count, self._context, include_rejected=include_rejected
        )

    def score_candidates(
        self, term: QueryTerm, query_vector: Vector | None, *, include_rejected: bool = False
    ) -> list[ScoredCandidate]:
        return _score_candidates(self._context, self._get_candidates, term, query_vector, include_rejected)


def _select_by_priors(
    context: ExpansionContext,
    get_candidates: _CandidateGetter,
    precomputed: Table[bytes] | None,
    word: WordAnalysis,
    settings: TermSettings,
    word_count: int,
) -> Selection:
    if (
        precomputed
        and word_count == SHORT_QUERY_LENGTH
        and (key := format_selection_key(word, settings))
        and (record := precomputed.get(key))
    ):
        return decode_selection(record)
    term = QueryTerm(word.key, 0, len(word.key), word, settings, meanings=word.meanings)
    return select_candidates(
        _score_candidates(context, get_candidates, term, None), word.key, settings, word_count, context
    )


def _prepare_candidates(
    context: ExpansionContext,
    sources: Sequence[CandidateSource],
    word: WordAnalysis,
    settings: TermSettings,
    groups: _SenseGroups,
) -> tuple[list[Candidate], EvidenceCollector]:
    meanings = tuple([meaning for meaning in word.meanings if meaning.group in groups])
    term = QueryTerm(word.key, 0, len(word.key), word, settings, meanings=meanings)
    candidates = generate_candidates(term, context, [rules] if settings.rules_only else sources)
    return candidates, EvidenceCollector(candidates, term, context)


def _score_candidates(
    context: ExpansionContext,
    get_candidates: _CandidateGetter,
    term: QueryTerm,
    query_vector: Vector | None,
    include_rejected: bool = False,
) -> list[ScoredCandidate]:
    """Without `include_rejected`, omit the candidates that can neither add documents nor re-rank."""
    thresholds = MODE_THRESHOLDS[term.settings.mode]
    probabilities = {meaning.group: meaning.group_probability for meaning in term.meanings}
    min_probability = min(thresholds.min_proposal_probability, max(probabilities.values(), default=0.0))
    groups = frozenset(
        [group for group, probability in probabilities.items() if probability >= min_probability]
    )
    candidates, collector = get_candidates(term.word, term.settings, groups)
    document_vectors = context.document_vectors if query_vector is not None else None
    reference = None
    scored, replacements = [], []
    for candidate in candidates:
        relation = candidate.relation
        if relation.evidence == "none":
            strength = candidate.strength if context.is_translation else min(candidate.strength, MAX_STRENGTH)
            scored.append(ScoredCandidate(candidate, collector.get_evidence(candidate), strength))
            continue
        probability = min(1.0, sum([probabilities[group] for group in candidate.sense_groups])) or 1.0
        needs_documents = not (
            include_rejected
            or relation.replaces_term
            or candidate.forms[0] in collector.lifts
            or is_admissible(relation, probability, thresholds, term.has_context, bool(context.vectors))
        )
        if needs_documents and not document_vectors:
            continue
        evidence = collector.get_evidence(candidate)
        if (needs_documents and evidence.centroid is None) or evidence.is_same_term:
            continue
        if relation.replaces_term:
            replacements.append((candidate, evidence))
            continue
        evidence = replace(evidence, sense_probability=probability)
        if (
            context.vectors
            and document_vectors
            and query_vector is not None
            and evidence.centroid is not None
        ):
            reference = reference or DocumentReference(
                document_vectors, term.word.key, context.vectors.get_text_vector(term.word.key), query_vector
            )
            evidence.document_similarity = reference.compute_similarity(evidence.centroid)
        strength = candidate.strength * probability
        if context.weights.candidate and not relation.trailing:
            strength = score_candidate(extract_features(candidate, evidence), context.weights)
        find_reason = partial(_find_rejection_reason, context, term, candidate, evidence, query_vector)
        scored.append(ScoredCandidate(candidate, evidence, strength, find_reason))
    return scored + score_translations(replacements, term, context) if replacements else scored


def _find_rejection_reason(
    context: ExpansionContext,
    term: QueryTerm,
    candidate: Candidate,
    evidence: Evidence,
    query_vector: Vector | None,
) -> str:
    return find_rejection_reason(
        candidate,
        evidence,
        MODE_THRESHOLDS[term.settings.mode],
        term.has_context,
        partial(compute_word_similarity, context, term, candidate),
        partial(compute_query_similarity, context, term, candidate, query_vector),
    )
