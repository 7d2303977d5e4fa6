"""Adapting a query's terms for translation: stop words, negations, names, number words and compounds."""

from functools import lru_cache, partial
from itertools import pairwise
from typing import Literal

from msgspec.structs import replace

from expander import weights
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import QueryTerm, WordAnalysis, WordAnalyzer, join_terms
from expander.expansion.translation.compound_splitting import (
    CompoundPart,
    is_written_without_spaces,
    split_word,
)
from expander.expansion.translation.dictionary import WordTranslator
from expander.lexicon.morphology import find_readings, strip_clitics
from expander.senses.priors import find_meanings, normalize_meanings
from expander.text.languages import LANGUAGES_WITH_CAPITALIZED_NOUNS, list_unaccented_spellings
from expander.text.query_tokenizer import STOP_WORD
from expander.text.stop_words import get_negations, get_stop_words
from expander.text.words import strip_accents

_MIN_COGNATE_SIMILARITY = 0.88
"""A word with so close a cognate is a loan word, and is not split on the evidence of one part."""
_MAX_PREFIX_LENGTH = 3
"""An unknown part of a compound up to this length is taken for a prefix."""

type _LetterCase = Literal["capitalized", "initial", "lower", "unknown"]
"""`initial` is a capital at the start of several words. `lower` applies only if other words have capitals."""
type _Parts = list[tuple[CompoundPart, WordAnalysis]]


class TermAdapter:
    def __init__(self, context: ExpansionContext, analyze_word: WordAnalyzer) -> None:
        self._context, self._analyze_word = context, analyze_word
        self._adapt_word = lru_cache(context.cached_word_count)(partial(_adapt_word, context))
        self._split_word = lru_cache(context.cached_word_count)(partial(_split_word, context, analyze_word))

    def adapt_terms(self, text: str, terms: list[QueryTerm]) -> list[QueryTerm]:
        terms = self._join_target_phrases(text, terms)
        self._extend_negations(terms)
        for term in terms:
            # A number word gets no synonyms, but untranslated it matches nothing.
            if term.word.skip_reason == "number" and term.text.isalpha():
                term.word = self._analyze_word(term.word.key, "", "")
            for unit in term.parts or (term,):
                if not (unit.word.skip_reason or unit.settings.rule_synonyms):
                    unit.word = self._adapt_word(unit.word, _classify_case(unit, terms))
            is_fixed = term.word.skip_reason or term.settings.rule_synonyms or term.settings.rules_only
            if not (term.parts or is_fixed) and len(term.text) == len(term.word.key):
                settings = replace(term.settings, literal_only=True)
                term.parts = tuple(
                    QueryTerm(term.text[start:end], term.start + start, term.start + end, word, settings)
                    for (start, end, _), word in self._split_word(term.word)
                )
        return terms

    def _join_target_phrases(self, text: str, terms: list[QueryTerm]) -> list[QueryTerm]:
        """Keep as typed the words that form a lemma of the documents' language: `Los Angeles`, `hot dog`."""
        context, joined, start = self._context, [], 0
        while start < len(terms):
            end = self._find_target_phrase_end(text, terms, start)
            term = terms[start]
            if end > start + 1:
                parts = terms[start:end]
                key = " ".join(part.word.key for part in parts)
                meanings = find_meanings(context.lexicon, context.target_vocabulary.language, key)
                names = tuple(meaning for meaning in meanings if meaning.sense.is_name)
                term = join_terms(text, parts, WordAnalysis(key, "", names), term.settings)
                for part in parts:
                    part.word = WordAnalysis(
                        part.word.key,
                        STOP_WORD
                        if part.word.key in get_stop_words(context.target_vocabulary.language)
                        else "",
                    )
                    part.settings = replace(part.settings, rules_only=True)
            joined.append(term)
            start = end
        return joined

    def _find_target_phrase_end(self, text: str, terms: list[QueryTerm], start: int) -> int:
        target, key, end = self._context.target_vocabulary, "", start + 1
        for index in range(start, len(terms)):
            term = terms[index]
            is_adjacent = index == start or text[terms[index - 1].end : term.start].isspace()
            if term.parts or term.word.skip_reason not in ("", STOP_WORD) or not is_adjacent:
                break
            key = f"{key} {strip_accents(term.word.key)}".lstrip()
            entry = target.entries.get(key) if index > start else None
            # Words of the query's language form such a phrase by chance: `die out`, `la paz`.
            is_native = term.word.skip_reason or (term.word.meanings and term.text.islower())
            if entry and entry.senses[0].id[-1] == "n" and not is_native:
                end = index + 1
            if key not in target.phrase_prefixes:
                break
        return end

    def _extend_negations(self, terms: list[QueryTerm]) -> None:
        """Negate a whole noun phrase, of which the tokenizer negates the first word: `ohne große Hunde`."""
        negations = get_negations(self._context.language)
        is_in_scope, previous_pos = False, ""
        for previous, term in pairwise(terms):
            is_in_scope = previous.word.key in negations or (is_in_scope and bool(previous.word.skip_reason))
            if not is_in_scope or term.start != previous.end + 1:
                is_in_scope = False
                continue
            meanings = self._analyze_word(term.word.key, "", "").meanings
            pos = meanings[0].sense.id[-1] if meanings else ""
            is_same_phrase = previous.word.skip_reason == "negated" and "a" in (previous_pos, pos)
            if is_same_phrase and not term.word.skip_reason and not term.parts:
                term.word = WordAnalysis(term.word.key, "negated")
            previous_pos = pos


def _classify_case(term: QueryTerm, terms: list[QueryTerm]) -> _LetterCase:
    if term.text.istitle():
        return "initial" if term.start == terms[0].start and len(terms) > 1 else "capitalized"
    return "lower" if term.text.islower() and any(other.text.istitle() for other in terms[1:4]) else "unknown"


def _adapt_word(context: ExpansionContext, word: WordAnalysis, letter_case: _LetterCase) -> WordAnalysis:
    if _is_stop_word_form(context, word):
        return WordAnalysis(word.key, STOP_WORD)
    return _adjust_priors(context, word, letter_case)


def _adjust_priors(context: ExpansionContext, word: WordAnalysis, letter_case: _LetterCase) -> WordAnalysis:
    """Reweight the senses by the word's letter case, and restrict those of a word for a group of people."""
    if not word.meanings:
        return word
    lexicon = context.lexicon
    weighted = [(meaning, meaning.probability) for meaning in word.meanings]
    if lexicon.is_group_of_people(word.meanings[0].sense.id):
        # Its homographs are often stereotypes. The language stays: `Französisch`.
        weighted = [
            (m, p)
            for m, p in weighted
            if lexicon.is_group_of_people(m.sense.id)
            or lexicon.synsets[m.sense.id].lexfile == "noun.communication"
        ]
    elif context.language in LANGUAGES_WITH_CAPITALIZED_NOUNS:
        noun_odds = weights.GERMAN_NOUN_ODDS.get(letter_case, 1.0)
        weighted = [(m, p * noun_odds if m.sense.id[-1] == "n" else p) for m, p in weighted]
    elif name_odds := weights.NAME_ODDS.get(letter_case):
        target_meanings = find_meanings(lexicon, context.target_vocabulary.language, strip_accents(word.key))
        if target_meanings and (name := target_meanings[0]).sense.is_name:
            weighted = [(name, name_odds), *((m, p) for m, p in weighted if m.sense.id != name.sense.id)]
    return replace(word, meanings=normalize_meanings(weighted))


def _is_stop_word_form(context: ExpansionContext, word: WordAnalysis) -> bool:
    """Detect the stop words that no list has: inflected, unaccented, or joined to an article."""
    vocabulary, stop_words = context.vocabulary, get_stop_words(context.language)
    if word.key in stop_words:
        return False  # The tokenizer has read it as an acronym.
    key = strip_clitics(vocabulary.language, word.key)
    if key in vocabulary.entries or vocabulary.language == "en":
        return key in stop_words
    lemmas = [lemma for lemma, _ in vocabulary.irregular_lemmas.get(key) or ()]
    if lemmas:
        return key in stop_words or stop_words.issuperset(lemmas)
    return key in stop_words or key in _get_unaccented_stop_words(context.language)


@lru_cache(64)
def _get_unaccented_stop_words(language: str) -> frozenset[str]:
    return frozenset(
        spelling
        for word in get_stop_words(language)
        for spelling in list_unaccented_spellings(word, language)
    )


def _split_word(context: ExpansionContext, analyze_word: WordAnalyzer, word: WordAnalysis) -> _Parts:
    """Return the parts of a word that has no translation of its own."""
    translator = WordTranslator(context, word)
    is_closed = word.key.isalpha() and not is_written_without_spaces(word.key)
    if translator.has_translation or (is_closed and find_readings(context.target_vocabulary, word.key)):
        return []
    is_loan_word = any(similarity >= _MIN_COGNATE_SIMILARITY for _, similarity, _ in translator.cognates)
    # A word whose stem is known is more likely a derivation than a long or partly unknown compound.
    is_derived = is_loan_word or translator.is_target_word or bool(word.meanings or translator.relatives)
    parts = []
    for part in split_word(
        context.vocabulary, word.key, allow_unknown=not is_derived, max_parts=2 if is_derived else 3
    ):
        part_word = analyze_word(part.key, "", "")
        if part.key in get_stop_words(context.language):
            # In a compound, a stop word that is also a noun is that noun.
            is_noun = any(meaning.sense.id[-1] == "n" for meaning in part_word.meanings)
            is_skipped = not is_noun or is_written_without_spaces(part.key) or "-" in word.key
        else:
            is_skipped = not part_word.meanings and len(part.key) <= _MAX_PREFIX_LENGTH and part.key.isalpha()
        # The head of a compound is usually a noun.
        is_head = (
            is_closed and part.end == len(word.key) and context.language in LANGUAGES_WITH_CAPITALIZED_NOUNS
        )
        part_word = _adjust_priors(context, part_word, "capitalized" if is_head else "unknown")
        parts.append((part, WordAnalysis(part.key, STOP_WORD) if is_skipped else part_word))
    return parts
