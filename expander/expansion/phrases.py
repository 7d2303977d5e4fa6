"""Phrases of adjacent query words, which reward documents that keep the words together."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from expander.expansion.context import ExpansionContext
from expander.expansion.features import Features, WordProfile, extract_phrase_features
from expander.expansion.model import Addition, Word
from expander.expansion.pruning import estimate_clause_cost
from expander.expansion.query_analysis import AnalyzedQuery
from expander.expansion.scoring import score_phrase
from expander.profile import Profile
from expander.profile.model import MAX_PAIR_GAP
from expander.weights import MAX_PHRASES, TYPED_PHRASE_COST_FACTOR, Weights

_PHRASE_SKIP_REASONS = ("", "number")
_TRANSLATIONS_PER_WORD = 2


class Phrase(NamedTuple):
    text: str
    first_index: int
    second_index: int
    """Among the query's content words."""
    features: Features
    scanned_count: int
    """The sampled documents of its rarer word."""


def iter_typed_phrases(
    query: AnalyzedQuery, words: Sequence[WordProfile], profile: Profile
) -> Iterator[Phrase]:
    terms = query.content_words
    for index, (term, word) in enumerate(zip(terms, words, strict=True)):
        if not word.first_stats or term.word.skip_reason not in _PHRASE_SKIP_REASONS:
            continue
        if word.is_hyphenated and word.last_stats:
            features = extract_phrase_features(profile, word.first_stats, word.last_stats, 0)
            yield Phrase(term.text, index, index, features, min(word.first_stats.df, word.last_stats.df))
        previous = terms[index - 1]
        if (
            index
            and (previous_stats := words[index - 1].last_stats)
            and previous.word.skip_reason in _PHRASE_SKIP_REASONS
        ):
            between = query.text[previous.end : term.start]
            # Only spaces and stop words may separate the two: no punctuation and no operator.
            is_plain = between.isspace() or (between.islower() and between.replace(" ", "").isalpha())
            if is_plain and (gap := len(between.split())) <= MAX_PAIR_GAP:
                features = extract_phrase_features(profile, previous_stats, word.first_stats, gap)
                yield Phrase(
                    query.text[previous.start : term.end],
                    index - 1,
                    index,
                    features,
                    min(previous_stats.df, word.first_stats.df),
                )


def select_phrases(
    phrases: Iterator[Phrase], boosts: Sequence[float], context: ExpansionContext
) -> tuple[Addition, ...]:
    ranked = {}
    for text, first_index, second_index, features, scanned_count in phrases:
        boost = score_phrase(features, context.weights, boosts[first_index], boosts[second_index])
        cost = (
            estimate_clause_cost(context.statistics, scanned_count, is_phrase=True)
            if context.statistics
            else 0.0
        )
        if boost < cost * TYPED_PHRASE_COST_FACTOR:
            continue
        # The engine scores a phrase by its words' IDFs, and finds a rare one faster.
        ranked[text.lower()] = boost * (1 + features["rarity"]), round(boost, 3)
    texts = sorted(ranked, key=ranked.__getitem__, reverse=True)[:MAX_PHRASES]
    return tuple(
        [Addition(text, "context", ranked[text][1], "phrase", "typed in this order", True) for text in texts]
    )


def find_translated_phrases(
    words: Sequence[Word], profile: Profile, weights: Weights
) -> tuple[Addition, ...]:
    """Return the commonest phrase of the index that each two neighbors' translations form, in either
    order."""
    translations = [
        [(a.text, a.weight) for a in part.additions[:_TRANSLATIONS_PER_WORD] if a.scored]
        or [(part.text.lower(), 1.0)]
        for word in words
        for part in word.parts or (word,)
        if part.weight
    ]
    phrases = {}
    for first_translations, second_translations in pairwise(translations):
        options = [
            (stats.df * first_weight * second_weight, text, min(first_weight, second_weight))
            for (first, first_weight), (second, second_weight) in product(
                first_translations, second_translations
            )
            for text in (f"{first} {second}", f"{second} {first}")
            if (stats := profile.get_stats(text))
        ]
        if options:
            _, text, weight = max(options)
            boost = round(score_phrase({"bias": 1.0}, weights, weight, weight), 4)
            phrases[text] = Addition(
                text, "context", boost, "phrase", "neighboring words, translated", True, True
            )
    return tuple(phrases.values())
