"""What every stage of the expansion pipeline reads."""

from dataclasses import dataclass
from functools import cached_property

from expander import weights
from expander.encoder import Encoder
from expander.expansion.term_statistics import TermStatisticsProvider
from expander.lexicon import Lexicon, Vocabulary
from expander.profile import Profile, ProfileVectors
from expander.rules import RuleSet
from expander.senses.vector_cache import VectorCache, get_vector_cache
from expander.weights import Weights


@dataclass(frozen=True, eq=False)
class ExpansionContext:
    lexicon: Lexicon
    language: str
    """The query's language. If the lexicon lacks it, only the rules apply."""
    vocabulary: Vocabulary
    """The words of the query's language."""
    target_vocabulary: Vocabulary
    """The words of the documents' language, which is also the profile's."""
    rules: RuleSet
    weights: Weights
    profile: Profile | None = None
    statistics: TermStatisticsProvider | None = None
    """Set if `profile` is."""
    vectors: VectorCache | None = None
    """Set if there is an encoder."""
    document_vectors: ProfileVectors | None = None
    """Set if the profile was made with that encoder."""

    @property
    def cached_word_count(self) -> int:
        """The size of each cache of words. The encoder takes a third of a worker's memory."""
        return 3_000 if self.vectors else 12_000

    @cached_property
    def has_vocabulary(self) -> bool:
        return self.language == self.vocabulary.language

    @cached_property
    def is_translation(self) -> bool:
        return self.vocabulary is not self.target_vocabulary

    @cached_property
    def query_profile(self) -> Profile | None:
        """The profile, if it describes words of the query's language."""
        return None if self.is_translation else self.profile


def create_context(
    lexicon: Lexicon,
    language: str,
    target_language: str,
    profile: Profile | None,
    rules: RuleSet,
    encoder: Encoder | None,
    model_weights: Weights | None,
) -> ExpansionContext:
    """Without `model_weights`, the kind of search selects them."""
    if language == target_language and language not in lexicon.about.languages:
        vocabulary = lexicon.get_vocabulary()
        return ExpansionContext(lexicon, language, vocabulary, vocabulary, rules, weights.UNTUNED_WEIGHTS)
    if model_weights is None:
        if language != target_language:
            model_weights = weights.TRANSLATION_WEIGHTS
        elif profile:
            model_weights = (
                weights.DEFAULT_WEIGHTS if language == "en" else weights.NON_ENGLISH_WEIGHTS
            ).override(profile.about.weights)
    # The default encoder reads only English, and tokenizes other languages into fragments.
    reads_documents = encoder is not None and (target_language == "en" or is_multilingual(encoder))
    # A translation needs it only for the English glosses.
    encoder = (
        encoder if reads_documents or (language != target_language and lexicon.language == "en") else None
    )
    return ExpansionContext(
        lexicon,
        language,
        lexicon.get_vocabulary(language),
        lexicon.get_vocabulary(target_language),
        rules,
        model_weights or weights.UNTUNED_WEIGHTS,
        profile,
        TermStatisticsProvider(profile) if profile else None,
        get_vector_cache(lexicon, encoder) if encoder else None,
        profile.get_vectors(encoder) if profile and encoder and reads_documents else None,
    )


def is_multilingual(encoder: Encoder) -> bool:
    return "multilingual" in encoder.name.lower()
