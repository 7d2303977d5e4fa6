"""The query tokenizer: the words of a query with their offsets, and the reason to skip each, if any."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

from expander.errors import LimitError
from expander.text.quantities import NUMBER_WORDS
from expander.text.stop_words import get_negations, get_postposed_negations, get_stop_words
from expander.text.words import WORD, normalize_word

MAX_WORDS = 1_000
MAX_CHARACTERS = 20_000

type SkipSpan = tuple[int, int, str]
"""The start and end of a span that gets no additions, and the reason."""

STOP_WORD = "function word"
SYNTAX_REASONS = frozenset({"quoted", "negated", "unfinished", "operator", "other field"})
"""The reasons that come from the query's syntax. Rules do not override them."""

# A quotation mark after a digit means inches.
_SYNTAX = re.compile(
    r"""(?P<quoted>(?<!\d)"[^"]*"|“[^“”]*”|„[^„“”]*[“”]|«[^«»]*»)
      | (?P<negated>(?<![^\s(])[-!](?:\([^()]*\)|[^\s"]+))
      | (?P<unfinished>(?<!\w)\w+\*)""",
    re.VERBOSE,
)
_SYNTAX_CHARACTER = re.compile(r"""[-!*"“„«]""")
_CODE_CHARACTER = re.compile(r"[\d_./&+#@:]")
_ENGLISH_NUMBERS = frozenset({*NUMBER_WORDS, "hundred", "thousand", "million", "billion"})


class Token(Struct, gc=False):
    text: str
    key: str
    """In lower case, as the lexicon stores it."""
    acronym: str
    """The word, if it is in capitals and the rest of the query is not."""
    start: int
    end: int
    skip_reason: str


def check_text_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS or (len(text) > MAX_WORDS and len(WORD.findall(text)) > MAX_WORDS):
        raise LimitError(
            f"The text is over {MAX_WORDS:,} words or {MAX_CHARACTERS:,} characters. Expand a shorter one."
        )


def tokenize_query(
    text: str, language: str, skip: Sequence[SkipSpan] = (), required_spans: Sequence[tuple[int, int]] = ()
) -> list[Token]:
    """Return the tokens. Each of `required_spans` becomes one or more whole tokens, even if it is a
    symbol."""
    check_text_length(text)
    spans = [match.span() for match in WORD.finditer(text)]
    if required_spans:
        spans = sorted(_split_spans(spans, required_spans))
    if _SYNTAX_CHARACTER.search(text):
        skip = [*skip, *((*match.span(), match.lastgroup or "") for match in _SYNTAX.finditer(text))]
    skip_ends = []
    if skip:
        skip = sorted(skip, key=lambda span: span[0])
        skip_ends = list(accumulate((end for _, end, _ in skip), max))
    stop_words, negations = get_stop_words(language), get_negations(language)
    postposed_negations = get_postposed_negations(language)
    is_all_capitals = len(spans) > 1 and text.isupper()
    tokens: list[Token] = []
    is_negating, previous_end = False, 0
    for start, end in spans:
        word = text[start:end]
        key = normalize_word(word.lower())
        acronym = word if word.isupper() and not is_all_capitals else ""
        is_negating = is_negating and text[previous_end:start].isspace()
        if skip and (index := bisect_right(skip_ends, start)) < len(skip) and skip[index][0] < end:
            reason = skip[index][2]
        elif key in stop_words:
            reason = "" if len(acronym) > 1 else STOP_WORD
        elif is_negating:
            reason = "negated"
        elif language == "en" and key in _ENGLISH_NUMBERS:
            reason = "number"
        else:
            reason = "" if key.isalpha() else _classify_non_word(key, acronym)
        if key in postposed_negations and tokens and not tokens[-1].skip_reason:
            tokens[-1].skip_reason = "negated"
        is_negating = key in negations or (is_negating and reason == STOP_WORD)
        previous_end = end
        tokens.append(Token(word, key, acronym, start, end, reason))
    return tokens


def _split_spans(
    spans: list[tuple[int, int]], required_spans: Sequence[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """Cut the words at the edges of the required spans, and add the required spans that contain no word."""
    edges = sorted({edge for span in required_spans for edge in span})
    for start, end in spans:
        yield from pairwise((start, *edges[bisect_right(edges, start) : bisect_right(edges, end - 1)], end))
    word_ends, previous_end = [end for _, end in spans], 0
    for start, end in sorted(required_spans):
        index = bisect_right(word_ends, start)
        if start >= previous_end and (index == len(spans) or spans[index][0] >= end):
            previous_end = end
            yield start, end


def _classify_non_word(key: str, acronym: str) -> str:
    if not any(map(str.isalpha, key)):
        return "number"
    return "code" if _CODE_CHARACTER.search(key) or (acronym and "-" in key) else ""
