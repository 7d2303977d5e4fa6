"""Facet rules: pairs of synsets, such as `tree` and `wood`, under which many words have one sense each."""

from itertools import count
from typing import NamedTuple

import numpy as np

from expander.builder.similarity import build_incidence_matrix
from expander.builder.taxonomy import Taxonomy
from expander.builder.wordnet import Lemma

type SensePair = tuple[Lemma, Lemma]

_MIN_RULE_WORDS = 6
_MIN_RULE_LIFT = 8


class FacetRule(NamedTuple):
    facets: tuple[str, str]
    """In the order of the matched pair's senses."""
    lift: float
    """How many times more often the facets co-occur in a word than by chance."""


def match_facet_rules(pairs: list[SensePair], taxonomy: Taxonomy) -> list[FacetRule | None]:
    """Mine the facet rules from `pairs`, and return for each pair the matching rule with the highest lift.

    A rule (a, b) matches a pair if a is an ancestor of only the first sense, and b of only the second.
    """
    best_rules: list[FacetRule | None] = [None] * len(pairs)
    if not pairs:
        return best_rules
    ordered_pairs = [*pairs, *((second, first) for first, second in pairs)]
    exclusive_ancestors = [
        taxonomy.get_primary_ancestors(first.synset) - taxonomy.get_ancestors(second.synset)
        for first, second in ordered_pairs
    ]
    nodes = sorted(frozenset().union(*exclusive_ancestors))
    left = build_incidence_matrix(exclusive_ancestors, dict(zip(nodes, count())))
    right = left[np.roll(np.arange(len(ordered_pairs)), len(pairs))]

    joint = (left.T @ right).tocoo()
    a, b = joint.coords
    totals = left.sum(axis=0).astype(float)
    lifts = joint.data * float(len(ordered_pairs)) / (totals[a] * totals[b])
    rules = np.flatnonzero((a < b) & (joint.data >= _MIN_RULE_WORDS) & (lifts >= _MIN_RULE_LIFT))
    depths = np.array([taxonomy.get_depth(node) for node in nodes])
    # Ascending, so that a later match overwrites an earlier one. Deeper facets win ties.
    rules = rules[np.lexsort((depths[a[rules]] + depths[b[rules]], lifts[rules]))]

    matches = left.T.tocsr()[a[rules]].multiply(right.T.tocsr()[b[rules]]).tocsr()
    for row, rule in enumerate(rules):
        indices = matches.indices[matches.indptr[row] : matches.indptr[row + 1]].tolist()
        words = {ordered_pairs[index][0].word for index in indices}
        synset_pairs = {(ordered_pairs[index][0].synset, ordered_pairs[index][1].synset) for index in indices}
        if min(len(words), len(synset_pairs)) >= _MIN_RULE_WORDS:
            first, second, lift = nodes[a[rule]], nodes[b[rule]], float(lifts[rule])
            forward, backward = FacetRule((first, second), lift), FacetRule((second, first), lift)
            for index in indices:
                best_rules[index % len(pairs)] = forward if index < len(pairs) else backward
    return best_rules
