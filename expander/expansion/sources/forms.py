"""The query word's other inflections, from the lexicon and from the index."""

from collections.abc import Iterator

from expander.expansion.candidates import Candidate, Relation, list_link_forms
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import QueryTerm
from expander.profile.model import MIN_DOCUMENT_FREQUENCY
from expander.weights import INDEX_FORM_STRENGTH, MIN_LEMMA_PROBABILITY

_FORM = Relation("form", evidence="none", weight_range=(0.0, 0.9))
_MAX_INDEX_FORMS = 3


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> Iterator[Candidate]:
    key, meanings, profile = term.word.key, term.word.meanings, context.profile
    reason = f"form of {key}"
    if term.word.skip_reason or (len(key) == 1 and key.isascii()):
        return
    lemma_probabilities: dict[str, float] = {}
    for meaning in meanings:
        lemma_probabilities[meaning.lemma] = lemma_probabilities.get(meaning.lemma, 0.0) + meaning.probability
    for meaning in meanings:
        if meaning is meanings[0] or lemma_probabilities[meaning.lemma] >= MIN_LEMMA_PROBABILITY:
            for form in list_link_forms(context.vocabulary, meaning.lemma, meaning, add_plural=True):
                if form not in context.vocabulary.blocked_words:
                    yield Candidate([form], _FORM, reason)

    if profile and not term.settings.stemmed and (stem_class := profile.get_stem_class(key)):
        # A shared stem is not sufficient: `animal` and `animation` have one.
        forms = [
            form
            for form, lemma in stem_class.forms.items()
            if form != key and (lemma in lemma_probabilities or not lemma or not meanings)
        ]
        for form in forms[:_MAX_INDEX_FORMS]:
            if (
                (stats := profile.get_stats(form))
                and stats.form_df >= MIN_DOCUMENT_FREQUENCY
                and form.isalpha()
            ):
                yield Candidate([form], _FORM, reason, INDEX_FORM_STRENGTH, from_index=True)
