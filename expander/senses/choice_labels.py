"""Short, distinct labels for a word's choices."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import log1p

from expander.lexicon import Lexicon, Synset, Vocabulary
from expander.senses.choice_groups import DuplicateGroup
from expander.senses.priors import Meaning
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD

_MAX_LABEL_LENGTH = 26
_MIN_NATIVE_LABEL_PRIOR = 0.25
_PARENTHETICAL = re.compile(r"\([^)]*\)")
_END_OF_GENUS = re.compile(
    r"[;:]| (?:that|which|who|whose|with|used|for|in|on|by|from|having|consisting|at|to|where|when) "
)
# Hypernyms that are too general to be a label.
_GENERIC_NOUNS = """
act action activity agency appearance area arrangement article artifact attribute being cause collection
condition construction covering device element entity equipment event fact form group happening implement
individual instrument instrumentality institution item line material matter means mechanism object organism
part person phenomenon piece place point portion position process product property quality quantity region
relation section shape spot state structure substance system thing unit way work
"""
_NATURAL_KIND_LEXFILES = ("noun.animal", "noun.plant", "noun.food")
_GENERIC_NOUN_SET = frozenset(_GENERIC_NOUNS.split())

type ScoredLabel = tuple[str, float]


def label_groups(
    lexicon: Lexicon, groups: Sequence[DuplicateGroup], key: str, *, is_foreign: bool
) -> list[str]:
    """Return a distinct base-language label for each group of the word `key`. Earlier ones have priority."""
    generators = [_LabelGenerator(lexicon, group[0]) for group in groups]
    # A foreign word's translation may have the same spelling.
    used_labels = set() if is_foreign else {key, *(group[0].lemma for group in groups)}
    labels = []
    for generator in generators:
        # A label that also describes another choice does not distinguish them.
        shared = {name for other in generators if other is not generator for name in other.hypernym_names}
        scored_labels = [
            (
                score
                - 1.5 * (name.lower() in shared)
                - 0.03 * len(name)
                - 2 * (len(name) > _MAX_LABEL_LENGTH),
                name,
            )
            for name, score in generator.generate_labels(is_foreign=is_foreign)
        ]
        ranked = sorted(scored_labels, key=lambda pair: -pair[0])
        names = [name for _, name in ranked if name.lower() not in used_labels]
        if generator.synset.id[-1] == "v":
            names = [f"to {name}" for name in names]
        labels.append(next((name for name in names if name.lower() not in used_labels), generator.synset.id))
        used_labels.add(labels[-1].lower())
    return labels


def localize_labels(
    lexicon: Lexicon, vocabulary: Vocabulary, groups: Sequence[DuplicateGroup], labels: Sequence[str]
) -> list[str]:
    """Replace each label by a synonym or direct hypernym in `vocabulary` that describes no other group."""
    candidates = [_list_native_names(lexicon, vocabulary, group[0]) for group in groups]
    counts = Counter(name.lower() for names in candidates for name in names)
    counts.update([*(label.lower() for label in labels), *(group[0].lemma for group in groups)])
    return [
        next((name for name in names if counts[name.lower()] == 1), label)
        for names, label in zip(candidates, labels, strict=True)
    ]


def _list_native_names(lexicon: Lexicon, vocabulary: Vocabulary, meaning: Meaning) -> list[str]:
    """Return the words that usually mean the sense or its direct hypernym, as `vocabulary` spells them."""
    synset = lexicon.synsets[meaning.sense.id]
    hypernyms = [
        id
        for id in synset.relations.get("hypernym", ())
        if _GENERIC_NOUN_SET.isdisjoint(lexicon.synsets[id].lemmas[:1])
    ]
    names = {}
    for id in (synset.id, *hypernyms):
        for link in vocabulary.synset_words.get(id) or ():
            if link.sense_prior >= _MIN_NATIVE_LABEL_PRIOR and len(link.word) <= _MAX_LABEL_LENGTH:
                senses = vocabulary.entries[link.word].senses
                names[link.word] = next(sense.spelling for sense in senses if sense.id == id) or link.word
    return list(names.values())


def list_hypernym_names(lexicon: Lexicon, meaning: Meaning) -> set[str]:
    """Return the lemmas of a sense and of its ancestors: `bird` and `animal` for a crane."""
    return _LabelGenerator(lexicon, meaning).hypernym_names


class _LabelGenerator:
    """Generates scored labels for one sense, in the language of the definitions."""

    def __init__(self, lexicon: Lexicon, meaning: Meaning) -> None:
        self._lexicon, self._meaning = lexicon, meaning
        self._vocabulary = lexicon.get_vocabulary()
        self.synset = lexicon.synsets[meaning.sense.id]
        self._ancestors = list(lexicon.iter_ancestors(self.synset.id))
        self._definition = _PARENTHETICAL.sub("", self.synset.definition)
        self._genus = _END_OF_GENUS.split(self._definition.lower())[0]
        names = {name.lower() for synset in (self.synset, *self._ancestors) for name in synset.lemmas}
        self.hypernym_names = {name for name in names if not self._is_misleading(name)}

    def generate_labels(self, *, is_foreign: bool) -> Iterator[ScoredLabel]:
        """A foreign word's sense is best labelled by its translation: `castle` and `lock` for Schloss."""
        translations = [
            (name, self._score_clarity(name, self.synset) + 5 - position)
            for position, name in enumerate(self.synset.lemmas[:2] if is_foreign else ())
        ]
        labels = (
            *self._iter_synonym_labels(),
            *self._iter_hypernym_labels(),
            *self._iter_domain_labels(),
            *self._iter_definition_labels(),
        )
        for name, score in (*translations, *labels):
            words = set(name.lower().split()) - self._stop_words
            if not any(word in self._vocabulary.blocked_words for word in words):
                yield name, score - 2 * self._is_misleading(name.lower())

    @property
    def _stop_words(self) -> frozenset[str]:
        return get_stop_words(self._lexicon.language)

    def _iter_synonym_labels(self) -> Iterator[ScoredLabel]:
        word = self._meaning.lemma
        for position, name in enumerate(self.synset.lemmas):
            if word in name.lower().split() and name.lower() != word:
                # `tree trunk` and `Stephen Crane` spell out what is meant, and `Opuntia tuna` does not.
                is_binomial = name != name.lower() and self.synset.lexfile in ("noun.animal", "noun.plant")
                rest = [self._get_familiarity(part) for part in name.lower().split() if part != word]
                is_instance = "instance_hypernym" in self.synset.relations
                yield (
                    name,
                    4.0
                    if is_instance
                    else 0.0
                    if is_binomial
                    else 2.2 + 0.5 * min(rest, default=0) - 0.1 * position,
                )
            elif (
                _strip_separators(name)
                not in (_strip_separators(word), f"{word}s", f"{word}ing", f"{word}ish")
                and len(name) > 2
            ):
                yield name, self._score_clarity(name, self.synset) + 0.9 - 0.1 * position

    def _iter_hypernym_labels(self) -> Iterator[ScoredLabel]:
        """Yield the names of the synsets above, favouring the one that the definition starts from."""
        relations = self.synset.relations
        parents = {*relations.get("hypernym", ()), *relations.get("instance_hypernym", ())}
        for distance, synset in enumerate(self._ancestors[:8]):
            distance_penalty = 0.0 if synset.id in parents else 0.3 * min(distance, 3)
            for position, name in enumerate(synset.lemmas):
                score = 0.4 * (name == self._meaning.sense.facet) - 0.3 * position - distance_penalty
                if re.search(rf"\b{re.escape(name.lower())}(?:e?s)?\b", self._genus):
                    score += 1.3 + (0.3 if " " in name else distance_penalty / 2)
                # A distant hypernym labels a natural kind well (`bird`), but not a bank (`facility`).
                elif not distance_penalty or synset.lexfile in _NATURAL_KIND_LEXFILES:
                    score += 0.6
                else:
                    continue
                yield name, self._score_clarity(name, synset) + score - (synset.lexfile == "noun.Tops")
        for synset in self._get_related_synsets("similar") if self.synset.id[-1] == "a" else ():
            for name in synset.lemmas[:1]:
                yield name, self._score_clarity(name, synset)
        if self.synset.lexfile == "noun.food":
            yield "food", 2.3

    def _iter_domain_labels(self) -> Iterator[ScoredLabel]:
        """Yield `in chess` for a queen, and `part of a car` for a hood."""
        if self.synset.id[-1] != "n" or self._lexicon.language != "en":
            return
        for synset in self._get_related_synsets("domain_topic"):
            for name in synset.lemmas[:2]:
                if synset.lexfile in ("noun.act", "noun.cognition", "noun.communication"):
                    yield f"in {name}", self._score_clarity(name, synset) + 0.2
        for synset in self._get_related_synsets("holo_part"):
            for name in synset.lemmas[:2]:
                if "instance_hypernym" in synset.relations:
                    yield f"in {name}", 3.0
                elif synset.lexfile == "noun.artifact":
                    yield f"{name} part", self._score_clarity(name, synset) + 0.4

    def _iter_definition_labels(self) -> Iterator[ScoredLabel]:
        """Yield words of the definition: its first few, and its noun with the word before it."""
        words = WORD.findall(self._definition.partition(";")[0].partition(" that ")[0])
        for index, word in enumerate(words[1 : len(self._genus.split())]):
            if (
                word in self.hypernym_names
                and words[index] not in self._stop_words
                and self.synset.id[-1] == "n"
            ):
                yield f"{words[index]} {word}", 1.2 + 0.3 * self._get_familiarity(words[index].lower())
                break
        while words and words[0] in ("a", "an", "the", "any", "of", "to"):
            del words[0]
        while words[1:] and (len(" ".join(words)) > _MAX_LABEL_LENGTH or words[-1] in self._stop_words):
            words.pop()
        if words:
            yield " ".join(words), 1.2

    def _get_related_synsets(self, relation: str) -> list[Synset]:
        return [self._lexicon.synsets[id] for id in self.synset.relations.get(relation, ())[:3]]

    def _score_clarity(self, name: str, synset: Synset) -> float:
        """A good name is familiar in this sense, is seldom meant otherwise, and is not generic."""
        key = name.lower()
        entry = self._vocabulary.entries.get(key)
        sense = next((sense for sense in entry.senses if sense.id == synset.id), None) if entry else None
        if not sense or key in self._vocabulary.blocked_words or synset.offensive:
            return -9.0
        familiarity = min(3.0, log1p(2 * sense.frequency))
        *before, last = key.split()
        if before and last in self.hypernym_names:
            # A compound that is a kind of its last word explains itself: `lifting device`.
            familiarity = max(familiarity, 0.8 * min(map(self._get_familiarity, (*before, last))))
        specificity = float(sense.prior**0.5)
        generic_penalty = (0.4 if before else 1.6) * (last in _GENERIC_NOUN_SET)
        return (
            familiarity * (0.35 + 0.35 * specificity)
            + 0.6 * specificity
            - generic_penalty
            - 0.5 * (key != name)
        )

    def _is_misleading(self, name: str) -> bool:
        """Detect names such as WordNet's `food fish` for the animal, and `saltwater fish` for the dish."""
        words = name.split()
        if self.synset.lexfile == "noun.food":
            return self._get_dominant_lexfile(words[-1]) == "noun.animal"
        return self.synset.lexfile == "noun.animal" and "food" in words

    def _get_familiarity(self, word: str) -> float:
        entry = self._vocabulary.entries.get(word)
        return min(3.0, log1p(2 * sum(sense.frequency for sense in entry.senses))) if entry else 0.0

    def _get_dominant_lexfile(self, word: str) -> str:
        entry = self._vocabulary.entries.get(word)
        return self._lexicon.synsets[entry.senses[0].id].lexfile if entry else ""


def _strip_separators(name: str) -> str:
    return name.lower().replace("-", "").replace(" ", "")
