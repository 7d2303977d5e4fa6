"""Estimates of the prior and the frequency of each sense."""

import re
from collections import Counter
from itertools import pairwise
from math import log

from expander.builder.underspecified import SenseGroup
from expander.builder.wordnet import Lemma, LemmaIndex, Wordnet
from expander.lexicon.model import Link, LinkKind

_SMOOTHING = 1.0
"""The pseudo-count of a word's most plausible sense. Its other senses get less."""
COMMON_FREQUENCY = 8
"""The frequency from which a word has a familiarity of 1."""
_TAXON_LEXFILES = ("noun.plant", "noun.animal")
_BINOMIAL = re.compile(r"[A-Z][a-z]+(?<!an)(?<!sh)(?<!se)(?: [a-z-]+){1,2}")
"""`Prunus dulcis`, and not `English walnut`."""
_MAX_BINOMIAL_PRIOR = 0.1
_TOKEN = re.compile(r"[^\W_]+(?:[-'][^\W_]+)*")


class SenseFrequencies:
    def __init__(
        self, wordnet: Wordnet, index: LemmaIndex, groups: list[SenseGroup], offensive: set[Lemma]
    ) -> None:
        self._wordnet = wordnet
        self._index = index
        self._offensive = offensive
        self.group_by_sense = {sense: group for group in groups for sense in group}
        self.gloss_counts = (
            _count_gloss_occurrences(wordnet, index) if index.language == wordnet.language else Counter[str]()
        )
        """How often the wordnet's own definitions and examples use each word."""
        self.prior: dict[Lemma, float] = {}
        """The probability of each sense, given its word."""
        self.frequency: dict[Lemma, float] = {}
        """How common the word is in this sense, on the scale of tag counts."""
        for word, senses in index.senses.items():
            self._estimate_word(word, list(senses.values()))

    def get_group_prior(self, sense: Lemma) -> float:
        """Return the total prior of the underspecified sense that contains `sense`."""
        return min(1.0, sum(self.prior[facet] for facet in self.group_by_sense.get(sense, (sense,))))

    def create_link(self, sense: Lemma, kind: LinkKind, similarity: float = 1.0, prior: float = 0.0) -> Link:
        """Return a link to a word in one sense. `prior` defaults to that of the sense."""
        prior = prior or self.prior[sense]
        if self._is_binomial_name(sense):
            prior = min(prior, _MAX_BINOMIAL_PRIOR)
        familiarity = min(1.0, log(1 + 10 * self.frequency[sense], 1 + 10 * COMMON_FREQUENCY))
        return Link(
            sense.word, kind, max(0.001, round(prior, 3)), round(similarity, 3), round(familiarity, 2)
        )

    def _is_binomial_name(self, sense: Lemma) -> bool:
        if " " not in sense.word or self._wordnet.concepts[sense.synset].lexfile not in _TAXON_LEXFILES:
            return False
        first, *others = self._wordnet.get_lemmas(sense.synset)
        unseen = self.gloss_counts[sense.word] == 0 and first.word != sense.word
        return unseen and any(m.word == sense.word and _BINOMIAL.fullmatch(m.spelling) for m in others)

    def _estimate_word(self, word: str, senses: list[Lemma]) -> None:
        if self._index.language == self._wordnet.language:
            plausibility = [self._score_plausibility(sense) for sense in senses] if senses[1:] else [1.0]
            scale = _SMOOTHING / max(plausibility)
            weights = [s.count + scale * p for s, p in zip(senses, plausibility, strict=True)]
            total = sum(weights)
            gloss_frequency = 0.2 * (self.gloss_counts[word] + 0.5)
            frequencies = [
                s.count + gloss_frequency * w / total for s, w in zip(senses, weights, strict=True)
            ]
        else:
            # A linked language has no counts of its own, so use the base wordnet's count for the synset.
            counts = [self._wordnet.get_tag_count(sense.synset) + 1 for sense in senses]
            weights = [
                (sense.count + count**0.5) * sense.source_count**2 * self._score_plausibility(sense) ** 0.5
                for sense, count in zip(senses, counts, strict=True)
            ]
            total = sum(weights)
            frequencies = [
                count
                * sense.source_count**2
                * (weight / total) ** 0.5
                / len(self._index.members[sense.synset])
                for sense, count, weight in zip(senses, counts, weights, strict=True)
            ]
        for sense, weight, frequency in zip(senses, weights, frequencies, strict=True):
            self.prior[sense] = weight / total
            self.frequency[sense] = frequency

    def _score_plausibility(self, sense: Lemma) -> float:
        """Score a sense without using its tag count. The wordnet's order of untagged senses is arbitrary."""
        concept = self._wordnet.concepts[sense.synset]
        score = float(1 + min(30, sum(map(len, concept.relations.values())))) ** 0.8
        if self._index.language == self._wordnet.language:
            # A synset's first word is its usual name.
            score /= (1 + self._index.members[sense.synset].index(sense)) ** 0.7
        if sense in self.group_by_sense:
            score *= 3
        if self._wordnet.is_name(sense.synset):
            score *= 0.2
        elif self._index.is_capitalized_name(sense):
            score *= 0.5
        if concept.lexfile == "noun.person":
            score *= 0.4  # A thing's name is often slang for a kind of person: `hot dog`, `sponge`.
        if sense in self._offensive:
            score *= 0.2
        return float(score * (1 if sense.pos == "n" else 0.5))


def _count_gloss_occurrences(wordnet: Wordnet, index: LemmaIndex) -> Counter[str]:
    """Tag counts miss most nouns, so the glosses serve as a second corpus."""
    glosses = (
        text for concept in wordnet.concepts.values() for text in (concept.definition, *concept.examples)
    )
    tokens = _TOKEN.findall(" 0 ".join(glosses).lower())
    phrases = filter(index.senses.__contains__, map(" ".join, pairwise(tokens)))
    counts = Counter(tokens) + Counter(phrases)
    for word in index.senses:
        if (plural := word + "s") in counts and plural not in index.senses and len(word) > 2:
            counts[word] += counts[plural]
    return counts
