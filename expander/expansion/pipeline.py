"""The expansion pipeline, from a text to its Expansion.

    analyze_query -> generate_candidates -> extract_features -> score_candidate -> select_candidates

Untuned, tuned and translated searches differ only in their weights and their sources.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from msgspec.structs import replace

from expander import weights
from expander.encoder import Encoder, normalize_vectors
from expander.errors import InputError
from expander.expansion.candidates import CandidateSource
from expander.expansion.context import ExpansionContext, create_context, is_multilingual
from expander.expansion.features import (
    Features,
    TermInQuery,
    WordProfile,
    build_word_profile,
    extract_term_features,
)
from expander.expansion.model import Addition, Expansion, Mode, TextQuery, Word
from expander.expansion.phrases import find_translated_phrases, iter_typed_phrases, select_phrases
from expander.expansion.pruning import estimate_clause_cost, should_sum_alternatives
from expander.expansion.query_analysis import AnalyzedQuery, QueryAnalyzer
from expander.expansion.scoring import compute_coverage_share, score_terms
from expander.expansion.sources import (
    cohyponyms,
    cooccurrence,
    forms,
    rules,
    siblings,
    spelling_correction,
    spelling_variants,
    wordnet,
)
from expander.expansion.term_expansion import TermExpander
from expander.expansion.word_builder import WordBuilder
from expander.lexicon import Lexicon
from expander.profile import Profile
from expander.rules import RuleSet
from expander.senses.vector_cache import Vector
from expander.text.words import normalize_key
lazy from expander.expansion.refinement import refine_expansion
lazy from expander.expansion.sources import translation
lazy from expander.expansion.translation.disambiguation import format_translation
lazy from expander.senses.choices import Choice, list_choices, resolve_senses

SOURCES: Sequence[CandidateSource] = (
    rules,
    spelling_variants,
    forms,
    spelling_correction,
    wordnet,
    siblings,
    cohyponyms,
    cooccurrence,
)
"""In order of precedence."""

_FEATURE_WINDOW = 16
"""The content words on each side that bear on a word's boost. It keeps the work linear in a long text."""


class ExpansionPipeline:
    """It is thread-safe, and caches its work for each word, so keep one while its arguments are valid."""

    def __init__(
        self,
        lexicon: Lexicon,
        language: str,
        target_language: str,
        profile: Profile | None,
        rules: RuleSet,
        encoder: Encoder | None = None,
        *,
        sources: Sequence[CandidateSource] | None = None,
        model_weights: weights.Weights | None = None,
    ) -> None:
        """Queries are in `language`, and documents in `target_language`. Benchmarks pass the last two."""
        self.profile = profile
        self.context = context = create_context(
            lexicon, language, target_language, profile, rules, encoder, model_weights
        )
        self._resolve_senses = lru_cache(1_024)(partial(_resolve_senses, lexicon, language))
        pinned_senses = {}
        for word, names in rules.pins.items():
            # The rules file has validated each pin, so one that fails here is of another language.
            with suppress(InputError):
                pinned_senses[word.lower()] = self._resolve_senses(word, names)
        self.analyzer = QueryAnalyzer(context, pinned_senses)
        self.term_expander = TermExpander(
            context, sources or _list_sources(context), has_custom_sources=sources is not None
        )
        self._word_builder = WordBuilder(context)
        query_profile = context.query_profile
        self._get_word_profile = query_profile and lru_cache(context.cached_word_count)(
            partial(build_word_profile, context, query_profile)
        )

    def expand(
        self,
        query: TextQuery,
        mode: Mode,
        *,
        senses: Mapping[str, str | Sequence[str]] | None = None,
        strict: bool = False,
        include_rejected: bool = False,
    ) -> Expansion:
        context = self.context
        chosen_senses = self.resolve_senses(senses) if senses else {}
        analyzed = self.analyzer.analyze_query(query, mode, chosen_senses)
        expansion = Expansion(query.text, mode, context.language, ())
        if mode == "off":
            return replace(expansion, words=tuple(map(self._word_builder.build_word, analyzed.terms)))
        if not context.has_vocabulary:
            command = context.lexicon.format_build_command(context.language)
            expansion = replace(
                expansion, notes=(f"The lexicon has no language {context.language!r}. Run `{command}`.",)
            )

        word_profiles, features = self.extract_query_features(analyzed)
        boosts = (
            score_terms(features, context.weights)
            if features
            else [context.weights.word] * len(analyzed.content_words)
        )
        select = partial(self.term_expander.expand_term, query=analyzed, include_rejected=include_rejected)
        words = self._word_builder.build_words(
            analyzed,
            boosts,
            self._compute_coverages(word_profiles),
            select,
            allow_trailing=query.allow_trailing or mode == "broad",
        )
        tie_breaker = context.weights.tie_breaker
        if should_sum_alternatives(context.statistics, [word.df for word in word_profiles]):
            words, tie_breaker = tuple(map(_scale_alternatives, words)), 1.0
        expansion = replace(expansion, words=words)
        if context.weights.word and boosts:
            phrases: tuple[Addition, ...] = ()
            if context.query_profile:
                phrases = select_phrases(
                    iter_typed_phrases(analyzed, word_profiles, context.query_profile), boosts, context
                )
            elif context.profile:
                phrases = find_translated_phrases(words, context.profile, context.weights)
            expansion = replace(
                expansion,
                context=phrases,
                original_weight=context.weights.original,
                tie_breaker=tie_breaker,
                target_language=context.target_vocabulary.language if context.is_translation else "",
                profile=context.profile.name if context.profile else "",
            )
        if chosen_senses or strict:
            requested_ids = {id for ids in chosen_senses.values() for id in ids}
            expansion = refine_expansion(
                expansion, context, requested_ids, stemmed=query.stemmed, strict=strict
            )
        return self.remove_blocked(expansion)

    def extract_query_features(self, query: AnalyzedQuery) -> tuple[list[WordProfile], list[Features]]:
        """Return the profile's record and the features of each content word, or nothing without a profile."""
        if not self._get_word_profile:
            return [], []
        words = [self._get_word_profile(term.word) for term in query.content_words]
        windows = [
            words[max(0, index - _FEATURE_WINDOW) : index + _FEATURE_WINDOW] for index in range(len(words))
        ]
        return words, [
            extract_term_features(TermInQuery(word, window, query.vector))
            for word, window in zip(words, windows, strict=True)
        ]

    def _compute_coverages(self, words: Sequence[WordProfile]) -> list[float]:
        """Return each content word's `Word.coverage` per unit of its boost, or nothing if none has any."""
        share, provider = compute_coverage_share(len(words), self.context.weights), self.context.statistics
        if not share or not provider:
            return []
        # Either every word has a clause or none has, because a few would change the words' relative weights.
        cost = estimate_clause_cost(provider, max([word.df for word in words]), is_phrase=False)
        return [share * word.idf for word in words] if share >= cost else []

    def resolve_senses(self, senses: Mapping[str, str | Sequence[str]]) -> dict[str, tuple[str, ...]]:
        """Return the ids of the senses that are named for each word, or raise UnknownSenseError."""
        return {
            normalize_key(word): self._resolve_senses(
                word, (names,) if isinstance(names, str) else tuple(names)
            )
            for word, names in senses.items()
            if names
        }

    def list_choices(self, word: str, context_text: str = "", *, every: bool = False) -> list[Choice]:
        """Return the meanings to offer for `word`, with their probabilities in the query `context_text`."""
        context, key, meanings = self.context, normalize_key(word), None
        if context_text:
            terms = self.analyzer.analyze_query(TextQuery(context_text), "balanced", {}).terms
            units = (
                unit
                for term in terms
                for unit in (term, *term.parts)
                if unit.word.key == key and not unit.word.chosen
            )
            meanings = next((unit.meanings for unit in units), None)
        return list_choices(
            context.lexicon,
            word,
            language=context.language,
            profile=context.query_profile,
            every=every,
            meanings=meanings,
        )

    def encode_query(self, expansion: Expansion) -> Vector | None:
        """Return the unit vector of the query or its translation, moved towards any chosen senses."""
        context, vectors = self.context, self.context.vectors
        if not vectors:
            return None
        chosen_senses = {
            normalize_key(word.text): word.chosen for word in expansion.iter_words() if word.chosen
        }
        text = expansion.text
        if context.is_translation and not is_multilingual(vectors.encoder):
            text = format_translation(expansion, context.profile)
        vector = vectors.encode_query(text)
        for sense_ids in chosen_senses.values():
            vector = vector + weights.CHOSEN_SENSE_VECTOR_WEIGHT * normalize_vectors(
                vectors.get_gloss_vectors(sense_ids).mean(axis=0)
            )
        return normalize_vectors(vector)

    def remove_blocked(self, expansion: Expansion) -> Expansion:
        """Drop the additions that the rules block, whichever stage added them."""
        rules = self.context.rules
        if not rules.has_blocks:
            return expansion

        def is_allowed(word: Word | None, addition: Addition) -> bool:
            text = addition.text.lower()
            added_keys = {text, *self.analyzer.segmenter.analyze_word(text, "", "").lemma_endings}
            typed_keys = {
                key for w in ([word] if word else expansion.iter_words()) for key in (w.text.lower(), w.lemma)
            }
            return not any(rules.is_blocked(typed, added) for typed in typed_keys for added in added_keys)

        return expansion.filter_additions(is_allowed)


def _scale_alternatives(word: Word) -> Word:
    share = weights.SUMMED_ALTERNATIVE_SHARE
    additions = [a if a.literal else replace(a, weight=a.weight * share) for a in word.additions]
    return replace(word, additions=tuple(additions), parts=tuple(map(_scale_alternatives, word.parts)))


def _list_sources(context: ExpansionContext) -> Sequence[CandidateSource]:
    if not context.has_vocabulary:
        return (rules,)
    return (rules, spelling_variants, translation) if context.is_translation else SOURCES


def _resolve_senses(lexicon: Lexicon, language: str, word: str, names: tuple[str, ...]) -> tuple[str, ...]:
    return resolve_senses(lexicon, word, names, language=language)
