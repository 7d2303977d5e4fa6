"""Language codes, stemming and transliteration."""

from functools import lru_cache

lazy import langcodes
lazy import Stemmer
lazy from anyascii import anyascii

from expander.errors import InputError
from expander.text.words import strip_accents

LANGUAGES_WITH_CAPITALIZED_NOUNS = ("de", "lb")

_EQUIVALENT_CODES = {"nb": "no", "fil": "tl"}
"""Wordnets and analyzers use both codes of a pair for the same language."""
_MAX_CODE_LENGTH = 64
_UNDECOMPOSABLE_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "æ": "ae", "ø": "oe", "å": "aa"})
_DIGRAPH_LANGUAGES = ("de", "da", "no", "nn", "sv")


@lru_cache(256)
def normalize_language_code(tag: str) -> str:
    """Return the lexicon's code for a language tag: `de` for `deu`, `ger`, `DE` and `de-AT`."""
    tag = tag.strip()[:_MAX_CODE_LENGTH]
    try:
        language = langcodes.Language.get(tag).prefer_macrolanguage()
        code = language.language if language.is_valid() else None
    except ValueError:
        code = None
    if not code:
        raise InputError(f"{tag!r} is not a language code. Use two or three letters, as in de or deu.")
    return _EQUIVALENT_CODES.get(code, code)


def stem_words(language: str, words: list[str]) -> list[str]:
    """Return the Snowball stems of `words`, or an empty list if Snowball does not support `language`."""
    try:
        stemmer = Stemmer.Stemmer(language, 0)  # Stemmers are not thread-safe, and are cheap to create.
    except KeyError:
        return []
    stems: list[str] = stemmer.stemWords(words)
    return stems


def list_unaccented_spellings(word: str, language: str) -> list[str]:
    """Return how `word` is typed on a keyboard without its accents: `schlussel` and `schluessel`."""
    if word.isascii():
        return []
    spellings = [strip_accents(word).translate(_UNDECOMPOSABLE_LETTERS)]
    if language in _DIGRAPH_LANGUAGES:
        spellings.append(strip_accents(word.translate(_DIGRAPHS)))
    return [spelling for spelling in dict.fromkeys(spellings) if spelling != word]


def transliterate_word(word: str) -> str:
    """Return `word` in lower-case ASCII: `moskva` for `Москва`, `strasse` for `Straße`."""
    if word.isascii():
        return word.lower()
    return anyascii(word).lower().replace("'", "").replace("`", "")
