"""The terms of a query: its words and multi-word units, with their meanings."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from expander.expansion.context import ExpansionContext
from expander.expansion.model import Mode
from expander.senses.priors import Meaning, find_meanings
from expander.senses.vector_cache import Vector
from expander.text.query_tokenizer import STOP_WORD
from expander.text.stop_words import get_stop_words

type WordAnalyzer = Callable[[str, str, str], WordAnalysis]
type ChosenSenses = Mapping[str, tuple[str, ...]]
"""From a word, as typed or as its lemma, to the ids of the senses to keep."""


class WordAnalysis(Struct, frozen=True, eq=False, gc=False):
    """What holds for a word in any query. It hashes by identity, so it is a cheap cache key."""

    key: str
    """The word in lower case."""
    skip_reason: str = ""
    meanings: tuple[Meaning, ...] = ()
    """With their priors, most probable first. If senses were chosen, only those."""
    chosen: tuple[str, ...] = ()
    is_acronym: bool = False
    """It was typed in capitals, which has changed the priors."""
    overlap_groups: frozenset[tuple[str, int]] = frozenset()
    """The underspecified senses whose priors a gloss overlap has raised."""

    @property
    def lemma_endings(self) -> dict[str, str]:
        """Each lemma of which it may be a form, with the ending."""
        return {meaning.lemma: meaning.ending for meaning in reversed(self.meanings)}


class TermSettings(Struct, frozen=True, gc=False):
    """Everything but the word and its senses that decides a term's candidates."""

    mode: Mode
    stemmed: bool
    """The fields are known to stem."""
    fuzzy: bool
    """The query already tolerates misspellings."""
    literal_only: bool = False
    """The term is part of a multi-word lemma, where its own senses do not apply."""
    synonyms_only: bool = False
    """The term is the head of a multi-word lemma that is a kind of it."""
    rule_synonyms: tuple[tuple[str, float], ...] = ()
    is_rule_plural: bool = False
    """The rule matched the singular of the term."""
    rules_only: bool = False
    next_word: str = ""
    """For a quantity, the following word."""


class QueryTerm(Struct, gc=False):
    text: str
    start: int
    end: int
    word: WordAnalysis
    settings: TermSettings
    parts: tuple[QueryTerm, ...] = ()
    """The words of a multi-word term."""
    meanings: tuple[Meaning, ...] = ()
    """With their probabilities given the query, most probable first."""
    has_context: bool = False
    """The encoder has scored `meanings` against other query words."""
    context_vector: Vector | None = None
    """In a translated query, the unit vector of the other words."""


def join_terms(text: str, parts: list[QueryTerm], word: WordAnalysis, settings: TermSettings) -> QueryTerm:
    start, end = parts[0].start, parts[-1].end
    return QueryTerm(text[start:end], start, end, word, settings, tuple(parts))


def analyze_word(context: ExpansionContext, key: str, acronym: str, skip_reason: str) -> WordAnalysis:
    if skip_reason:
        return WordAnalysis(key, skip_reason)
    if not context.has_vocabulary:
        return WordAnalysis(key)
    language = context.language
    meanings = find_meanings(context.lexicon, language, key, acronym=acronym, profile=context.query_profile)
    return WordAnalysis(
        key,
        STOP_WORD if not meanings and key in get_stop_words(language) else "",
        meanings,
        (),
        bool(acronym),
    )
