"""The normal form and the tokens in which rules and queries are compared.

Unlike the query tokenizer, this one keeps symbols and emoji, and splits unspaced scripts into graphemes.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, compress

from msgspec import Struct

from expander.text.stop_words import get_stop_words
from expander.text.words import WORD, normalize_word

# Matches grapheme classes (see `_classify_grapheme`). Words are delimited as in `WORD`.
_TOKEN = re.compile(r"[a-z0-9]+(?:[-'._/&+#@:][a-z0-9]+)*[+#]*|\S")
_HYPHEN = re.compile(r"(?<=[^\W\d_])-(?=[^\W_])|(?<=\d)-(?=[^\W\d_])")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED_SCRIPT = re.compile(
    r"[\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)
_EQUIVALENT_CHARACTERS = str.maketrans("“”‐", '""-', "\ufe0e\ufe0f\ufeff")


class RuleToken(Struct, frozen=True, gc=False):
    key: str
    separator: str
    """A space if white space precedes the token, else empty."""
    start: int
    end: int


def tokenize_rule_text(text: str) -> list[RuleToken]:
    """Split `text` into words, symbols and unspaced graphemes, with their offsets in `text`."""
    keys: Sequence[str]
    offsets: Sequence[int]
    if text.isascii():
        keys = classes = text.lower()
        offsets = range(len(text) + 1)
    else:
        graphemes = list(map(str, unicodedata.iter_graphemes(text)))
        all_keys = list(map(_normalize_grapheme, graphemes))
        keys = list(filter(None, all_keys))
        classes = "".join(map(_classify_grapheme, keys))
        offsets = [*compress(accumulate(map(len, graphemes), initial=0), all_keys), len(text)]
    tokens, previous_end = [], 0
    for match in _TOKEN.finditer(classes):
        start, end = match.span()
        key = "".join(keys[start:end])
        tokens.append(
            RuleToken(
                _HYPHEN.sub(" ", key) if "-" in key else key,
                " " * (start > previous_end),
                offsets[start],
                offsets[end],
            )
        )
        previous_end = end
    return tokens


def normalize_phrase(text: str) -> str:
    """Return the key of a rule's input. `IT` stays upper case, because the stop word `it` differs from it."""
    if text.isupper() and text.lower() in get_stop_words("en"):
        return text
    if text.replace(" ", "").isalnum() and text.lower() == text.casefold() and _is_normalized(text):
        return " ".join(text.lower().split())
    return "".join(token.separator + token.key for token in tokenize_rule_text(text)).strip()


def normalize_rule_key(text: str) -> str:
    """Return the words of `text` in lower case, as the expansion pipeline keys them."""
    key = " ".join(WORD.findall(normalize_word(text))) or text
    return key if key.isupper() and key.lower() in get_stop_words("en") else key.lower()


def _is_normalized(text: str) -> bool:
    return text.isascii() or (unicodedata.is_normalized("NFKC", text) and "İ" not in text)


@lru_cache(16_384)
def _normalize_grapheme(grapheme: str) -> str:
    # NFKC would turn symbols such as ™ and ℹ into letters, and their rules would fire for those letters.
    is_symbol = unicodedata.category(grapheme[0]) == "So" or grapheme[0] == "ℹ"
    folded = unicodedata.normalize("NFC" if is_symbol else "NFKC", grapheme.translate(_EQUIVALENT_CHARACTERS))
    return normalize_word(folded.casefold().replace("i\u0307", "i"))


@lru_cache(16_384)
def _classify_grapheme(key: str) -> str:
    """Return `a` for part of a word, a space for white space, and `?` for a token of its own."""
    if key.isspace():
        return " "
    if key[0].isalnum() and not _UNSPACED_SCRIPT.match(key):
        return "a"
    return key if len(key) == 1 and key.isascii() else "?"
