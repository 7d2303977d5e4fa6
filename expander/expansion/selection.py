"""The last stage of the pipeline: which candidates become additions, and their weights."""

from collections.abc import Callable, Sequence
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from expander import weights
from expander.expansion.candidates import Candidate, Relation
from expander.expansion.context import ExpansionContext
from expander.expansion.evidence import Evidence
from expander.expansion.model import Addition, RejectedCandidate, Role
from expander.expansion.pruning import compute_length_factor, compute_min_strength, compute_size_factor
from expander.expansion.term_statistics import TermStatistics
from expander.expansion.terms import TermSettings

_ROLE_ORDER = ("equivalent", "related", "context")
_MIN_IDF = 0.05


class ScoredCandidate(Struct, gc=False):
    candidate: Candidate
    evidence: Evidence
    strength: float
    find_rejection_reason: Callable[[], str] = str
    """Returns why it may not add documents, or nothing. It may run the encoder, so it is called last."""


class Selection(Struct, frozen=True, gc=False):
    """The result for one term, with weights relative to a term boost of 1."""

    additions: tuple[Addition, ...] = ()
    own_weight: float = 1.0
    """The weight of the term as typed."""
    rejected: tuple[RejectedCandidate, ...] = ()


def select_candidates(
    scored: list[ScoredCandidate],
    key: str,
    settings: TermSettings,
    word_count: int,
    context: ExpansionContext,
    *,
    include_rejected: bool = False,
) -> Selection:
    """`word_count` is the number of content words in the query."""
    if not scored:
        return Selection()
    alternatives: list[ScoredCandidate] = []
    stand_ins: list[ScoredCandidate] = []
    rejected = []
    counts: dict[Relation, int] = {}
    length_factor = 1.0 if settings.mode == "broad" else compute_length_factor(word_count)
    size_factor = 0.0 if settings.mode == "broad" else compute_size_factor(context.statistics)
    trailing_factor = 1 - (1 - weights.LARGE_INDEX_TRAILING_SHARE) * size_factor
    max_stand_ins = weights.MODE_THRESHOLDS[settings.mode].max_stand_ins
    for item in sorted(scored, key=_get_rank):
        relation, reason = item.candidate.relation, ""
        if not relation.is_literal:
            limit = (
                relation.get_limit(settings.mode)
                * length_factor
                * (trailing_factor if relation.trailing else 1.0)
            )
            if counts.get(relation, 0) >= ceil(limit):
                reason = "stronger candidates fill the limit"
            elif settings.mode != "broad" and not _is_worth_cost(item, word_count, context, stands_in=False):
                reason = "its clause costs more than it adds"
        elif (
            relation.is_speculative
            and not _is_attested(item)
            and not _is_worth_cost(item, 1, context, stands_in=False)
        ):
            continue
        if include_rejected or not reason:
            reason = item.find_rejection_reason() or reason
        if not reason:
            counts[relation] = counts.get(relation, 0) + 1
            alternatives.append(item)
        elif len(stand_ins) < max_stand_ins and _may_stand_in(item, word_count, context):
            stand_ins.append(item)
        elif include_rejected and relation.role != "context" and not item.candidate.from_index:
            rejected.append(RejectedCandidate(item.candidate.forms[0], relation.name, reason))
    additions, own_weight = _build_additions(alternatives, stand_ins, key, settings, context)
    return Selection(additions, own_weight, tuple(rejected))


def _get_rank(item: ScoredCandidate) -> tuple[bool, bool, float]:
    """Sort literal candidates first, then those that the sample contains, then by strength."""
    statistics = item.evidence.statistics
    return (
        not item.candidate.relation.is_literal,
        statistics is not None and not statistics.df,
        -item.strength,
    )


def _is_worth_cost(
    item: ScoredCandidate, word_count: int, context: ExpansionContext, *, stands_in: bool
) -> bool:
    statistics, provider = item.evidence.statistics, context.statistics
    if not statistics or not provider or item.candidate.relation.trailing:
        return True
    return item.strength >= compute_min_strength(provider, statistics, word_count, stands_in=stands_in)


def _may_stand_in(item: ScoredCandidate, word_count: int, context: ExpansionContext) -> bool:
    """A candidate that may not add documents may still re-rank, if the index supports it."""
    return (
        item.evidence.lift > 0
        and _is_attested(item)
        and not item.candidate.relation.trailing
        and item.strength >= weights.MIN_STAND_IN_STRENGTH
        and _is_worth_cost(item, word_count, context, stands_in=True)
    )


def _build_additions(
    alternatives: list[ScoredCandidate],
    stand_ins: list[ScoredCandidate],
    key: str,
    settings: TermSettings,
    context: ExpansionContext,
) -> tuple[tuple[Addition, ...], float]:
    provider = context.statistics
    own = provider.get(key, settings.stemmed) if provider else None
    pooled_idf = _compute_pooled_idf(alternatives, key, context)
    own_weight, additions = 1.0, []
    # The typed text is dropped later, because spellings that differ only in their apostrophe share one key.
    seen_terms = set() if "'" in key and not settings.stemmed else {own.term if own else key}
    equivalents: list[tuple[float, TermStatistics]] = []
    # A constant ranks below any scored word, so beside a scored related word every equivalent is scored.
    scores_unattested = any(
        _get_role(item) == "related" and _is_attested(item) and not item.candidate.relation.trailing
        for item in alternatives
    )
    roles: list[tuple[ScoredCandidate, Role]] = [(item, _get_role(item)) for item in alternatives]
    roles += [(item, "context") for item in stand_ins]
    for item, role in sorted(roles, key=lambda pair: _ROLE_ORDER.index(pair[1])):
        candidate, relation = item.candidate, item.candidate.relation
        for form in candidate.forms:
            statistics = provider.get(form, settings.stemmed) if provider else None
            weight, is_scored = _compute_constant_weight(item), False
            if context.is_translation and not relation.trailing:
                weight, is_scored = (
                    item.strength
                    * (pooled_idf / max(_MIN_IDF, context.profile.get_idf(form)) if context.profile else 1.0),
                    True,
                )
                own_weight = weight if form == key else own_weight
            elif (
                own
                and statistics
                and not relation.trailing
                and (statistics.df or (scores_unattested and role == "equivalent"))
            ):
                weight, is_scored = (
                    max(item.strength, weights.MIN_STRENGTH) * own.compute_boost_cap(statistics),
                    True,
                )
                if role == "equivalent":
                    equivalents.append((weight, statistics))
                elif role == "related":
                    ceilings = [
                        other_weight * other.compute_boost_cap(statistics)
                        for other_weight, other in equivalents
                    ]
                    weight = min(weight, weights.RELATED_STRENGTH_SHARE * min(ceilings, default=weight))
            term = statistics.term if statistics else form
            if term not in seen_terms and (is_scored or role != "context"):
                seen_terms.add(term)
                flags = (
                    is_scored,
                    candidate.from_index,
                    role == "context",
                    relation.is_literal and not relation.replaces_term,
                    relation.trailing,
                    relation.correction,
                )
                additions.append(Addition(form, role, weight, relation.name, candidate.reason, *flags))
    return _order_additions(additions), own_weight


def _get_role(item: ScoredCandidate) -> Role:
    return item.candidate.relation.role


def _is_attested(item: ScoredCandidate) -> bool:
    return item.evidence.statistics is not None and item.evidence.statistics.df > 0


def _compute_constant_weight(item: ScoredCandidate) -> float:
    low, high = item.candidate.relation.weight_range
    return low + (high - low) * item.candidate.strength * item.evidence.sense_probability


def _compute_pooled_idf(
    alternatives: Sequence[ScoredCandidate], key: str, context: ExpansionContext
) -> float:
    """Return one IDF for the candidates that replace the term, so that a rare one does not dominate the
    query."""
    if not context.profile or not context.is_translation:
        return 1.0
    replacements = [
        item
        for item in alternatives
        if item.candidate.relation.replaces_term and item.candidate.forms[0] != key
    ]
    if not replacements:
        return max(_MIN_IDF, context.profile.get_idf(key))
    df = sum(
        [item.strength * item.evidence.statistics.df for item in replacements if item.evidence.statistics]
    )
    idf = max(_MIN_IDF, context.profile.compute_idf(min(df, context.profile.analysis.documents)))
    return weights.TYPICAL_IDF * float((idf / weights.TYPICAL_IDF) ** weights.POOLED_IDF_EXPONENT)


def _order_additions(additions: list[Addition]) -> tuple[Addition, ...]:
    """Sort by role and weight.

    Constants only order one another, so they are scaled to read in that order too.
    """
    lightest = min([a.weight for a in additions if a.scored and a.role != "context"], default=1.0)
    equivalent_constants = [a.weight for a in additions if not a.scored and a.role == "equivalent"]
    scales = {
        "equivalent": lightest,
        "related": lightest * min([1.0, *(2 * weight for weight in equivalent_constants)]),
    }
    additions = [a if a.scored else replace(a, weight=a.weight * scales[a.role]) for a in additions]
    return tuple(sorted(additions, key=lambda a: (_ROLE_ORDER.index(a.role), -a.weight)))
