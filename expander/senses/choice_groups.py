"""Grouping a word's senses into the few choices that a searcher can distinguish."""

from collections.abc import Sequence

from expander.lexicon import Lexicon, Synset
from expander.senses.extended_gloss import extract_content_words
from expander.senses.priors import Meaning

type DuplicateGroup = list[Meaning]
"""Near-duplicate senses. The first represents the group."""

_MIN_DUPLICATE_SIMILARITY = 0.5
"""The Dice coefficient of two glosses, plus `_score_structure`, at which the senses are near-duplicates."""
_EVENT_LEXFILES = ("noun.act", "noun.event", "noun.process")


def group_meanings(
    lexicon: Lexicon, meanings: Sequence[Meaning], *, is_foreign: bool
) -> list[list[DuplicateGroup]]:
    """Return each choice as its facets. Only an underspecified sense has more than one.

    If the word `is_foreign`, senses with different translations are never in one choice.
    """
    synsets = {meaning.sense.id: lexicon.synsets[meaning.sense.id] for meaning in meanings}
    gloss_words = {id: _get_gloss_words(lexicon, synset) for id, synset in synsets.items()}

    def get_translation(meaning: Meaning) -> tuple[str, ...]:
        return synsets[meaning.sense.id].lemmas[:1] if is_foreign else ()

    def compute_similarity(first: Meaning, second: Meaning) -> float:
        a, b = synsets[first.sense.id], synsets[second.sense.id]
        if first.lemma != second.lemma or a.offensive != b.offensive or _is_instance(a) or _is_instance(b):
            return 0.0
        if get_translation(first) != get_translation(second):
            return 0.0
        if first.sense.facet and second.sense.facet and _get_facet_key(first, a) != _get_facet_key(second, b):
            return 0.0
        first_words, second_words = gloss_words[a.id] - {first.lemma}, gloss_words[b.id] - {first.lemma}
        dice = 2 * len(first_words & second_words) / (len(first_words) + len(second_words) or 1)
        return dice + _score_structure(a, b, first.lemma)

    choices: dict[tuple[object, ...], list[DuplicateGroup]] = {}
    # Facets come first, and nouns before the verbs made from them, so that the others can join them.
    for meaning in sorted(meanings, key=lambda m: (not m.sense.facet, m.sense.id[-1] != "n", -m.probability)):
        scored = [
            (compute_similarity(group[0], meaning), group) for facets in choices.values() for group in facets
        ]
        score, nearest = max(scored, key=lambda pair: pair[0], default=(0.0, []))
        if score >= _MIN_DUPLICATE_SIMILARITY:
            nearest.append(meaning)
        else:
            is_separate = synsets[meaning.sense.id].offensive
            key = (meaning.sense.id,) if is_separate else (meaning.group, get_translation(meaning))
            choices.setdefault(key, []).append([meaning])

    def sort_group(group: DuplicateGroup) -> DuplicateGroup:
        """An entity represents the verbs derived from it, however frequent they are."""
        is_entity = group[0].sense.id[-1] == "n" and synsets[group[0].sense.id].lexfile not in _EVENT_LEXFILES
        return sorted(group, key=lambda m: (is_entity and m.sense.id[-1] == "v", -m.probability))

    return [[sort_group(group) for group in facets] for facets in choices.values()]


def _get_facet_key(meaning: Meaning, synset: Synset) -> tuple[int, str, str]:
    return meaning.sense.group, meaning.sense.facet, synset.lexfile


def _is_instance(synset: Synset) -> bool:
    """Two towns or two writers have similar definitions, but are distinct."""
    return "instance_hypernym" in synset.relations


def _get_gloss_words(lexicon: Lexicon, synset: Synset) -> set[str]:
    hypernyms = [
        word for id in synset.relations.get("hypernym", ()) for word in lexicon.synsets[id].lemmas[:1]
    ]
    return set(
        extract_content_words(" ".join([*synset.lemmas, *hypernyms, synset.definition]), lexicon.language)
    )


def _score_structure(a: Synset, b: Synset, word: str) -> float:
    """Return the structural evidence for merging `b` into `a`. A negative score prevents it."""
    relations = {relation for relation, targets in a.relations.items() if b.id in targets}
    if "derivation" in relations:
        # `to club` is `to strike with a club`, but `to ship` has come to mean more than a ship.
        return 1.0 if a.lexfile in _EVENT_LEXFILES or word in extract_content_words(b.definition, "") else 0.0
    if a.lexfile != b.lexfile:
        return -1.0
    if relations & {"hypernym", "hyponym", "similar", "also"}:
        return 1.0
    shares_hypernym = not set(a.relations.get("hypernym", ())).isdisjoint(b.relations.get("hypernym", ()))
    shares_synonym = len(set(a.lemmas) & set(b.lemmas)) > 1
    return 0.25 * (shares_hypernym + shares_synonym + (a.id[-1] == "v"))
