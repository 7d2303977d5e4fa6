"""Words that share documents with the term and either define it or begin as it does. They only re-rank."""

from collections.abc import Iterator

from expander.expansion.candidates import Candidate, Relation, list_source_meanings
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import QueryTerm
from expander.text.affixes import differ_by_negation
from expander.text.index_tokenizer import tokenize_index_terms

_SIMILAR_SPELLING = Relation("derived", "context", "unreachable", limits=(0, 3, 6))
_DEFINITION = Relation("definition", "context", "unreachable", limits=(0, 3, 6))


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> Iterator[Candidate]:
    word, lexicon = term.word, context.lexicon
    # A chosen sense has its signature instead.
    stem_class = context.profile.get_stem_class(word.key) if context.profile else None
    if not stem_class or word.skip_reason or word.chosen or term.settings.mode == "literal":
        return
    if word.meanings and lexicon.is_group_of_people(word.meanings[0].sense.id):
        return
    for other in stem_class.prefix_relatives:
        if not differ_by_negation(word.key, other):
            yield Candidate(
                [other], _SIMILAR_SPELLING, f"spelled like {word.key}, and found with it", from_index=True
            )
    for meaning in list_source_meanings(term, context) if stem_class.neighbors else ():
        for other in tokenize_index_terms(lexicon.synsets[meaning.sense.id].definition.lower()):
            if other in stem_class.neighbors and not differ_by_negation(word.key, other):
                yield Candidate([other], _DEFINITION, f"defines {meaning.lemma}", 0.0, (meaning.group,), 0.0)
