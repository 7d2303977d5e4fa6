"""The operator's synonyms."""

from collections.abc import Iterator

from expander.expansion.candidates import Candidate, Relation
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import QueryTerm
from expander.lexicon.morphology import inflect_lemma

_RULE = Relation("rule", evidence="none", weight_range=(0.0, 0.85))


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> Iterator[Candidate]:
    settings = term.settings
    for synonym, weight in settings.rule_synonyms:
        forms = [synonym.lower()]
        if settings.is_rule_plural and forms[0][-1:].isalpha():
            forms.append(inflect_lemma(context.vocabulary, forms[0], "n", "s"))
        yield Candidate(forms, _RULE, "operator's rule", weight)
