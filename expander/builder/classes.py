"""CoreLex-II classes (Buitelaar 2000), and the facets that label them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from expander.builder.similarity import find_similar_pairs
from expander.builder.taxonomy import Taxonomy
from expander.builder.wordnet import Lemma, LemmaIndex, Wordnet
from expander.lexicon.model import Facet, WordClass

_MIN_FACET_SHARE = 0.6
_MIN_FACET_DEPTH = {"n": 2, "v": 0, "a": 0}
"""The top noun levels (`entity`, `abstraction`) are uninformative. The other hierarchies are shallow."""


@dataclass
class WordCluster:
    """The builder's representation of a class."""

    pos: str
    members: dict[str, list[Lemma]]
    facets: dict[str, list[Lemma]]
    """For each facet's synset, the members' senses that are assigned to it."""

    def to_record(self, wordnet: Wordnet, language: str) -> WordClass:
        facets = tuple(Facet(id, wordnet.get_label(id), wordnet.concepts[id].lexfile) for id in self.facets)
        members = tuple(self.members)
        label = " / ".join(facet.label for facet in facets) or members[0]
        return WordClass(f"{language}-{self.pos}-{members[0]}", language, self.pos, label, members, facets)


def cluster_sets(features: Sequence[frozenset[str]], threshold: float) -> list[list[int]]:
    """In order, each unassigned item that has a similar item starts a cluster with the unassigned ones.

    An item whose similar items are all assigned becomes a singleton.
    """
    seeds = np.full(len(features), -1)
    has_similar = np.zeros(len(features), bool)
    for first, second, _ in find_similar_pairs(features, threshold):
        has_similar[second] = True
        items, starts = np.unique(first, return_index=True)
        for item, similar in zip(items.tolist(), np.split(second, starts[1:]), strict=False):
            if seeds[item] < 0:
                seeds[item] = seeds[similar[seeds[similar] < 0]] = item
    singletons = np.flatnonzero(has_similar & (seeds < 0))
    seeds[singletons] = singletons
    clusters = defaultdict(list)
    for item, seed in enumerate(seeds.tolist()):
        if seed >= 0:
            clusters[seed].append(item)
    return list(clusters.values())


def cluster_words(senses: dict[str, list[Lemma]], taxonomy: Taxonomy, threshold: float) -> list[list[str]]:
    """Return the members of each class, including singletons."""
    words = list(senses)
    features = [taxonomy.get_features(lemmas) for lemmas in senses.values()]
    return [[words[item] for item in items] for items in cluster_sets(features, threshold)]


def find_clusters(
    index: LemmaIndex, taxonomy: Taxonomy, threshold: float, is_excluded: Callable[[str], bool] | None = None
) -> list[WordCluster]:
    """Return the classes of two or more words. A word with a synset that `is_excluded` joins none."""
    clusters = []
    for pos in _MIN_FACET_DEPTH:
        senses = {
            word: lemmas
            for word, lemmas in index.get_polysemous_words(pos).items()
            if not is_excluded or not any(is_excluded(lemma.synset) for lemma in lemmas)
        }
        for words in cluster_words(senses, taxonomy, threshold):
            if len(words) > 1:
                members = {word: senses[word] for word in words}
                clusters.append(WordCluster(pos, members, _find_facets(members, taxonomy, pos)))
    return clusters


def _find_facets(members: dict[str, list[Lemma]], taxonomy: Taxonomy, pos: str) -> dict[str, list[Lemma]]:
    """Deepest first, a synset becomes a facet if most members have an unassigned sense below it."""
    descendants = defaultdict(list)
    for senses in members.values():
        for sense in senses:
            for node in taxonomy.get_ancestors(sense.synset):
                descendants[node].append(sense)
    min_words = max(2, _MIN_FACET_SHARE * len(members))
    facets: dict[str, list[Lemma]] = {}
    assigned: set[Lemma] = set()
    for node in sorted(descendants, key=lambda node: (-taxonomy.get_depth(node), node)):
        senses = [sense for sense in descendants[node] if sense not in assigned]
        if len({s.word for s in senses}) >= min_words and taxonomy.get_depth(node) >= _MIN_FACET_DEPTH[pos]:
            facets[node] = senses
            assigned.update(senses)
    return facets


def is_systematic(facet_by_sense: dict[Lemma, str], wordnet: Wordnet, taxonomy: Taxonomy) -> bool:
    """Tell whether senses lie across their facets, and not all below one of them.

    Two kinds of person do not count either, because a word for any role or character can have both.
    """
    common_ancestors = frozenset.intersection(*(taxonomy.get_ancestors(s.synset) for s in facet_by_sense))
    lexfiles = {wordnet.concepts[sense.synset].lexfile for sense in facet_by_sense}
    return common_ancestors.isdisjoint(facet_by_sense.values()) and lexfiles != {"noun.person"}


def find_systematic_members(
    cluster: WordCluster, wordnet: Wordnet, taxonomy: Taxonomy, is_common: Callable[[Lemma], bool]
) -> dict[str, dict[Lemma, str]]:
    """Return the members that are polysemous across two or more facets, each with its senses' facets."""
    # A facet that subsumes another does not count: `wheeled vehicle` beside `motor vehicle`.
    subsuming = {ancestor for facet in cluster.facets for ancestor in taxonomy.get_ancestors(facet)}
    members: dict[str, dict[Lemma, str]] = defaultdict(dict)
    for facet, senses in cluster.facets.items():
        for sense in filter(is_common, senses):
            members[sense.word][sense] = facet
    return {
        word: facets
        for word, facets in members.items()
        if len(set(facets.values()) - subsuming) > 1 and is_systematic(facets, wordnet, taxonomy)
    }
