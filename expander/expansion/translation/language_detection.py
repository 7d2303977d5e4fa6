"""Detection of a query's language among the languages of a lexicon.

Statistical detectors need a sentence. For two or three keywords the lexicon's own words are better evidence.
"""

from functools import lru_cache
from itertools import islice
from math import log10

from expander.expansion.translation.compound_splitting import split_word
from expander.lexicon import Lexicon, Vocabulary
from expander.lexicon.morphology import find_readings, strip_clitics
from expander.text.languages import stem_words
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD, normalize_word

_MAX_WORDS = 32
_STOP_WORD_SCORE, _WORD_SCORE, _NAME_SCORE, _COMPOUND_SCORE, _STEM_SCORE = 1.2, 1.0, 0.5, 0.7, 0.45
_FREQUENCY_WEIGHT = 0.15
"""For each factor of 10 in a word's frequency, between 0.1 and 10."""
_NON_ASCII_PENALTY = 0.5
"""English has no accented letters."""
_DEFAULT_BONUS = 0.3


def detect_language(lexicon: Lexicon, text: str, default: str) -> str:
    """Return the language that explains the words of `text` best. In doubt it is `default`."""
    words = {normalize_word(match[0].lower()) for match in islice(WORD.finditer(text), _MAX_WORDS)}
    scores = {default: 0.0}
    for language in lexicon.about.languages:
        vocabulary = lexicon.get_vocabulary(language)
        scores[language] = sum([_score_word(vocabulary, word) for word in sorted(words) if len(word) > 1])
    scores[default] += _DEFAULT_BONUS
    return max(scores, key=scores.__getitem__)


@lru_cache(32_768)
def _score_word(vocabulary: Vocabulary, word: str) -> float:
    language = vocabulary.language
    if any(map(str.isdigit, word)):
        return 0.0
    if strip_clitics(language, word) in get_stop_words(language):
        return _STOP_WORD_SCORE
    if senses := [sense for _, entry in find_readings(vocabulary, word) for sense in entry.senses]:
        frequency = sum(sense.frequency for sense in senses if not sense.is_name)
        return (
            _WORD_SCORE + _FREQUENCY_WEIGHT * max(-1, min(log10(frequency), 1)) if frequency else _NAME_SCORE
        )
    parts = split_word(vocabulary, word, allow_unknown=False)
    if parts and all(
        find_readings(vocabulary, part.key) or part.key in get_stop_words(language) for part in parts
    ):
        return _COMPOUND_SCORE
    if any(stem in vocabulary.stems for stem in stem_words(language, [word])):
        return _STEM_SCORE
    return -_NON_ASCII_PENALTY if language == "en" and not word.isascii() else 0.0
