"""The is-a graph of a wordnet during a build."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from expander.builder.wordnet import Concept, Lemma, Wordnet


class Taxonomy:
    """Memoized ancestors and depths. It tolerates cycles, which real wordnets have."""

    def __init__(self, wordnet: Wordnet, parent_overrides: dict[str, list[str]] | None = None) -> None:
        """`parent_overrides` holds a linked language's own hypernyms, which replace the base wordnet's."""
        self._concepts = wordnet.concepts
        self.parents = {id: _get_parents(concept) for id, concept in wordnet.concepts.items()}
        self.parents |= parent_overrides or {}
        self._ancestors: dict[str, frozenset[str]] = {}

    def get_ancestors(self, synset: str) -> frozenset[str]:
        if synset not in self._ancestors:
            ancestors: set[str] = set()
            queue = list(self.parents[synset])
            for parent in queue:
                if parent not in ancestors:
                    ancestors.add(parent)
                    if parent in self._ancestors:
                        ancestors |= self._ancestors[parent]
                    else:
                        queue += self.parents[parent]
            self._ancestors[synset] = frozenset(ancestors)
        return self._ancestors[synset]

    def get_primary_ancestors(self, synset: str) -> frozenset[str]:
        """Return the ancestors through the parents in the synset's own lexicographer file, if it has any.

        The edible `almond` is in noun.food, so its primary parent is `edible nut` and not `drupe`.
        """
        parents, lexfile = self.parents[synset], self._concepts[synset].lexfile
        primary = [parent for parent in parents if self._concepts[parent].lexfile == lexfile]
        if len(primary) in (0, len(parents)):
            return self.get_ancestors(synset)
        return frozenset(primary).union(*map(self.get_ancestors, primary))

    @cached_property
    def subtree_sizes(self) -> Counter[str]:
        """For each synset, the number of its descendants plus one."""
        return Counter(chain(self.parents, *map(self.get_ancestors, self.parents)))

    def get_depth(self, synset: str) -> int:
        """Return the number of ancestors, which exceeds that of each ancestor on any path."""
        return len(self.get_ancestors(synset))

    def get_features(self, senses: Iterable[Lemma]) -> frozenset[str]:
        """Return the CoreLex-II features of a word: the ancestors of all its senses."""
        return frozenset().union(*(self.get_ancestors(sense.synset) for sense in senses))


def _get_parents(concept: Concept) -> list[str]:
    parents = concept.get_targets("hypernym", "instance_hypernym")
    if concept.id[-1] == "a":
        # WordNet's adjectives have no hypernyms, so use their heads and the nouns that they describe.
        parents += concept.get_targets("similar") if concept.satellite else []
        parents += [noun for noun in concept.get_targets("attribute", "pertainym") if noun[-1] == "n"]
    return parents
