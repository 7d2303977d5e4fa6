"""The wordnet's is-a hierarchy, and the pruning of senses by categories."""

from collections.abc import Collection, Sequence

from expander.lexicon.model import Synset
from expander.lexicon.reader import Lexicon


def get_first_lemma(synset: Synset) -> str:
    """Return a synset's usual name. Some wordnets have synsets without words."""
    return synset.lemmas[0] if synset.lemmas else synset.id


class Hierarchy:
    """Memoized ancestors and depths, for callers that query thousands of synsets."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._parents = lexicon.get_parent_table(lexicon.language)
        self._closures: dict[str, frozenset[str]] = {}
        self._path_counts: dict[str, tuple[int, int]] = {}

    def get_parents(self, synset_id: str) -> Sequence[str]:
        return self._parents.get(synset_id) or ()

    def get_closure(self, synset_id: str) -> frozenset[str]:
        """Return a synset and its ancestors by any path."""
        if synset_id not in self._closures:
            # The provisional entry ends the recursion if the wordnet has a cycle.
            self._closures[synset_id] = itself = frozenset([synset_id])
            self._closures[synset_id] = itself.union(*map(self.get_closure, self.get_parents(synset_id)))
        return self._closures[synset_id]

    def get_depth(self, synset_id: str) -> float:
        """Return the mean number of nodes on the paths from a synset to a root."""
        paths, nodes = self._count_paths(synset_id)
        return nodes / paths

    def prune_senses(self, senses: Sequence[str], categories: Collection[str]) -> Sequence[str]:
        """Drop the senses that lie under no category, unless none would be left."""
        return [sense for sense in senses if not self.get_closure(sense).isdisjoint(categories)] or senses

    def _count_paths(self, synset_id: str) -> tuple[int, int]:
        """Return the number of paths to a root, and their total length."""
        if synset_id not in self._path_counts:
            self._path_counts[synset_id] = (1, 1)
            if counts := [self._count_paths(parent) for parent in self.get_parents(synset_id)]:
                paths, nodes = map(sum, zip(*counts, strict=True))
                self._path_counts[synset_id] = (paths, nodes + paths)
        return self._path_counts[synset_id]
