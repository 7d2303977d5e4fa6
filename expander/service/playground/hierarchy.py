"""The part of the is-a hierarchy that joins all senses of one lemma."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from expander.lexicon import Lexicon, Synset


class HierarchyNode(Struct):
    label: str
    definition: str
    kind: Literal["ancestor", "facet", "sense"]
    skips_levels: bool
    """Synsets between this node and its parent are omitted."""
    children: list[HierarchyNode]


def get_synset_name(synset: Synset) -> str:
    return synset.lemmas[0] if synset.lemmas else synset.id


class SenseHierarchy:
    def __init__(self, lexicon: Lexicon, lemma: str, sense_ids: Sequence[str]) -> None:
        self._synsets = lexicon.synsets
        self._parents = lexicon.get_parent_table(lexicon.language)
        self._lemma = lemma
        self._sense_ids = sense_ids
        self._facet_labels: dict[str, str] = {}

    def add_facets(self, labels: Mapping[str, str]) -> None:
        """Mark synsets as facets. `labels` maps each synset id to its label."""
        self._facet_labels |= labels

    def find_facet(self, synset_id: str) -> str | None:
        """Return the nearest facet at or above a synset."""
        return next((a for a in self._iter_ancestors(synset_id) if a in self._facet_labels), None)

    def find_ancestor(self, synset_id: str, name: str) -> str | None:
        """Return the nearest synset called `name` at or above a synset."""
        ancestors = self._iter_ancestors(synset_id)
        return next((a for a in ancestors if get_synset_name(self._synsets[a]) == name), None)

    def build_tree(self) -> list[HierarchyNode]:
        """Return the roots. Only senses, their hypernyms, facets and branching points are kept."""
        children: dict[str, list[str]] = {"": []}
        for synset_id in (*self._facet_labels, *self._sense_ids):
            path = []
            while synset_id not in children and synset_id not in path:
                path.append(synset_id)
                synset_id = self._choose_parent(synset_id)
            # A path that meets itself is a cycle in the wordnet, and becomes a root.
            parent_id = synset_id if synset_id in children else ""
            for child_id in reversed(path):
                children[parent_id].append(child_id)
                children[parent_id := child_id] = []
        hypernyms = {self._choose_parent(s) for s in self._sense_ids if not self.find_facet(s)}
        required = {*self._facet_labels, *self._sense_ids, *hypernyms}

        def build_node(synset_id: str) -> HierarchyNode:
            first_id = synset_id
            while synset_id not in required and len(children[synset_id]) == 1:
                synset_id = children[synset_id][0]
            synset, skips_levels = self._synsets[synset_id], synset_id != first_id
            nodes = [build_node(child_id) for child_id in children[synset_id]]
            if synset_id in self._sense_ids:
                return HierarchyNode(self._lemma, synset.definition, "sense", skips_levels, nodes)
            if label := self._facet_labels.get(synset_id):
                return HierarchyNode(label, synset.definition, "facet", skips_levels, nodes)
            return HierarchyNode(get_synset_name(synset), synset.definition, "ancestor", skips_levels, nodes)

        return [build_node(root_id) for root_id in children[""]]

    def _choose_parent(self, synset_id: str) -> str:
        """Of several hypernyms, prefer one that leads to a facet. A root's parent is the empty string."""
        parent_ids = self._parents.get(synset_id) or [""]
        return next(filter(self.find_facet, parent_ids), parent_ids[0])

    def _iter_ancestors(self, synset_id: str) -> Iterator[str]:
        """Yield a synset's id and then its ancestors', nearest first."""
        queue = [synset_id]
        for ancestor_id in queue:
            yield ancestor_id
            queue += [
                parent_id for parent_id in self._parents.get(ancestor_id) or () if parent_id not in queue
            ]
