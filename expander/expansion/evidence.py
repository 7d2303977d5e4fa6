"""What the index and the encoder say about a candidate."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from expander import weights
from expander.expansion.candidates import Candidate
from expander.expansion.context import ExpansionContext
from expander.expansion.term_statistics import TermStatistics
from expander.expansion.terms import QueryTerm
from expander.profile import Profile, ProfileVectors
from expander.senses.vector_cache import Vector

_get_df = attrgetter("df")


class Evidence(Struct, gc=False):
    """The evidence for one candidate of one term. A value is None if there is nothing to measure it with."""

    term_statistics: TermStatistics | None = None
    """Of the query term."""
    statistics: TermStatistics | None = None
    """Of the candidate's commonest form."""
    lift: float = 0.0
    """The logarithm of how much more often than by chance both occur in one document."""
    term_share: float = 1.0
    """The share of its index term's documents that contain one of its own forms, and not as a name."""
    centroid: Vector | None = None
    """The mean vector of the documents that contain the candidate and not the term."""
    competing_prior: float = 0.0
    """If only rare senses propose it, the prior of the term's leading sense."""
    # The remaining fields depend on the query.
    sense_probability: float = 1.0
    """The summed probability of the senses that propose it."""
    document_similarity: float | None = None
    """How much `centroid` resembles the query: 1 for the term's own documents, and 0 for average ones."""

    @property
    def is_same_term(self) -> bool:
        """The query word matches the candidate already."""
        return bool(
            self.statistics and self.term_statistics and self.statistics.term == self.term_statistics.term
        )


class EvidenceCollector:
    """Collects, for one term's candidates, the evidence that does not depend on the other query words."""

    __slots__ = ("_context", "_priors", "_records", "_term", "_term_statistics", "lifts")

    def __init__(self, candidates: Sequence[Candidate], term: QueryTerm, context: ExpansionContext) -> None:
        key, profile, provider = term.word.key, context.profile, context.statistics
        self._term, self._context = term, context
        self._term_statistics = provider.get(key, term.settings.stemmed) if provider else None
        self._priors = {meaning.group: meaning.group_probability for meaning in term.word.meanings}
        self._records: dict[str, Evidence] = {}
        stem_class = profile.get_stem_class(key) if profile else None
        neighbors = stem_class.neighbors if stem_class else {}
        self.lifts = {c.forms[0]: neighbors[c.forms[0]] for c in candidates if c.forms[0] in neighbors}
        """Of the candidates that occur with the term more often than by chance."""

    def get_evidence(self, candidate: Candidate) -> Evidence:
        """Most candidates are rejected without it, so it is collected on first use."""
        if (evidence := self._records.get(candidate.forms[0])) is None:
            evidence = self._records[candidate.forms[0]] = self._collect_evidence(candidate)
        return evidence

    def _collect_evidence(self, candidate: Candidate) -> Evidence:
        term, context, lemma = self._term, self._context, candidate.forms[0]
        profile, provider, stemmed = context.profile, context.statistics, term.settings.stemmed
        evidence = Evidence(self._term_statistics, lift=self.lifts.get(lemma, 0.0))
        if sum([self._priors.get(group, 0.0) for group in candidate.sense_groups]) < weights.RARE_SENSE_PRIOR:
            evidence.competing_prior = max(self._priors.values(), default=0.0)
        if not profile or not provider:
            return evidence
        evidence.statistics = max([provider.get(form, stemmed) for form in candidate.forms], key=_get_df)
        if candidate.relation.evidence != "none" and evidence.statistics.df:
            evidence.term_share = _compute_term_share(profile, lemma) if stemmed else 1.0
            if not (term.meanings and term.meanings[0].sense.spelling):
                evidence.term_share *= 1 - profile.get_name_share(lemma)
            if vectors := context.document_vectors:
                centroid = vectors.get_added_centroid(tuple(candidate.forms), term.word.key)
                evidence.centroid = None if centroid is None else centroid.astype("float16")
        return evidence


def compute_word_similarity(context: ExpansionContext, term: QueryTerm, candidate: Candidate) -> float | None:
    """Return the cosine of the query word's lemma and the candidate's, if there is an encoder."""
    if not context.vectors or context.is_translation:
        return None
    lemma = next((m.lemma for m in term.meanings if m.group in candidate.sense_groups), term.word.key)
    get_vector = context.vectors.get_text_vector
    return round(float(get_vector(lemma) @ get_vector(candidate.forms[0])), 2)


def compute_query_similarity(
    context: ExpansionContext, term: QueryTerm, candidate: Candidate, query_vector: Vector | None
) -> float:
    """Return the candidate's cosine with the query, as a share of the query word's."""
    if not context.vectors or query_vector is None or context.is_translation:
        return 1.0
    candidate_cosine, term_cosine = (
        float(context.vectors.get_text_vector(text) @ query_vector)
        for text in (candidate.forms[0], term.word.key)
    )
    return round(candidate_cosine / max(term_cosine, weights.UNATTESTED_REFERENCE_SIMILARITY), 2)


class DocumentReference:
    """The scale of `Evidence.document_similarity` for one term of one query."""

    def __init__(self, vectors: ProfileVectors, key: str, word_vector: Vector, query_vector: Vector) -> None:
        self._direction = (query_vector + word_vector) / 2
        centroid = vectors.get_centroid(key)
        own_similarity = 0.0 if centroid is None else float(centroid @ self._direction)
        self._background = min(
            float(vectors.mean @ self._direction), weights.MAX_BACKGROUND_SHARE * (own_similarity or 1.0)
        )
        self._range = (
            weights.UNATTESTED_REFERENCE_SIMILARITY
            if centroid is None
            else max(own_similarity - self._background, weights.MIN_REFERENCE_SIMILARITY)
        )

    def compute_similarity(self, centroid: Vector) -> float:
        # Rounding hides the differences between processors' matrix kernels.
        return round((float(centroid @ self._direction) - self._background) / self._range, 2)


def _compute_term_share(profile: Profile, lemma: str) -> float:
    stem_class = profile.get_stem_class(lemma) if lemma.isalpha() else None
    if not stem_class:
        return 1.0
    # The profile stores one lemma for each form, so a form that is a lemma too is matched by its spelling.
    forms = {form: other == lemma or form in (lemma, f"{lemma}s") for form, other in stem_class.forms.items()}
    if len(set(forms.values())) == 1:
        return float(all(forms.values()))
    counts = {form: stats.form_df for form in forms if (stats := profile.get_stats(form))}
    return sum([count for form, count in counts.items() if forms[form]]) / max(sum(counts.values()), 1)
