"""The links from each sense to its synonyms, derived words, siblings, hypernyms and hyponyms."""

from functools import cache

from expander.builder.frequencies import SenseFrequencies
from expander.builder.siblings import SiblingFinder
from expander.builder.wordnet import Lemma, LemmaIndex, Wordnet
from expander.lexicon.model import Link

_BROADER_PER_SYNSET = 2
_MAX_NARROWER = 8
_NARROWER_LEVELS = 3
_LEVEL_DECAY = 0.6


class LinkBuilder:
    def __init__(
        self,
        wordnet: Wordnet,
        index: LemmaIndex,
        frequencies: SenseFrequencies,
        siblings: SiblingFinder,
        blocked: set[Lemma],
    ) -> None:
        self._concepts = wordnet.concepts
        self._index = index
        self._frequencies = frequencies
        self._siblings = siblings
        self._blocked = blocked
        self._members = {
            synset: sorted((m for m in members if m not in blocked), key=self._score_lemma, reverse=True)
            for synset, members in index.members.items()
        }
        self._get_neighbors = cache(self._find_neighbors)
        self._get_descendants = cache(self._find_descendants)

    def get_links(self, sense: Lemma) -> tuple[Link, ...]:
        """Return each linked word once, under the closest kind of link that reaches it."""
        synonyms, broader, narrower = self._get_neighbors(sense.synset)
        word = sense.word
        links = {link.word: link for link in synonyms}
        for link in (*self._get_derived_links(sense), *self._siblings.get_links(sense), *broader):
            links.setdefault(link.word, link)
        # `hunting dog` matches no document that `dog` does not.
        for link in [link for link in narrower if f" {word} " not in f" {link.word} "][:_MAX_NARROWER]:
            links.setdefault(link.word, link)
        links.pop(word, None)
        return tuple(links.values())

    def get_synset_words(self, synset: str) -> tuple[Link, ...]:
        """Return a synset's words. Their similarity is their share of its use."""
        members = self._members[synset]
        weights = [(member.count + 0.5) * member.source_count**2 for member in members]
        total = sum(weights)
        return tuple(
            self._frequencies.create_link(m, "synonym", w / total)
            for m, w in zip(members, weights, strict=True)
        )

    def _score_lemma(self, sense: Lemma) -> float:
        """Prefer a word that is frequent in this sense and rare in its others."""
        return float(self._frequencies.frequency[sense] * self._frequencies.prior[sense] ** 0.5)

    def _get_derived_links(self, sense: Lemma) -> list[Link]:
        if not sense.derived:
            return []
        # One word may be derived in several of its senses, and then their priors add up.
        by_word: dict[str, list[Lemma]] = {}
        targets = (self._index.senses[word][synset] for word, synset in sense.derived)
        for target in sorted(targets, key=self._score_lemma, reverse=True):
            if target not in self._blocked:
                by_word.setdefault(target.word, []).append(target)
        return [
            self._frequencies.create_link(
                senses[0], "derived", prior=sum(map(self._frequencies.prior.__getitem__, senses))
            )
            for senses in by_word.values()
        ]

    def _find_neighbors(self, synset: str) -> tuple[list[Link], list[Link], list[Link]]:
        concept = self._concepts[synset]
        parents = concept.get_targets("similar" if concept.satellite else "hypernym", "instance_hypernym")
        return (
            [self._frequencies.create_link(member, "synonym") for member in self._members[synset]],
            [
                self._frequencies.create_link(member, "broader")
                for parent in parents
                for member in self._members.get(parent, [])[:_BROADER_PER_SYNSET]
            ],
            [
                self._frequencies.create_link(m, "narrower", similarity)
                for _, similarity, m in self._get_descendants(synset, _NARROWER_LEVELS)
            ],
        )

    def _find_descendants(self, synset: str, levels: int) -> list[tuple[float, float, Lemma]]:
        """Return the best word of each of the commonest synsets below one, with its score and similarity."""
        concept = self._concepts[synset]
        is_head = synset[-1] == "a" and not concept.satellite
        words = {member.word for member in self._members.get(synset, ())}
        descendants = []
        for child in (
            concept.get_targets("hyponym", "similar") if is_head else concept.relations.get("hyponym", ())
        ):
            members = self._members.get(child, [])
            # For `refrigerator`, `fridge` finds more than `electric refrigerator`.
            repeats_parent = bool(members) and not words.isdisjoint(members[0].word.split()[1:])
            others = [m for m in members[1:2] if repeats_parent and " " not in m.word]
            descendants += [(self._score_lemma(member), 1.0, member) for member in members[:1] + others]
            if levels > 1 and "hyponym" in self._concepts[child].relations:
                subtree = self._get_descendants(child, levels - 1)
                descendants += [
                    (_LEVEL_DECAY * score, _LEVEL_DECAY * similarity, member)
                    for score, similarity, member in subtree
                ]
        return sorted(descendants, key=lambda entry: -entry[0])[: 2 * _MAX_NARROWER]
