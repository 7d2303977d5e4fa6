"""The first stage of the pipeline: from a text to terms with sense probabilities."""

from collections.abc import Sequence
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from expander import weights
from expander.expansion.context import ExpansionContext
from expander.expansion.model import Mode, TextQuery
from expander.expansion.segmentation import Segmenter
from expander.expansion.terms import ChosenSenses, QueryTerm, TermSettings, WordAnalysis
from expander.lexicon import Lexicon
from expander.senses.disambiguation import (
    disambiguate_by_hypernym,
    disambiguate_by_overlap,
    disambiguate_by_vector,
    find_gloss_stems,
)
from expander.senses.priors import restrict_meanings
from expander.senses.vector_cache import Vector
from expander.text.query_tokenizer import STOP_WORD
lazy from expander.expansion.translation.disambiguation import TranslationDisambiguator
lazy from expander.expansion.translation.terms import TermAdapter

_OVERLAP_WINDOW = 3
"""The number of content words on each side whose stems are sought in a word's glosses."""


class AnalyzedQuery(Struct, gc=False):
    text: str
    terms: list[QueryTerm]
    content_words: list[QueryTerm]
    """The single words that are not stop words, including the parts of multi-word terms."""
    vector: Vector | None = None
    """The encoding of the text, or of its translation. None without an encoder."""


class QueryAnalyzer:
    def __init__(self, context: ExpansionContext, pinned_senses: ChosenSenses) -> None:
        self._context = context
        self._pinned_senses = pinned_senses
        self.segmenter = Segmenter(context)
        self._adapter = TermAdapter(context, self.segmenter.analyze_word) if context.is_translation else None
        self._disambiguator = None
        if context.is_translation and context.vectors:
            self._disambiguator = TranslationDisambiguator(context, context.vectors)
        self._restrict_word = lru_cache(1_024)(_restrict_word)
        self._get_overlap_stems = lru_cache(context.cached_word_count)(partial(_find_overlap_stems, context))
        self._apply_overlap = lru_cache(context.cached_word_count)(apply_overlap)

    def analyze_query(self, query: TextQuery, mode: Mode, chosen_senses: ChosenSenses) -> AnalyzedQuery:
        context, statistics = self._context, self._context.statistics
        settings = TermSettings(
            mode, query.stemmed or bool(statistics and statistics.always_stemmed), query.fuzzy
        )
        terms = self.segmenter.segment_query(query, settings)
        if self._adapter and mode != "off":
            terms = self._adapter.adapt_terms(query.text, terms)
        if chosen_senses or self._pinned_senses:
            terms = [new_term for term in terms for new_term in self._choose_senses(term, chosen_senses)]
        content_words = [
            part for term in terms for part in term.parts or (term,) if part.word.skip_reason != STOP_WORD
        ]
        for term in (*terms, *content_words):
            term.meanings = term.word.meanings

        analyzed = AnalyzedQuery(query.text, terms, content_words)
        if mode == "off" or all(term.settings.rules_only for term in content_words):
            return analyzed
        for term in terms:
            if term.parts and term.meanings and not context.is_translation:
                _disambiguate_head(context.lexicon, term)
        budget = weights.MAX_SCORED_SENSES_PER_TEXT * query.work_share
        if self._disambiguator:
            analyzed.vector = self._disambiguator.disambiguate_terms(terms, budget)
        elif context.vectors:
            analyzed.vector = context.vectors.encode_query(query.text)
            self._disambiguate_by_vector(analyzed, analyzed.vector, budget)
        elif context.query_profile and len(content_words) > 1:
            self._disambiguate_by_overlap(content_words)
        return analyzed

    def _choose_senses(self, term: QueryTerm, chosen_senses: ChosenSenses) -> Sequence[QueryTerm]:
        """Apply the searcher's senses, or else the operator's pins."""
        for unit in (term, *term.parts):
            names = (unit.word.key, *unit.word.lemma_endings)
            options = [
                senses[name]
                for senses in (chosen_senses, self._pinned_senses)
                for name in names
                if name in senses
            ]
            for sense_ids in options:
                if restricted_word := self._restrict_word(unit.word, sense_ids):
                    unit.word = restricted_word
                    break
        # A searcher who chooses a sense for one word of a lemma does not mean the lemma.
        if term.word.meanings and chosen_senses and any(part.word.chosen for part in term.parts):
            return [replace(part, settings=replace(part.settings, literal_only=False)) for part in term.parts]
        return [term]

    def _disambiguate_by_vector(self, query: AnalyzedQuery, vector: Vector, budget: float) -> None:
        context = self._context
        units = [
            part for term in query.terms for part in ((term,) if term.meanings else term.parts or (term,))
        ]
        units = [unit for unit in units if unit.word.skip_reason != STOP_WORD]
        if not context.vectors or len({word.word.key for word in query.content_words}) < 2:
            return
        # Words with few senses come first, because they are the more specific ones.
        word_offsets = {word.start for word in query.content_words}
        lemma_parts = [part for unit in units for part in unit.parts]
        for term in (*sorted(units, key=lambda unit: len(unit.meanings)), *lemma_parts):
            is_whole_query = len(units) == 1 and term is units[0]
            if len(term.meanings) > 1 and not (
                is_whole_query or term.has_context or term.word.chosen or term.settings.rules_only
            ):
                budget -= min(len(term.meanings), weights.MAX_SCORED_SENSES_PER_WORD)
                if budget < 0:
                    break
                term.meanings = disambiguate_by_vector(
                    context.vectors,
                    term.word.key,
                    term.meanings,
                    vector,
                    context.profile,
                    is_modifier=term.end + 1 in word_offsets,
                )
                term.has_context = True

    def _disambiguate_by_overlap(self, words: list[QueryTerm]) -> None:
        stems = [self._get_overlap_stems(term.word) for term in words]
        for index, (term, (own_stem, gloss_stems)) in enumerate(zip(words, stems, strict=True)):
            if not gloss_stems or term.settings.rules_only or term.has_context:
                continue
            window = stems[max(0, index - _OVERLAP_WINDOW) : index + _OVERLAP_WINDOW + 1]
            groups = [
                group
                for stem, _ in window
                if stem != own_stem
                for group, text in gloss_stems.items()
                if stem in text
            ]
            if groups:
                term.word = self._apply_overlap(term.word, frozenset(groups))
                term.meanings = term.word.meanings


def _disambiguate_head(lexicon: Lexicon, term: QueryTerm) -> None:
    """If a lemma is a kind of its last word (`violin bow`), give that word this sense and its synonyms."""
    head = term.parts[-1]
    if meanings := disambiguate_by_hypernym(lexicon, head.meanings, term.meanings[0].sense.id):
        head.meanings, head.has_context = meanings, True
        head.settings = replace(head.settings, literal_only=False, synonyms_only=True)


def _restrict_word(word: WordAnalysis, sense_ids: tuple[str, ...]) -> WordAnalysis | None:
    meanings = restrict_meanings(word.meanings, sense_ids)
    chosen = tuple(dict.fromkeys(meaning.sense.id for meaning in meanings))
    return WordAnalysis(word.key, word.skip_reason, meanings, chosen) if meanings else None


def _find_overlap_stems(
    context: ExpansionContext, word: WordAnalysis
) -> tuple[str, dict[tuple[str, int], str]]:
    """Return the word's own stem between spaces, and the stems of its senses' extended glosses."""
    if not (profile := context.profile):
        return "", {}
    return f" {profile.stem(word.key)} ", {} if word.chosen else find_gloss_stems(profile, word.meanings)


def apply_overlap(word: WordAnalysis, groups: frozenset[tuple[str, int]]) -> WordAnalysis:
    return replace(word, meanings=disambiguate_by_overlap(word.meanings, groups), overlap_groups=groups)
