"""The other words of the term's class that share a facet with one of its probable senses."""

from msgspec.structs import replace

from expander.expansion.candidates import Candidate, Relation, list_source_meanings, merge_links
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import QueryTerm
from expander.weights import MODE_THRESHOLDS

SIBLING = Relation("sibling", "related", limits=(0, 4, 64), weight_range=(0.1, 0.25), trailing=True)
_PERSON_SIBLING = replace(SIBLING, evidence="strong")
"""One kind of person seldom substitutes for another."""


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> list[Candidate]:
    min_similarity = MODE_THRESHOLDS[term.settings.mode].min_sibling_similarity
    meanings = [] if term.settings.synonyms_only else list_source_meanings(term, context)
    links = [
        (meaning, link)
        for meaning in meanings
        if not context.lexicon.is_group_of_people(meaning.sense.id)
        for link in meaning.sense.links
        if link.kind == "sibling" and link.similarity >= min_similarity
    ]
    if not links or context.lexicon.is_group_of_people(meanings[0].sense.id):
        return []
    is_person = any(
        context.lexicon.get_lexfile(m.sense.id) == "noun.person"
        for m in meanings
        if m.group == meanings[0].group
    )
    relation = _PERSON_SIBLING if is_person and term.settings.mode != "broad" else SIBLING
    return merge_links(links, {"sibling": (relation, "sibling of {}")}, context.vocabulary)
