"""Choosing the senses of foreign words with an encoder of the base wordnet's language.

Glosses are in that language, so each word is represented by its likeliest translations into it.
"""

from collections.abc import Sequence
from functools import lru_cache, partial

lazy import numpy as np

from expander import weights
from expander.encoder import normalize_vectors
from expander.expansion.context import ExpansionContext
from expander.expansion.model import Expansion
from expander.expansion.terms import QueryTerm, WordAnalysis
from expander.lexicon import Vocabulary
from expander.profile import Profile
from expander.senses.disambiguation import weight_by_context
from expander.senses.priors import Meaning, normalize_meanings
from expander.senses.vector_cache import Vector, VectorCache

_MIN_ENCODED_SHARE = 0.6


class TranslationDisambiguator:
    def __init__(self, context: ExpansionContext, vectors: VectorCache) -> None:
        self._vectors = vectors
        self._encode_word = lru_cache(context.cached_word_count // 3)(partial(_encode_word, context, vectors))

    def disambiguate_terms(self, terms: Sequence[QueryTerm], budget: float) -> Vector | None:
        """Set each term's meanings and context vector, scoring at most `budget` senses.

        Return the query's vector, or None if it has no word to translate.
        """
        units = [unit for unit in list_translated_units(terms) if not unit.settings.rules_only]
        word_vectors = {unit.word.key: self._encode_word(unit.word) for unit in units}
        if not word_vectors:
            return None
        total: Vector = np.sum(list(word_vectors.values()), axis=0)
        # Words with few senses come first, because they are the more specific ones.
        for unit in sorted(units, key=lambda unit: len(unit.meanings)) if len(word_vectors) > 1 else ():
            unit.context_vector = normalize_vectors(total - word_vectors[unit.word.key])
            if len(unit.meanings) > 1 and not unit.word.chosen:
                budget -= min(len(unit.meanings), weights.MAX_SCORED_SENSES_PER_WORD)
                if budget >= 0:
                    posteriors = weight_by_context(
                        self._vectors,
                        "",
                        [meaning.sense.id for meaning in unit.meanings],
                        [
                            meaning.probability**weights.TRANSLATION_PRIOR_EXPONENT
                            for meaning in unit.meanings
                        ],
                        unit.context_vector * weights.TRANSLATION_CONTEXT_SCALE,
                    )
                    unit.meanings = normalize_meanings(list(zip(unit.meanings, posteriors, strict=True)))
                    unit.has_context = True
        return normalize_vectors(total)


def list_translated_units(terms: Sequence[QueryTerm]) -> list[QueryTerm]:
    """Return each term that the lexicon has, and the parts of the others, without stop or negated words."""
    units = (unit for term in terms for unit in ((term,) if term.word.meanings else term.parts or (term,)))
    return [unit for unit in units if not unit.word.skip_reason]


def rank_translations(vocabulary: Vocabulary, meanings: Sequence[Meaning]) -> list[tuple[str, float]]:
    """Return the usual word of each meaning with its summed probability, most probable first."""
    probabilities: dict[str, float] = {}
    for meaning in meanings:
        if word := _get_usual_word(vocabulary, meaning.sense.id):
            probabilities[word] = probabilities.get(word, 0.0) + meaning.probability
    return sorted(probabilities.items(), key=lambda item: -item[1])


def format_translation(expansion: Expansion, profile: Profile | None) -> str:
    """Return a word-by-word translation to encode, with each word's strongest few translations."""
    texts = []
    for word in expansion.words:
        for unit in (word,) if word.senses and word.additions else word.parts or (word,):
            translations = [(a.weight, a.text) for a in unit.additions if a.scored and a.role != "context"]
            options = [*translations, (unit.weight, unit.text.lower())] if unit.weight else translations
            if profile:
                # A boost times its IDF is proportional to the translation's strength. A translation that
                # no document contains still says what the query is about.
                options = [
                    (w * profile.get_idf(text), text) for w, text in options if profile.get_stats(text)
                ] or translations[:1]
            options.sort(reverse=True)
            strongest = options[: weights.MAX_CONTEXT_TRANSLATIONS]
            texts += [text for w, text in strongest if w > _MIN_ENCODED_SHARE * options[0][0]]
    return " ".join(texts) or expansion.text


def _get_usual_word(vocabulary: Vocabulary, sense_id: str) -> str:
    links = vocabulary.synset_words.get(sense_id)
    return max(links, key=lambda link: link.similarity).word if links else ""


def _encode_word(context: ExpansionContext, vectors: VectorCache, word: WordAnalysis) -> Vector:
    """Return the mixture of a word's translations' vectors. An untranslated word is encoded as typed."""
    translations = rank_translations(context.lexicon.get_vocabulary(), word.meanings)
    translations = translations[: weights.MAX_CONTEXT_TRANSLATIONS] or [
        (word.key, weights.UNTRANSLATED_CONTEXT_WEIGHT)
    ]
    rows = [probability * vectors.get_text_vector(text) for text, probability in translations]
    return sum(rows[1:], rows[0])
