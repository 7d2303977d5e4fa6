"""Domain categories: the 10 to 20 synsets that describe a corpus (Cucchiarelli and Velardi 1997)."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.errors import InputError
from expander.lexicon.hierarchy import Hierarchy

PREFERRED_SET_SIZES = range(10, 21)
_LOWER_BOUND_RATIO = 0.4
"""The ratio of a category's minimum mass to its maximum: the paper's h."""
_SWEEP_STEPS = 400


class PerformanceFactors(NamedTuple):
    """The paper's four performance factors, or a weight for each."""

    generality: float
    coverage: float
    discrimination: float
    inverse_ambiguity: float


FACTOR_WEIGHTS = PerformanceFactors(1.0, 0.5, 1.0, 1.0)


class CorpusNoun(NamedTuple):
    frequency: float
    senses: Sequence[str]


class CategorySet(NamedTuple):
    """One of the alternative sets that the sweep finds."""

    number: int
    """Its position in the sweep, from 1 for the most specific set."""
    bound: float
    """The maximum mass of a category, as a share of all noun occurrences."""
    shares: dict[str, float]
    """For each category, largest first, the share of noun occurrences that have a sense under it."""
    factors: PerformanceFactors

    def compute_score(self, weights: PerformanceFactors = FACTOR_WEIGHTS) -> float:
        return sum(weight * factor for weight, factor in zip(weights, self.factors, strict=True))


def sweep_category_sets(hierarchy: Hierarchy, nouns: Collection[CorpusNoun]) -> list[CategorySet]:
    """Return the distinct sets of balanced categories, from specific to general."""
    if not nouns:
        return []
    nodes, sense_counts = _count_senses_under_nodes(hierarchy, nouns)
    frequencies = np.array([noun.frequency for noun in nouns])
    shares = frequencies @ sense_counts.minimum(1) / frequencies.sum()
    # A node below the sweep's first lower bound can never be a category, nor can its descendants.
    eligible = np.flatnonzero(shares >= _LOWER_BOUND_RATIO * 2 / _SWEEP_STEPS)
    columns = {nodes[index]: column for column, index in enumerate(eligible)}
    masses = dict(zip(columns, shares[eligible].tolist(), strict=True))
    eligible_counts = sense_counts[:, eligible].tocsc()
    children: dict[str | None, list[str]] = {}
    for node in masses:
        for parent in hierarchy.get_parents(node) or (None,):
            children.setdefault(parent, []).append(node)

    bounds: dict[frozenset[str], float] = {}
    for step in range(2, int(max(masses.values(), default=0) * _SWEEP_STEPS) + 2):
        if members := _select_balanced_nodes(children, masses, step / _SWEEP_STEPS):
            bounds.setdefault(members, step / _SWEEP_STEPS)
    mean_depths = [np.mean([hierarchy.get_depth(node) for node in members]).item() for members in bounds]

    sets: list[CategorySet] = []
    for (members, bound), generality in zip(bounds.items(), _compute_generalities(mean_depths), strict=True):
        counts = eligible_counts[:, [columns[node] for node in members]]
        covered_count = len(np.unique(counts.indices))
        undiscriminated_count = len(np.unique(counts.indices[counts.data > 1]))
        factors = PerformanceFactors(
            generality,
            coverage=covered_count / len(nouns),
            discrimination=1 - undiscriminated_count / covered_count,
            inverse_ambiguity=covered_count / counts.nnz,
        )
        ordered = sorted(members, key=lambda node: (-masses[node], node))
        sets.append(CategorySet(len(sets) + 1, bound, {node: masses[node] for node in ordered}, factors))
    return sets


def select_category_set(
    sets: Sequence[CategorySet], number: int | None = None, weights: PerformanceFactors = FACTOR_WEIGHTS
) -> CategorySet | None:
    """Return the set with that `number`, or else the best of those closest to `PREFERRED_SET_SIZES`."""
    if number is not None:
        if not 1 <= number <= len(sets):
            raise InputError(f"There is no category set {number}: the sweep found {len(sets)}. See --sets.")
        return sets[number - 1]

    # Size comes first, because the best score over sets of any size is unstable between corpora.
    def get_sort_key(category_set: CategorySet) -> tuple[int, float]:
        size_distance = min(abs(len(category_set.shares) - size) for size in PREFERRED_SET_SIZES)
        return -size_distance, category_set.compute_score(weights)

    return max(sets, key=get_sort_key, default=None)


def _count_senses_under_nodes(
    hierarchy: Hierarchy, nouns: Collection[CorpusNoun]
) -> tuple[list[str], csr_array]:
    """Return the nouns' ancestors, and a noun-by-ancestor matrix of sense counts."""
    nodes: dict[str, int] = defaultdict(count().__next__)
    columns: list[int] = []
    row_bounds = [0]
    for noun in nouns:
        for sense in noun.senses:
            columns += map(nodes.__getitem__, hierarchy.get_closure(sense))
        row_bounds.append(len(columns))
    counts = csr_array((np.ones(len(columns)), columns, row_bounds), shape=(len(nouns), len(nodes)))
    counts.sum_duplicates()
    return list(nodes), counts


def _select_balanced_nodes(
    children: Mapping[str | None, Sequence[str]], masses: Mapping[str, float], bound: float
) -> frozenset[str]:
    """Search breadth-first from the roots, expanding nodes above `bound` and dropping those far below it."""
    members, queue = set(), list(children.get(None, ()))
    visited = set(queue)
    for node in queue:
        if masses[node] > bound:
            unvisited = [child for child in children.get(node, ()) if child not in visited]
            visited.update(unvisited)
            queue += unvisited
        elif masses[node] >= _LOWER_BOUND_RATIO * bound:
            members.add(node)
    return frozenset(members)


def _compute_generalities(mean_depths: Sequence[float]) -> list[float]:
    """Return each set's inverse depth, damped by a Gaussian around the sweep's mean and scaled to 1."""
    if not mean_depths:
        return []
    heights: NDArray[np.float64] = 1 / np.array(mean_depths)
    damped = heights * np.exp(-((heights - heights.mean()) ** 2) / (2 * (heights.var() or 1)))
    return [float(generality) for generality in damped / damped.max()]
