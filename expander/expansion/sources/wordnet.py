"""Synonyms, derived words, narrower words and broader words of the term's probable senses."""

from collections.abc import Iterator

from expander.expansion.candidates import Candidate, Relation, list_source_meanings, merge_links
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import QueryTerm
from expander.lexicon import Link
from expander.profile import Profile
from expander.senses.priors import Meaning
from expander.text.affixes import differ_by_negation
from expander.weights import MIN_SENSE_PRIOR

_RELATIONS = {
    "synonym": (Relation("synonym", limits=(4, 6, 16), weight_range=(0.6, 0.8)), "synonym of {}"),
    "derived": (
        Relation("derived", limits=(1, 2, 4), weight_range=(0.45, 0.55), trust=0.5),
        "derived form of {}",
    ),
    "narrower": (
        Relation("narrower", "related", limits=(0, 2, 10), weight_range=(0.25, 0.35), trust=0.6),
        "narrower than {}",
    ),
    # A wordnet sometimes files another name for the same thing one level up: `refrigerator` for `fridge`.
    "broader": (
        Relation("broader", evidence="strong", limits=(1, 1, 2), weight_range=(0.4, 0.45)),
        "broader than {}",
    ),
}
_CONCRETE_DERIVATION = Relation("derived", evidence="unreachable", limits=(1, 2, 4))
"""A derivation to or from a thing or a person names something else: a `printer` is not a `print`."""
_CONCRETE_LEXFILES = {f"noun.{kind}" for kind in ("animal", "artifact", "food", "person", "plant")}


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> list[Candidate]:
    candidates = merge_links(_iter_links(term, context), _RELATIONS, context.vocabulary)
    if candidates and context.language == context.lexicon.language:
        synsets = [context.lexicon.synsets[m.sense.id] for m in term.meanings if m.sense.id[-1] == "n"]
        own_lemmas = term.word.lemma_endings
        usual_names = {
            next((lemma for lemma in map(str.lower, synset.lemmas) if lemma not in own_lemmas), "")
            for synset in synsets
        }
        first_lemmas = {synset.lemmas[0].lower() for synset in synsets}
        for candidate in candidates:
            candidate.is_usual_name = candidate.forms[0] in usual_names
            candidate.is_second_name = candidate.is_usual_name and candidate.forms[0] not in first_lemmas
            is_derived = candidate.relation is _RELATIONS["derived"][0] and term.settings.mode != "broad"
            if is_derived and _is_concrete_derivation(candidate, term, context):
                candidate.relation = _CONCRETE_DERIVATION
    return candidates


def _is_concrete_derivation(candidate: Candidate, term: QueryTerm, context: ExpansionContext) -> bool:
    source = next(meaning.sense for meaning in term.meanings if meaning.group in candidate.sense_groups)
    target = context.vocabulary.entries[candidate.forms[0]].senses[0]
    return any(context.lexicon.get_lexfile(sense.id) in _CONCRETE_LEXFILES for sense in (source, target))


def _iter_links(term: QueryTerm, context: ExpansionContext) -> Iterator[tuple[Meaning, Link]]:
    meanings = list_source_meanings(term, context)
    # A word for a people, a religion or a nationality gets only synonyms, and only of such senses.
    people_meanings = [
        meaning for meaning in meanings if context.lexicon.is_group_of_people(meaning.sense.id)
    ]
    profile = None if term.settings.mode == "broad" else context.profile
    names_people = bool(people_meanings) and people_meanings[0] is meanings[0]
    for meaning in people_meanings if names_people else meanings:
        for link in meaning.sense.links:
            if link.kind not in _RELATIONS or (
                link.kind != "synonym" and (term.settings.synonyms_only or meaning in people_meanings)
            ):
                continue
            # A narrower verb is a different action, and `sports car` finds nothing that `car` does not.
            if link.kind == "narrower" and (
                meaning.sense.id[-1] != "n" or meaning.lemma in link.word.split()
            ):
                continue
            # Few narrower or broader words are worth a clause, and none that the sample lacks.
            if link.kind in ("narrower", "broader") and profile and not _is_attested(profile, link.word):
                continue
            # A part of a multi-word lemma is usually too general to stand for it.
            is_part = link.word in meaning.lemma.replace("-", " ").split()
            if is_part and (link.kind == "broader" or link.sense_prior < MIN_SENSE_PRIOR):
                continue
            # Documents seldom describe a thing by the adverb or the abstract noun of its adjective.
            is_abstraction = meaning.sense.id[-1] == "a" and link.word.endswith(("ly", "ness"))
            if link.kind != "derived" or not (is_abstraction or differ_by_negation(meaning.lemma, link.word)):
                yield meaning, link


def _is_attested(profile: Profile, word: str) -> bool:
    return bool(profile.get_stats(word) or (word.isalpha() and profile.get_stem_class(word)))
