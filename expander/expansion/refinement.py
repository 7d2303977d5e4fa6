"""Refining an expansion towards the senses that the searcher chose."""

from collections.abc import Iterable, Set

from msgspec.structs import replace

from expander import weights
from expander.expansion.context import ExpansionContext
from expander.expansion.model import Addition, Expansion, Word
from expander.lexicon import Vocabulary
from expander.senses.priors import find_meanings
from expander.senses.signature import build_signature
from expander.text.query_tokenizer import STOP_WORD
from expander.text.words import normalize_key

_MAX_COUNTERINDICATORS = 40


def refine_expansion(
    expansion: Expansion, context: ExpansionContext, requested_ids: Set[str], *, stemmed: bool, strict: bool
) -> Expansion:
    """Add a signature to each word that has a sense in `requested_ids`.

    An operator's pin only restricts the additions. It gets a signature too under `strict`.
    """
    words = [
        word
        for word in expansion.words
        if word.chosen and (strict or not requested_ids.isdisjoint(word.chosen))
    ]
    # A repeated word gets its signature once.
    refined_offsets = set({word.chosen: word.start for word in reversed(words)}.values())
    if not refined_offsets:
        return expansion
    is_single_word = sum(word.left_alone != STOP_WORD for word in expansion.words) == 1
    word_scale = weights.SINGLE_REFINED_WORD_WEIGHT if is_single_word else 1.0
    signature_scale = 1.0 if is_single_word else weights.SIGNATURE_WEIGHT_IN_CONTEXT
    vocabulary = context.target_vocabulary
    typed_words = {word.text.lower() for word in expansion.iter_words()}

    def list_signature(
        lemma: str, sense_ids: tuple[str, ...], competing_ids: tuple[str, ...]
    ) -> list[Addition]:
        terms = build_signature(
            context.lexicon,
            lemma,
            sense_ids,
            competing_ids,
            language=vocabulary.language,
            profile=context.profile,
            stemmed=stemmed,
        )
        return [Addition(term.word, "context", term.weight, "signature", term.reason, True) for term in terms]

    def refine_word(word: Word) -> Word:
        lemma = _translate_chosen_sense(vocabulary, word) if context.is_translation else word.lemma
        competing_ids = _list_competing_senses(context, word, lemma)
        # A sibling does not indicate the sense: a buyer of baseballs has not asked for basketballs.
        excluded = {a.text for a in word.additions if a.trailing or a.literal} | {word.text.lower()}
        signature = [a for a in list_signature(lemma, word.chosen, competing_ids) if a.text not in excluded]
        if strict:
            counterindicators = list_signature(lemma, competing_ids, word.chosen)[:_MAX_COUNTERINDICATORS]
            indicators = signature + _list_unambiguous_names(vocabulary, word, competing_ids)
            word = replace(word, sense_indicators=_merge_indicators(indicators, counterindicators))
        added = {a.text: _scale_addition(a, signature_scale) for a in signature if a.text not in typed_words}
        word = _scale_word(word, word_scale)
        kept = [a for a in word.additions if a.role != "context" or a.text not in added]
        coverage = word.coverage + weights.REFINED_WORD_COVERAGE * signature_scale
        return replace(word, additions=(*kept, *added.values()), coverage=coverage)

    refined_words = tuple(
        refine_word(word) if word.start in refined_offsets else word for word in expansion.words
    )
    return replace(
        expansion, words=refined_words, original_weight=expansion.original_weight * word_scale, strict=strict
    )


def _translate_chosen_sense(vocabulary: Vocabulary, word: Word) -> str:
    return next(
        (link.word for id in word.chosen for link in vocabulary.synset_words.get(id) or ()), word.lemma
    )


def _list_competing_senses(context: ExpansionContext, word: Word, lemma: str) -> tuple[str, ...]:
    """Return the other senses of the query word, and those of `lemma` in the documents' language."""
    meanings = find_meanings(context.lexicon, context.language, normalize_key(word.text))
    entry = context.target_vocabulary.entries.get(lemma)
    ids = dict.fromkeys(
        sense.id for sense in (*(meaning.sense for meaning in meanings), *(entry.senses if entry else ()))
    )
    # A verb usually expresses the same concept as one of the nouns, so it does not compete with a noun.
    parts_of_speech = {"n", *(id[-1] for id in word.chosen)}
    return tuple(id for id in ids if id not in word.chosen and id[-1] in parts_of_speech)


def _list_unambiguous_names(
    vocabulary: Vocabulary, word: Word, competing_ids: Iterable[str]
) -> list[Addition]:
    """Return the words that name a chosen sense and no competing one, weighted by their sense prior."""
    ambiguous = {
        word.lemma,
        *(link.word for id in competing_ids for link in vocabulary.synset_words.get(id) or ()),
    }
    return [
        Addition(link.word, "context", round(link.sense_prior, 3), "signature", "names this sense")
        for id in word.chosen
        for link in vocabulary.synset_words.get(id) or ()
        if link.word not in ambiguous
    ]


def _merge_indicators(indicators: list[Addition], counterindicators: list[Addition]) -> tuple[Addition, ...]:
    """Return the evidence for the sense with positive weights, and that against it with negative ones."""
    if not indicators:
        return ()  # No hit could pass.
    merged = {
        a.text: replace(_scale_addition(a, -weights.COUNTEREVIDENCE_WEIGHT), reason="goes with another sense")
        for a in counterindicators
    }
    merged |= {a.text: a for a in sorted(indicators, key=lambda a: a.weight)}
    return tuple(merged.values())


def _scale_addition(addition: Addition, scale: float) -> Addition:
    return replace(addition, weight=round(addition.weight * scale, 4))


def _scale_word(word: Word, scale: float) -> Word:
    return replace(
        word,
        additions=tuple(_scale_addition(a, scale) if a.scored else a for a in word.additions),
        parts=tuple(_scale_word(part, scale) for part in word.parts),
        weight=word.weight * scale,
        coverage=word.coverage * scale,
    )
