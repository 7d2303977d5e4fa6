"""The bilingual dictionary: the target-language words that a query word may stand for."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct, field

from expander import weights
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import WordAnalysis
from expander.expansion.translation.cognates import compute_spelling_similarity, find_cognates
from expander.lexicon import Sense
from expander.lexicon.morphology import find_readings, inflect_lemma, strip_clitics
from expander.senses.priors import Meaning, find_meanings
from expander.text.languages import stem_words, transliterate_word
from expander.text.words import strip_accents

_MAX_WORDS_PER_SENSE = 6
_MAX_DERIVED_RELATIVES = 2


class Translation(Struct, gc=False):
    source: str
    reason: str
    sense_weights: dict[str, float] = field(default_factory=dict)
    """Its likelihood given each sense of the query word."""
    likelihood: float = 0.0
    """Its likelihood from evidence that does not depend on the sense, such as its spelling."""
    from_index: bool = False


class WordTranslator:
    """Looks up one word."""

    def __init__(self, context: ExpansionContext, word: WordAnalysis) -> None:
        self._context, self._word = context, word
        self._target = context.target_vocabulary
        self._key = strip_clitics(context.language, word.key)

    @cached_property
    def has_translation(self) -> bool:
        """Whether a probable sense has a word that the documents may contain, or is a name."""
        return any(
            meaning.sense.is_name or self._is_attested(link.word)
            for meaning in self._word.meanings
            if meaning.probability >= weights.MIN_TRANSLATED_SENSE_PROBABILITY
            for link in self._target.synset_words.get(meaning.sense.id) or ()
        )

    @cached_property
    def is_target_word(self) -> bool:
        """Whether the word as typed belongs to the documents' language, or occurs in them."""
        profile = self._context.profile
        return bool(find_readings(self._target, self._key)) or bool(profile and self._key in profile)

    @cached_property
    def is_false_friend(self) -> bool:
        """Whether it is also a word of the documents' language, with other senses: German `Gift`."""
        senses = [sense for _, entry in find_readings(self._target, self._key) for sense in entry.senses]
        own_ids = {meaning.sense.id for meaning in self._word.meanings}
        frequency = sum(sense.frequency for sense in senses if not sense.is_name)
        # A chance inflection of a rare word is no evidence: `tapas` as the plural of `tapa` cloth.
        is_word = frequency >= weights.MIN_FALSE_FRIEND_FREQUENCY or (
            frequency and self._key in self._target.entries
        )
        return self.has_translation and bool(is_word) and own_ids.isdisjoint(sense.id for sense in senses)

    @cached_property
    def cognates(self) -> list[tuple[str, float, bool]]:
        if self.has_translation or self.is_target_word or self._word.chosen:
            return []
        return find_cognates(self._context, self._key)

    def find_translations(self, *, stemmed: bool) -> dict[str, Translation]:
        """`stemmed` says that the fields' analyzer conflates regular inflections."""
        translations: dict[str, Translation] = {}

        def add_translation(word: str, source: str, reason: str, *, from_index: bool = False) -> Translation:
            return translations.setdefault(word, Translation(source, reason, from_index=from_index))

        meanings = {meaning.sense.id: meaning for meaning in reversed(self._word.meanings)}
        for id, meaning in reversed(meanings.items()):
            for word, weight, source, reason in self._iter_sense_words(meaning, stemmed):
                sense_weights = add_translation(word, source, reason).sense_weights
                sense_weights[id] = max(weight, sense_weights.get(id, 0.0))
        # Beside a translation, the guesses from a word's stem and spelling are only a fallback.
        guess_factor = weights.REDUNDANT_GUESS_FACTOR if self.has_translation else 1.0
        for meaning in self.relatives:
            factor = (
                guess_factor
                * weights.RELATIVE_LIKELIHOOD
                * meaning.probability**weights.TRANSLATION_SENSE_EXPONENT
            )
            for word, weight, source, reason in self._iter_sense_words(meaning, stemmed):
                add_translation(word, source, reason).likelihood += factor * weight

        spellings = [(word, similarity**4, from_index) for word, similarity, from_index in self.cognates]
        is_name = not self.has_translation or self._word.meanings[0].sense.is_name
        for spelling in (self._key, strip_accents(self._key), transliterate_word(self._key)):
            if spelling != self._word.key and is_name and self._is_attested(spelling):
                spellings.append((spelling, guess_factor, False))
        for word, likelihood, from_index in spellings:
            translation = add_translation(
                word, "cognate", f"spelt like {self._word.key}", from_index=from_index
            )
            translation.likelihood = max(translation.likelihood, likelihood)
        return {word: item for word, item in translations.items() if word not in self._target.blocked_words}

    def _is_attested(self, word: str) -> bool:
        """Tell whether the documents may contain `word`. Without a profile they may contain any."""
        return not self._context.profile or self._context.profile.get_stats(word) is not None

    def _iter_sense_words(self, meaning: Meaning, stemmed: bool) -> Iterator[tuple[str, float, str, str]]:
        """Yield (word, likelihood given the sense, source, reason) for each target word of a sense."""
        id, reason = meaning.sense.id, f"translation of {meaning.lemma}"
        # Without tag counts, the words with one sense have the highest prior, and they are the rare ones.
        exponent = (
            weights.TARGET_PRIOR_EXPONENT if self._target.language == self._context.lexicon.language else 0
        )
        links = (self._target.synset_words.get(id) or ())[:_MAX_WORDS_PER_SENSE]
        for rank, link in enumerate(links):
            weight = link.similarity * link.sense_prior**exponent
            weight *= weights.PHRASE_TRANSLATION_FACTOR if " " in link.word else 1
            is_similar = compute_spelling_similarity(self._key, link.word) >= weights.MIN_SIMILAR_SPELLING
            if is_similar and not meaning.sense.is_name:
                weight *= weights.SIMILAR_SPELLING_FACTOR
            for form, share in self._list_forms(link.word, meaning, stemmed):
                yield form, weight * share, "translation", reason
            if rank or meaning.sense.is_name or self._context.lexicon.is_group_of_people(id):
                continue
            # Languages differ in the part of speech that they use: `Goldmünze` is also a `golden coin`.
            for other in get_target_sense(self._context, link.word, id).links:
                if other.kind == "derived":
                    yield (
                        other.word,
                        weight * weights.DERIVED_LIKELIHOOD,
                        "derived",
                        f"derived form of {link.word}",
                    )

    def _list_forms(self, lemma: str, meaning: Meaning, stemmed: bool) -> list[tuple[str, float]]:
        """Return a noun's forms with their shares. A stemmed field needs only irregular ones: `men`."""
        if meaning.sense.id[-1] != "n" or meaning.sense.is_name:
            return [(lemma, 1.0)]
        share = weights.OTHER_NUMBER_LIKELIHOOD
        if self._target.language != "en":
            forms = () if stemmed else self._target.irregular_forms.get(lemma) or ()
            return [(lemma, 1.0), *((form, share) for form, _ in forms)]
        plural = inflect_lemma(self._target, lemma, "n", "s")
        if plural == lemma or (stemmed and plural.endswith("s")):
            return [(lemma, 1.0)]
        # The lexicon does not say which form was typed, but an inflected noun is usually a plural.
        is_plural = strip_accents(meaning.lemma) != strip_accents(self._key) and self._is_attested(plural)
        return [(lemma, share), (plural, 1.0)] if is_plural else [(lemma, 1.0), (plural, share)]

    @cached_property
    def relatives(self) -> list[Meaning]:
        """The meanings of other lemmas with the word's stem or derivation."""
        context, meanings = self._context, self._word.meanings
        if meanings:
            is_fixed = meanings[0].sense.is_name or context.lexicon.is_group_of_people(meanings[0].sense.id)
            is_fixed = is_fixed or (self.has_translation and self.is_target_word)
        else:
            is_fixed = self.is_target_word and self._is_attested(self._key)
        if is_fixed or self._word.chosen:
            return []
        stems = stem_words(context.language, [self._key])
        lemmas = [lemma for stem in stems for lemma in context.vocabulary.stems.get(stem) or ()]
        derived = [link.word for m in meanings[:1] for link in m.sense.links if link.kind == "derived"]
        return [
            meaning
            for lemma in dict.fromkeys((*lemmas, *derived[:_MAX_DERIVED_RELATIVES]))
            if lemma not in self._word.lemma_endings
            for meaning in find_meanings(context.lexicon, context.language, lemma)
        ]


def get_target_sense(context: ExpansionContext, word: str, sense_id: str) -> Sense:
    return next(sense for sense in context.target_vocabulary.entries[word].senses if sense.id == sense_id)
