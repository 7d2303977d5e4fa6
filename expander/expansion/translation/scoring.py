"""The strengths of the candidates that replace a term. They compete, so each is relative to the best."""

from collections.abc import Sequence
from functools import partial
from math import exp

from expander import weights
from expander.expansion.candidates import Candidate
from expander.expansion.context import ExpansionContext
from expander.expansion.evidence import Evidence
from expander.expansion.selection import ScoredCandidate
from expander.expansion.terms import QueryTerm

_MIN_TERM_SHARE = 0.02


def score_translations(
    candidates: Sequence[tuple[Candidate, Evidence]], term: QueryTerm, context: ExpansionContext
) -> list[ScoredCandidate]:
    """Combine the sense probabilities with what the index says about each translation."""
    probabilities: dict[str, float] = {}
    for meaning in term.meanings:
        probabilities[meaning.sense.id] = probabilities.get(meaning.sense.id, 0.0) + meaning.probability
    factors = {id: p**weights.TRANSLATION_SENSE_EXPONENT for id, p in probabilities.items()}
    likelihoods = [
        (candidate.strength + sum([factors.get(id, 0.0) * weight for id, weight in candidate.sense_weights]))
        * _compute_index_factor(evidence, term, context)
        for candidate, evidence in candidates
    ]
    # The word as typed is no candidate here, but it competes if it translates the leading sense: `Granada`.
    own_likelihood = 0.0
    if term.meanings and (names := context.target_vocabulary.synset_words.get(term.meanings[0].sense.id)):
        is_own = term.word.key in {link.word for link in names}
        own_likelihood = is_own * factors[term.meanings[0].sense.id] * weights.OWN_TRANSLATION_LIKELIHOOD
    best_likelihood = max([own_likelihood, *likelihoods]) or 1.0
    exponent = weights.TRANSLATION_EXPONENT if context.profile else weights.UNTUNED_TRANSLATION_EXPONENT
    min_strength = weights.MIN_TRANSLATION_STRENGTHS.get(term.settings.mode, 1.0)

    scored, unattested_count = [], 0
    for likelihood, (candidate, evidence) in sorted(
        zip(likelihoods, candidates, strict=True), key=lambda x: -x[0]
    ):
        strength = (likelihood / best_likelihood) ** exponent
        reason = "" if strength >= min_strength else "it is an improbable translation here"
        if evidence.statistics and not evidence.statistics.df:
            unattested_count += 1
            if unattested_count > weights.MAX_UNATTESTED_TRANSLATIONS:
                reason = "the sampled documents do not contain it"
        scored.append(
            ScoredCandidate(
                candidate, evidence, weights.MAX_TRANSLATION_STRENGTH * strength, partial(str, reason)
            )
        )
    return scored


def _compute_index_factor(evidence: Evidence, term: QueryTerm, context: ExpansionContext) -> float:
    """Favor a translation that the documents use often, and in documents that resemble the other words."""
    if not evidence.statistics:
        return 1.0
    if not evidence.statistics.df:
        return weights.UNATTESTED_TRANSLATION_FACTOR
    factor = float(evidence.statistics.df**weights.TRANSLATION_DF_EXPONENT)
    # A stem collision: the term of `blues` occurs mostly as `blue`.
    factor *= float(max(evidence.term_share, _MIN_TERM_SHARE) ** weights.TRANSLATION_TERM_SHARE_EXPONENT)
    vectors = context.document_vectors
    if vectors and evidence.centroid is not None and term.context_vector is not None:
        # Rounding hides the differences between processors' matrix kernels.
        similarity = round(float((evidence.centroid - vectors.mean) @ term.context_vector), 2)
        factor *= exp(weights.TRANSLATION_DOCUMENT_WEIGHT * similarity)
    return factor
