"""Other spellings of an English word: apostrophes, and British and American forms."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from expander.text.words import strip_accents

_APOSTROPHES = ("'", "’", "")
_REGIONAL_SPELLINGS = (
    ("our", "or"), ("is", "iz"), ("ys", "yz"), ("tre", "ter"), ("bre", "ber"), ("ogue", "og"),
    ("ll", "l"), ("ae", "e"), ("oe", "e"), ("oul", "ol"), ("rey", "ray"), ("yre", "ire"), ("pyj", "paj"),
    ("inium", "inum"), ("llery", "lry"), ("mme", "m"), ("geing", "ging"), ("ulph", "ulf"), ("osy", "ozy"),
    ("ough", "ow"), ("scep", "skep"), ("mous", "mus"), ("dgem", "dgm"), ("ence", "ense"),
)  # fmt: skip
_SUBSTITUTIONS = (*_REGIONAL_SPELLINGS, *((second, first) for first, second in _REGIONAL_SPELLINGS))
_IZE_SUFFIX = re.compile(r"(?<=....)i[sz](?=(?:e|es|ed|er|ers|ing|able|ation|ations|ational)$)")
_LOANWORDS = """
appliqué attaché bouclé brûlée café canapé château cliché crème crêpe décor déjéclair entrée façade
fiancé fiancée frappé jalapeño macramé mêlée naïve ombré papier-mâché pâté piñata piqué protégé purée
résumé sauté soufflé
"""
_MIN_ROOT_LENGTH = 5
_MAX_WORD_LENGTH = 40


class RegionalSpelling(NamedTuple):
    """A possible British or American spelling. It is valid if one of the pairs in `roots` are synonyms."""

    word: str
    roots: tuple[tuple[str, str], ...]
    is_suffix: bool
    """It exchanges `-ise` and `-ize`, which is productive, so words that no lexicon has may take it."""


def list_apostrophe_spellings(word: str) -> list[str]:
    """Return a word that contains `'` with a straight apostrophe, a curly one, and none."""
    return [word.replace("'", apostrophe) for apostrophe in _APOSTROPHES]


def iter_regional_spellings(word: str) -> Iterator[RegionalSpelling]:
    """Yield the result of each single substitution. The caller checks which of them exist."""
    if len(word) > _MAX_WORD_LENGTH:
        return
    for old, new in [pair for pair in _SUBSTITUTIONS if pair[0] in word]:
        start = word.find(old)
        while start >= 0:
            end = start + len(old)
            root, new_root, rest = word[:end], word[:start] + new, word[end:]
            suffixes = dict.fromkeys(
                (
                    rest,
                    rest.removesuffix("s"),
                    *(("", "e") if min(end, len(new_root)) >= _MIN_ROOT_LENGTH else ()),
                )
            )
            roots = tuple((root + suffix, new_root + suffix) for suffix in suffixes)
            yield RegionalSpelling(
                new_root + rest, roots, bool(_IZE_SUFFIX.match(word, start)) and new[0] == "i"
            )
            start = word.find(old, start + 1)


@cache
def get_accented_loanwords() -> dict[str, str]:
    """Return the loan words that English writes with or without accents, keyed without them."""
    return {strip_accents(word): word for word in _LOANWORDS.split()}
