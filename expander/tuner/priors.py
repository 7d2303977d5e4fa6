"""An index's sense priors: a log-linear model over the wordnet's priors and the evidence of the corpus."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expander.tuner.lemmas import CorpusLemma
from expander.tuner.sense_evidence import SenseEvidence

type Probabilities = NDArray[np.float64]
"""One value for each of a lemma's senses, in the lexicon's order."""


class PriorWeights(NamedTuple):
    """`python -m benchmarks.priors` fits and checks them. The first three weight `SenseEvidence`."""

    context: float
    coverage: float
    compounds: float
    flattening: float
    """Lowers the exponent of the wordnet's priors, which were counted in general text."""
    conjugation: float
    """The exponent of the corpus's relative use of verb forms: a shop has `tires`, but no `tiring`."""
    similarity: float
    """Weights the cosine of the encoded gloss and the lemma's documents."""


PRIOR_WEIGHTS = PriorWeights(
    context=34.5, coverage=2.0, compounds=27.7, flattening=0.52, conjugation=2.35, similarity=7.4
)

_HALF_CONFIDENCE_WORD_COUNT = 20
"""The number of distinct context words at which the evidence counts half."""
_MAX_SCORE = 0.25
"""A higher cosine comes from a few rare words, and is no stronger evidence."""
_CONJUGATED_SHARE = 0.45
"""The usual share of a verb's occurrences in forms that only a verb has."""
_WORDNET_SHARE = 0.03
"""The share of the result that stays with the wordnet's priors, so that no sample excludes a common sense."""
_MIN_CONTENDER_PRIOR, _MAX_CONTENDERS = 0.03, 4


def estimate_priors(
    lemma: CorpusLemma, evidence: SenseEvidence, weights: PriorWeights = PRIOR_WEIGHTS
) -> Probabilities:
    """Return the priors of a lemma's senses in the corpus, from lexical evidence."""
    wordnet_priors = np.array(list(lemma.priors.values()))
    confidence = _compute_confidence(evidence)
    scores = (
        weights.context * np.minimum(evidence.context, _MAX_SCORE)
        + weights.coverage * evidence.coverage
        + weights.compounds * np.minimum(evidence.compounds, _MAX_SCORE)
    )
    odds: Probabilities = wordnet_priors ** (1 - confidence * weights.flattening) * np.exp(
        confidence * scores
    )
    if lemma.conjugated_count is not None:
        is_verb = np.array([sense.endswith("v") for sense in lemma.priors])
        conjugation_ratio = (lemma.conjugated_count + 1) / (_CONJUGATED_SHARE * lemma.count + 1)
        odds[is_verb] *= conjugation_ratio**weights.conjugation
    return np.asarray((1 - _WORDNET_SHARE) * odds / odds.sum() + _WORDNET_SHARE * wordnet_priors)


def select_contenders(priors: Probabilities) -> NDArray[np.intp]:
    """Return the indices of the senses whose glosses are worth encoding: none if only one is plausible."""
    best = np.argsort(-priors, kind="stable")[:_MAX_CONTENDERS]
    best = best[priors[best] >= _MIN_CONTENDER_PRIOR]
    return best if len(best) > 1 else best[:0]


def refine_priors(
    priors: Probabilities,
    evidence: SenseEvidence,
    contenders: NDArray[np.intp],
    similarities: NDArray[np.floating],
    weights: PriorWeights = PRIOR_WEIGHTS,
) -> Probabilities:
    """Redistribute the total prior of `contenders` by their glosses' `similarities` to the documents."""
    odds = priors[contenders] * np.exp(_compute_confidence(evidence) * weights.similarity * similarities)
    refined = priors.copy()
    refined[contenders] = odds * (priors[contenders].sum() / odds.sum())
    return refined


def _compute_confidence(evidence: SenseEvidence) -> float:
    return evidence.distinct_word_count / (evidence.distinct_word_count + _HALF_CONFIDENCE_WORD_COUNT)
