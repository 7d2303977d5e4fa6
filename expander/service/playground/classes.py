"""The Classes view's data: a word's base forms, classes, underspecified senses and hierarchy."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from expander.lexicon import Entry, Lexicon, Sense, Synset, Vocabulary
from expander.lexicon.morphology import find_readings
from expander.service.playground.hierarchy import HierarchyNode, SenseHierarchy, get_synset_name
from expander.text.query_tokenizer import tokenize_query
from expander.text.words import normalize_key

_EXAMPLE_WORDS = ("baseball", "almond", "bottle")
_MAX_KNOWN_WORDS = 12
_OUTER_PUNCTUATION = re.compile(r"^\W+|(?<!\W)\W+$")
_POSSESSIVE = re.compile(r"['’]s$")


class FacetDescription(Struct):
    label: str
    lexfile: str
    definition: str


class FacetGroup(Struct):
    """A class with its members, or an underspecified sense outside the classes with its siblings."""

    is_class: bool
    facets: list[FacetDescription]
    words: list[str]


class LemmaCard(Struct):
    """One base form in one part of speech."""

    lemma: str
    pos: str
    sense_count: int
    groups: list[FacetGroup]
    hierarchy: list[HierarchyNode]


class WordDescription(Struct):
    status: Literal["examples", "unknown", "one_sense", "no_class", "in_class"]
    cards: list[LemmaCard]
    known_words: list[str] = []
    """For an unknown phrase, its words that the lexicon has."""


def describe_word(lexicon: Lexicon, text: str, language: str | None) -> WordDescription:
    """Describe each base form of `text`, those in a class first. A blank `text` gives example classes."""
    vocabulary = lexicon.get_vocabulary(language)
    if not text.strip():
        examples = (describe_word(lexicon, word, language) for word in _EXAMPLE_WORDS)
        return WordDescription("examples", [e.cards[0] for e in examples if e.status == "in_class"])
    words = dict.fromkeys(token.text for token in tokenize_query(text, vocabulary.language))
    cards = [_build_card(lexicon, entry, pos) for entry, pos in _find_lemmas(vocabulary, text)]
    if not cards:
        known_words = [word for word in words if _find_lemmas(vocabulary, word)]
        return WordDescription("unknown", [], known_words[:_MAX_KNOWN_WORDS])
    cards.sort(key=lambda card: (not _has_class(card), card.pos != "n"))
    if _has_class(cards[0]):
        return WordDescription("in_class", cards)
    return WordDescription("one_sense" if sum(card.sense_count for card in cards) == 1 else "no_class", cards)


def _has_class(card: LemmaCard) -> bool:
    return any(group.is_class for group in card.groups)


def _find_lemmas(vocabulary: Vocabulary, text: str) -> list[tuple[Entry, str]]:
    """Return (entry, part of speech) pairs for `text`, else for it without punctuation or a possessive."""
    key = normalize_key(text)
    stripped = _OUTER_PUNCTUATION.sub("", key)
    for form in (key, stripped, _POSSESSIVE.sub("", stripped)):
        lemmas = {
            (entry.word, sense.id[-1]): entry
            for reading, entry in find_readings(vocabulary, form)
            for sense in entry.senses
            if sense.id[-1] in reading.pos
        }
        if lemmas:
            return [(entry, pos) for (_, pos), entry in lemmas.items()]
    return []


def _build_card(lexicon: Lexicon, entry: Entry, pos: str) -> LemmaCard:
    senses = [sense for sense in entry.senses if sense.id[-1] == pos]
    hierarchy = SenseHierarchy(lexicon, entry.word, [sense.id for sense in senses])
    groups = []
    underspecified: dict[int, list[Sense]] = {}
    for sense in senses:
        if sense.facet:
            underspecified.setdefault(sense.group, []).append(sense)

    def add_group(facet_ids: Sequence[str], words: Sequence[str], *, is_class: bool) -> None:
        synsets = [lexicon.synsets[facet_id] for facet_id in facet_ids]
        labels = _build_distinct_labels(synsets)
        hierarchy.add_facets(dict(zip(facet_ids, labels, strict=True)))
        facets = [
            FacetDescription(label, s.lexfile, s.definition) for label, s in zip(labels, synsets, strict=True)
        ]
        groups.append(FacetGroup(is_class, facets, list(words)))

    for word_class in (lexicon.classes[class_id] for class_id in entry.classes):
        if word_class.pos == pos:
            add_group([facet.id for facet in word_class.facets], word_class.members, is_class=True)
    # Facet rules also tie the senses of a word that is in no class, such as `salmon`.
    outside_class = [g for g in underspecified.values() if not any(hierarchy.find_facet(s.id) for s in g)]
    for group in outside_class:
        facet_ids = [
            ancestor for sense in group if (ancestor := hierarchy.find_ancestor(sense.id, sense.facet))
        ]
        siblings = (link.word for sense in group for link in sense.links if link.kind == "sibling")
        if len(set(facet_ids)) > 1:
            add_group(list(dict.fromkeys(facet_ids)), list(dict.fromkeys(siblings)), is_class=False)
    return LemmaCard(entry.word, pos, len(senses), groups, hierarchy.build_tree())


def _build_distinct_labels(synsets: Sequence[Synset]) -> list[str]:
    """Name each synset. Equal names get the lexicographer file's topic, or failing that the definition."""
    names = [get_synset_name(synset) for synset in synsets]
    topics = [synset.lexfile.partition(".")[2] for synset in synsets]
    name_counts, pair_counts = Counter(names), Counter(zip(names, topics, strict=True))
    return [
        name
        if name_counts[name] == 1
        else f"{name} ({topic if topic and pair_counts[name, topic] == 1 else _shorten_definition(synset)})"
        for name, topic, synset in zip(names, topics, synsets, strict=True)
    ]


def _shorten_definition(synset: Synset) -> str:
    return synset.definition.partition(";")[0] or synset.id
