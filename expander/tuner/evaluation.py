"""Evaluating categories against a sense-tagged corpus, and fitting the weights of their score to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from expander.lexicon.hierarchy import Hierarchy
from expander.tuner.categories import CategorySet, PerformanceFactors


class ReferenceWord(NamedTuple):
    """A word of the sense-tagged corpus."""

    senses: Sequence[str]
    tag_counts: Counter[str]


class PruningPerformance(NamedTuple):
    precision: float
    """The share of occurrences whose tagged sense is kept."""
    reduction: float
    """The share of senses that are pruned."""


def evaluate_categories(
    hierarchy: Hierarchy, categories: CategorySet, reference: Mapping[str, ReferenceWord]
) -> PruningPerformance:
    """Measure pruning by `categories` over the words that lose some of their senses, as the paper does."""
    correct_count = occurrence_count = pruned_count = sense_count = 0
    for word in reference.values():
        kept = hierarchy.prune_senses(word.senses, categories.shares)
        if len(kept) < len(word.senses):
            correct_count += sum(word.tag_counts[sense] for sense in kept)
            occurrence_count += word.tag_counts.total()
            pruned_count += len(word.senses) - len(kept)
            sense_count += len(word.senses)
    if not occurrence_count:
        return PruningPerformance(1.0, 0.0)
    return PruningPerformance(correct_count / occurrence_count, pruned_count / sense_count)


def fit_factor_weights(
    sets: Sequence[CategorySet], performances: Sequence[PruningPerformance]
) -> PerformanceFactors:
    """Return the weights whose score best predicts precision plus reduction, by least squares."""
    target = np.array(performances).sum(axis=1)
    target = (target - target.min()) / (np.ptp(target) or 1)
    # The paper scales the score to [0, 1] before comparing. The intercept stands for that shift.
    factors = np.array([(*category_set.factors, 1.0) for category_set in sets])
    return PerformanceFactors(*np.linalg.lstsq(factors, target)[0][:4].tolist())
