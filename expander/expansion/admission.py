"""Whether the evidence lets a candidate add documents. A wrong document costs more than a missed one."""

from collections.abc import Callable
from math import log2

from expander import weights
from expander.expansion.candidates import Candidate, Relation
from expander.expansion.evidence import Evidence
from expander.weights import ModeThresholds

_OTHER_MEANING = "it usually means something else"
_IMPROBABLE_SENSE = "its sense is improbable here"


def find_rejection_reason(
    candidate: Candidate,
    evidence: Evidence,
    thresholds: ModeThresholds,
    has_context: bool,
    get_word_similarity: Callable[[], float | None],
    get_query_similarity: Callable[[], float],
) -> str:
    """Return why `candidate` may not add documents, or nothing if it may.

    The two similarities, to the query word and to the whole query, run the encoder, so they are called last.
    """
    relation, factor = candidate.relation, thresholds.evidence_factor
    if relation.evidence == "unreachable":
        return "it names something else, and only re-ranks"
    is_verified = evidence.document_similarity is not None
    if factor and (reason := _check_index_evidence(candidate, evidence, thresholds, has_context)):
        return reason
    if relation.evidence == "strong":
        min_similarity = (
            weights.LOOSE_LINK_WORD_SIMILARITY
            if is_verified
            else weights.UNVERIFIED_LOOSE_LINK_WORD_SIMILARITY
        )
        return (
            ""
            if (get_word_similarity() or 0.0) >= min_similarity
            else "it is not another name for the same thing"
        )
    is_contested = has_context and evidence.sense_probability < weights.UNCHALLENGED_PROBABILITY
    is_doubtful = candidate.is_second_name and candidate.sense_prior < weights.MIN_SENSE_PRIOR
    must_resemble_query = not is_verified and (is_contested or is_doubtful)
    if (
        factor
        and must_resemble_query
        and get_query_similarity() < weights.MIN_QUERY_SIMILARITY_RATIO * factor
    ):
        return "it does not fit the other query words" if is_contested else _OTHER_MEANING
    if not factor or _is_unambiguous_synonym(candidate) or (is_verified and relation.trailing):
        return ""
    is_supported = (
        is_verified
        or relation.trailing
        or candidate.sense_prior >= weights.MIN_SENSE_PRIOR * factor
        or evidence.lift >= weights.MIN_LIFT * factor
    )
    if (similarity := get_word_similarity()) is None:
        return "" if is_supported else _OTHER_MEANING
    needs_strong_similarity = not is_supported or (not is_verified and relation.role == "related")
    min_similarity = (
        weights.STRONG_WORD_SIMILARITY if needs_strong_similarity else weights.MIN_WORD_SIMILARITY
    )
    return "" if similarity >= min_similarity * factor else _OTHER_MEANING


def is_admissible(
    relation: Relation, probability: float, thresholds: ModeThresholds, has_context: bool, has_encoder: bool
) -> bool:
    """Return False if a candidate without document vectors is rejected whatever its other evidence."""
    if relation.evidence == "unreachable" or (relation.evidence == "strong" and not has_encoder):
        return False
    return not thresholds.evidence_factor or _is_probable(relation, probability, thresholds, has_context)


def _is_probable(
    relation: Relation, probability: float, thresholds: ModeThresholds, has_context: bool
) -> bool:
    """Test that the sense alone, with no documents to judge by, supports a candidate of `relation`."""
    if relation.trust < 1:
        return probability >= weights.CERTAIN_PROBABILITY
    return probability >= _get_min_probability(thresholds, has_context)


def _get_min_probability(thresholds: ModeThresholds, has_context: bool) -> float:
    return thresholds.min_contextual_probability if has_context else thresholds.min_prior_probability


def _check_index_evidence(
    candidate: Candidate, evidence: Evidence, thresholds: ModeThresholds, has_context: bool
) -> str:
    """Check the sense's probability, and the candidate's documents if their vectors are known."""
    relation, probability = candidate.relation, evidence.sense_probability
    if evidence.term_share < weights.MIN_TERM_SHARE:
        return "the index uses it as another word or a name"
    if evidence.document_similarity is None:
        is_probable = _is_probable(relation, probability, thresholds, has_context) and (
            relation.trust < 1 or probability >= weights.RARE_SENSE_SHARE * evidence.competing_prior
        )
        return "" if is_probable else _IMPROBABLE_SENSE
    is_probable = probability >= _get_min_probability(thresholds, has_context)
    threshold = _compute_document_threshold(candidate, evidence, is_probable) * thresholds.evidence_factor
    if evidence.document_similarity >= threshold:
        return ""
    return "its documents do not resemble the query" if is_probable else _IMPROBABLE_SENSE


def _compute_document_threshold(candidate: Candidate, evidence: Evidence, is_probable: bool) -> float:
    trust = (
        evidence.sense_probability * candidate.sense_prior * evidence.term_share * candidate.relation.trust
    )
    threshold = weights.MIN_DOCUMENT_SIMILARITY - weights.LEXICON_TRUST * trust
    threshold += 0.0 if is_probable else weights.IMPROBABLE_SENSE_PENALTY
    if candidate.relation.trailing:
        return threshold - weights.TRAILING_DISCOUNT
    if evidence.statistics and evidence.term_statistics and evidence.term_statistics.df:
        growth = evidence.statistics.df / (evidence.term_statistics.df + weights.GROWTH_SMOOTHING)
        threshold += weights.GROWTH_PENALTY * (1 - trust) * log2(1 + growth)
    return threshold


def _is_unambiguous_synonym(candidate: Candidate) -> bool:
    """A phrase or a sense's usual name seldom means anything else."""
    is_unambiguous = (
        candidate.is_usual_name
        or (" " in candidate.forms[0] and candidate.sense_prior > weights.RARE_NAME_SENSE_PRIOR)
        or candidate.sense_prior >= weights.CERTAIN_PROBABILITY
    )
    return is_unambiguous and candidate.relation.role == "equivalent" and candidate.relation.trust == 1
