"""The term's translations and cognates in the documents' language, and the siblings of its translations."""

from collections.abc import Iterator

from expander import weights
from expander.expansion.candidates import Candidate, Relation, merge_links
from expander.expansion.context import ExpansionContext
from expander.expansion.sources.siblings import SIBLING
from expander.expansion.terms import QueryTerm
from expander.expansion.translation.dictionary import Translation, WordTranslator, get_target_sense
from expander.profile import Profile

_RELATIONS = {
    "translation": Relation("translation", limits=(4, 8, 16), replaces_term=True),
    "derived": Relation("derived", limits=(1, 2, 4), replaces_term=True),
    "cognate": Relation("cognate", limits=(2, 3, 4), replaces_term=True),
}
_AS_TYPED = Relation("form", evidence="none", replaces_term=True)


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> Iterator[Candidate]:
    word, profile = term.word, context.profile
    if word.skip_reason:
        return
    translator = WordTranslator(context, word)
    translations = translator.find_translations(stemmed=term.settings.stemmed)
    own_strength = 1.0
    if translator.is_false_friend:
        own_strength = weights.FALSE_FRIEND_STRENGTH
    elif translator.has_translation and translator.is_target_word and word.key not in translations:
        own_strength = weights.LOAN_WORD_STRENGTH
    yield Candidate([word.key], _AS_TYPED, "as typed", own_strength)

    if profile and profile.analysis.analyzers_agree:
        translations = _merge_by_index_term(translations, profile)
    for text, item in translations.items():
        yield Candidate(
            [text],
            _RELATIONS[item.source],
            item.reason,
            item.likelihood,
            from_index=item.from_index,
            sense_weights=tuple(item.sense_weights.items()),
        )

    min_similarity = weights.MODE_THRESHOLDS[term.settings.mode].min_sibling_similarity
    links = (
        (meaning, link)
        for meaning in (() if term.settings.literal_only else term.meanings)
        if not context.lexicon.is_group_of_people(meaning.sense.id)
        for name in (context.target_vocabulary.synset_words.get(meaning.sense.id) or ())[:1]
        for link in get_target_sense(context, name.word, meaning.sense.id).links
        if link.kind == "sibling" and link.similarity >= min_similarity
    )
    yield from merge_links(links, {"sibling": (SIBLING, "sibling of {}")}, context.target_vocabulary)


def _merge_by_index_term(translations: dict[str, Translation], profile: Profile) -> dict[str, Translation]:
    """Merge the words that the analyzer conflates into the first of them."""
    merged: dict[str, Translation] = {}
    by_term: dict[str, Translation] = {}
    for text, item in translations.items():
        stats = profile.get_stats(text)
        first = by_term.setdefault(stats.term, item) if stats else item
        if first is item:
            merged[text] = item
            continue
        first.likelihood += item.likelihood
        for id, weight in item.sense_weights.items():
            first.sense_weights[id] = max(weight, first.sense_weights.get(id, 0.0))
    return merged
