"""The siblings of each sense: other words that are ambiguous in the same way, on the same facet."""

from collections import defaultdict
from collections.abc import Callable, Collection
from math import log, log2

from expander.builder.classes import WordCluster, find_systematic_members, is_systematic
from expander.builder.frequencies import COMMON_FREQUENCY, SenseFrequencies
from expander.builder.similarity import compute_jaccard, find_similar_pairs
from expander.builder.taxonomy import Taxonomy
from expander.builder.underspecified import SenseGroup
from expander.builder.wordnet import Lemma, Wordnet
from expander.lexicon.model import Link

_MIN_NEIGHBOR_SIMILARITY = 0.6
"""The similarity above which two underspecified senses may be siblings outside a class."""
_MAX_NEIGHBORS = 12
_MAX_SUBTREE_SIZE = 120
"""Outside a class, siblings must fall under a synset with at most this many below it: `edible nut`."""
_MIN_HYPERNYM_SIZE = 25
_WEAK_SIMILARITY = 0.3
"""The similarity of a class member that only `broad` adds: a noun with no underspecified sense, or any verb
or adjective. In the test collections those do not predict relevance."""
_NEIGHBOR_MARGIN = 0.2
_MAX_SIBLINGS = 100
_MIN_NEIGHBOR_PRIOR = 0.4
"""A word outside the class must mostly be used in the senses that make it a sibling."""
_HYPONYM_BONUS = 0.08
"""For a sibling that is also a kind of the word, as softball is of baseball and football is not."""
_RARITY_PENALTY = 0.03
"""The similarity lost per halving of frequency, so that `walnut` ranks above `candlenut`."""


class SiblingFinder:
    def __init__(
        self,
        wordnet: Wordnet,
        taxonomy: Taxonomy,
        frequencies: SenseFrequencies,
        clusters: list[WordCluster],
        blocked: set[Lemma],
        is_common: Callable[[Lemma], bool],
    ) -> None:
        self._concepts = wordnet.concepts
        self._taxonomy = taxonomy
        self._frequencies = frequencies
        self._blocked = blocked
        all_groups = {id(group): group for group in frequencies.group_by_sense.values()}.values()
        self._groups = groups = [group for group in all_groups if is_systematic(group, wordnet, taxonomy)]
        self._group_index = {sense: index for index, group in enumerate(groups) for sense in group}
        self._features = [taxonomy.get_features(group) for group in groups]
        self._weighted_paths = [self._get_weighted_paths(group) for group in groups]

        self._neighbors: dict[int, set[int]] = defaultdict(set)
        for first, second, _ in find_similar_pairs(self._features, _MIN_NEIGHBOR_SIMILARITY):
            for index, other in zip(first.tolist(), second.tolist(), strict=True):
                self._neighbors[index].add(other)
                self._neighbors[other].add(index)
        self._classmates: dict[int, frozenset[int]] = {}
        for cluster in clusters:
            indices = {
                self._group_index[s]
                for facet_senses in cluster.facets.values()
                for s in facet_senses
                if s in self._group_index
            }
            # A low threshold makes classes of thousands, too many to compare in pairs.
            most_frequent = sorted(sorted(indices), key=self._get_frequency, reverse=True)[
                : 2 * _MAX_SIBLINGS
            ]
            self._classmates |= dict.fromkeys(indices, frozenset(most_frequent))
        self._facet_senses: dict[Lemma, list[Lemma]] = {}
        for cluster in clusters:
            members = find_systematic_members(cluster, wordnet, taxonomy, is_common)
            for facet_senses in cluster.facets.values():
                senses = [s for s in facet_senses if s in members.get(s.word, ())]
                senses.sort(key=frequencies.frequency.__getitem__, reverse=True)
                self._facet_senses |= dict.fromkeys(senses, senses)
        self._ranked = [self._rank_siblings(index) for index in range(len(groups))]

    def get_links(self, sense: Lemma) -> list[Link]:
        """Return those of the word's class, and of the nearest words outside it, that share its facet."""
        if sense not in self._group_index and sense not in self._facet_senses:
            return []
        links = {link.word: link for link in (self._get_ranked_links(sense) if sense.pos == "n" else ())}
        excluded = self._get_excluded_synsets(self._frequencies.group_by_sense.get(sense, (sense,)))
        for other in self._facet_senses.get(sense, ())[:_MAX_SIBLINGS]:
            if other.word not in links and self._is_allowed(
                self._frequencies.group_by_sense.get(other, (other,)), excluded
            ):
                links[other.word] = self._frequencies.create_link(other, "sibling", _WEAK_SIMILARITY)
        return list(links.values())[:_MAX_SIBLINGS]

    def _get_excluded_synsets(self, senses: Collection[Lemma]) -> set[str]:
        """Return the antonyms and the broad hypernyms of `senses`: `vegetable` is no sibling of `tomato`."""
        antonyms = {id for sense in senses for id in self._concepts[sense.synset].get_targets("antonym")}
        return antonyms.union(
            id
            for id in self._taxonomy.get_features(senses)
            if self._taxonomy.subtree_sizes[id] > _MIN_HYPERNYM_SIZE
        )

    def _is_allowed(self, senses: Collection[Lemma], excluded: set[str]) -> bool:
        return not any(sense in self._blocked or sense.synset in excluded for sense in senses)

    def _get_ranked_links(self, sense: Lemma) -> list[Link]:
        if (index := self._group_index.get(sense)) is None:
            return []
        sizes = self._taxonomy.subtree_sizes
        facet = self._groups[index][sense]
        shared = {
            facet,
            *(
                id
                for id in self._taxonomy.get_primary_ancestors(sense.synset)
                if sizes[id] <= _MAX_SUBTREE_SIZE
            ),
        }
        return [link for other, link in self._ranked[index] if not shared.isdisjoint(self._features[other])]

    def _get_frequency(self, index: int) -> float:
        return sum(self._frequencies.frequency[sense] for sense in self._groups[index])

    def _get_weighted_paths(self, group: SenseGroup) -> list[tuple[float, frozenset[str]]]:
        """Return each sense's share of the group's use, with its synset and all above it."""
        total = sum(self._frequencies.prior[sense] for sense in group)
        return [
            (self._frequencies.prior[s] / total, self._taxonomy.get_primary_ancestors(s.synset) | {s.synset})
            for s in group
        ]

    def _rank_siblings(self, index: int) -> list[tuple[int, Link]]:
        group = self._groups[index]
        word = next(iter(group)).word
        excluded = self._get_excluded_synsets(group)
        classmates = self._classmates.get(index, frozenset())
        ranked = []
        for other in classmates | self._neighbors[index]:
            senses = self._groups[other]
            first = next(iter(senses))
            # A phrase that contains the word matches no new document: `black walnut` for `walnut`.
            if f" {word} " in f" {first.word} " or not self._is_allowed(senses, excluded):
                continue
            prior = self._frequencies.get_group_prior(first)
            similarity, subtree_size = self._compute_similarity(index, other, prior)
            if other in classmates or (subtree_size <= _MAX_SUBTREE_SIZE and prior >= _MIN_NEIGHBOR_PRIOR):
                main_sense = max(senses, key=self._frequencies.frequency.__getitem__)
                ranked.append(
                    (other, self._frequencies.create_link(main_sense, "sibling", similarity, prior))
                )
        ranked.sort(key=lambda pair: (-pair[1].similarity, pair[1].word))
        min_similarity = max((link.similarity for _, link in ranked), default=0.0) - _NEIGHBOR_MARGIN
        neighbors = [
            other for other, link in ranked if other not in classmates and link.similarity >= min_similarity
        ]
        selected = classmates.union(neighbors[:_MAX_NEIGHBORS])
        return [pair for pair in ranked if pair[0] in selected][:_MAX_SIBLINGS]

    def _compute_similarity(self, index: int, other: int, prior: float) -> tuple[float, int]:
        """Return the similarity of two groups, and the size of the smallest subtree that they share.

        The paper's score rates `bottle` and `dustpan` as alike as `bottle` and `jar`, since most features are
        shared either way. The size of the subtree that contains both distinguishes them.
        """
        sizes = self._taxonomy.subtree_sizes
        other_nodes = self._features[other].union(sense.synset for sense in self._groups[other])
        subtree_sizes = [
            (share, min(map(sizes.__getitem__, path & other_nodes), default=len(sizes)))
            for share, path in self._weighted_paths[index]
        ]
        subtree_size = min(size for share, size in subtree_sizes if share >= 0.5 / len(subtree_sizes))
        log_size = 0.5 * log(subtree_size) + 0.5 * sum(share * log(size) for share, size in subtree_sizes)
        specificity = 1 - log_size / log(len(sizes))
        rarity = log2(COMMON_FREQUENCY / min(COMMON_FREQUENCY, self._get_frequency(other)))
        score = (
            0.35 * compute_jaccard(self._features[index], self._features[other])
            + 0.55 * specificity
            + 0.1 * prior
        )
        if any(sense.synset in self._features[other] for sense in self._groups[index]):
            score += _HYPONYM_BONUS
        return min(1.0, max(_WEAK_SIMILARITY, 1.15 * score - _RARITY_PENALTY * rarity)), subtree_size
