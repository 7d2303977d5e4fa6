"""The plan for one text: each typed word, what is added, how strongly and why.

An expansion says what should match and how it should score, and knows nothing of the query language.
Its records are shared between requests, so nothing may change them.
"""

from collections.abc import Callable, Iterator
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

Mode = Literal["off", "literal", "precise", "balanced", "broad"]
MODES: tuple[Mode, ...] = get_args(Mode)
Role = Literal["equivalent", "related", "context"]


class TextQuery(Struct, frozen=True, gc=False):
    """A text to expand, with what its clause and fields imply."""

    text: str
    language: str | None = None
    """The language of the fields' analyzer, if it has one."""
    allow_trailing: bool = True
    """False where `Addition.trailing` documents cannot be appended: field sorts, counts, aggregations."""
    skip: tuple[tuple[int, int, str], ...] = ()
    """(start, end, reason) for each span that gets no additions: quoted, negated, unfinished, operator or
    other field."""
    fuzzy: bool = False
    stemmed: bool = False
    """Every field has that language's analyzer."""
    work_share: float = 1.0
    """This text's share of the work that one search may cause."""


class Addition(Struct, frozen=True, omit_defaults=True, gc=False):
    """An added word. One of several words is a phrase."""

    text: str
    role: Role
    """Equivalent and related words may add documents. Context only re-ranks."""
    weight: float
    source: str
    """form, synonym, derived, spelling, compound, repair, rule, translation, cognate, sibling, narrower,
    broader, definition, phrase, signature or feedback."""
    reason: str
    scored: bool = False
    """True: `weight` is a boost on the engine's own score for `text`. False: the word's rarity is unknown,
    so `weight` only grades a constant too tiny to lift a document over one that has a typed word."""
    from_index: bool = False
    """Taken from the index and not the lexicon: show it only to a caller whose own search finds it."""
    stands_in: bool = False
    """Context that scores as its word's alternatives do, and competes with them, but finds no document."""
    literal: bool = False
    """Another spelling or inflection of the typed word, or an operator's rule. It is never pruned."""
    trailing: bool = False
    """A document that matches only through it ranks after all other hits, as for a sibling."""
    correction: bool = False
    """It corrects a misspelling."""


class RejectedCandidate(Struct, frozen=True, gc=False):
    """A word that the lexicon proposed and the evidence rejected."""

    text: str
    source: str
    reason: str


class WordSense(Struct, frozen=True, gc=False):
    id: str
    prior: float
    """How likely this sense is meant here. The facets of an underspecified sense share one prior."""
    facet: str = ""


class Word(Struct, frozen=True, omit_defaults=True, gc=False):
    """A typed word, or a run of typed words that has alternatives as a whole (`hot dog`)."""

    text: str
    start: int
    end: int
    """`text` is `Expansion.text[start:end]`."""
    lemma: str = ""
    left_alone: str = ""
    """Why it gets nothing: function word, number, code, quoted, negated, unfinished or protected."""
    senses: tuple[WordSense, ...] = ()
    underspecified: tuple[str, ...] = ()
    """The ids of the senses in its likeliest underspecified sense, if it has one."""
    chosen: tuple[str, ...] = ()
    """The ids of the senses that the searcher or a rule chose."""
    additions: tuple[Addition, ...] = ()
    """Strongest first within each role."""
    parts: tuple[Word, ...] = ()
    """The typed words of a run. Under AND and `minimum_should_match` each counts, and each is met by
    itself, by one of its own alternatives, or by an alternative of the run."""
    weight: float = 0.0
    """The boost of a clause of its own for `text`. At 0 it scores only through the original query."""
    coverage: float = 0.0
    """A constant for each document that holds `text`, which rewards covering the query."""
    sense_indicators: tuple[Addition, ...] = field(default=(), name="signs")
    """Under `strict`, words that speak for the chosen senses and, with weights below 0, for the others."""
    rejected: tuple[RejectedCandidate, ...] = ()
    """Filled only on request, with `include_rejected`."""

    @property
    def alternatives(self) -> list[Addition]:
        """The additions that may add documents."""
        return [addition for addition in self.additions if addition.role != "context"]

    @property
    def summary(self) -> str:
        """Say in a few words how the word was read."""
        if self.left_alone:
            return f"left alone: {self.left_alone}"
        if not self.senses:
            return "not in the lexicon"
        if self.chosen:
            return f"refined to {', '.join(self.chosen)}"
        facets = dict.fromkeys(s.facet for s in self.senses if s.id in self.underspecified and s.facet)
        count = f"{len(self.senses)} senses" if len(self.senses) > 1 else "1 sense"
        return f"{count}; underspecified as {' or '.join(facets)}" if facets else count


class Expansion(Struct, frozen=True, omit_defaults=True, gc=False):
    """A document matches if it matches the original query, or would with alternatives for typed words.

    Its score is the sum of
    - the original query's, times `original_weight`;
    - for each word, the better of its own clause and its best scored alternative or stand-in, plus
      `tie_breaker` times the other, plus its `coverage`;
    - the other context additions', the words' and the expansion's own.

    Alternatives that are not scored add only a trace to it, and nothing if no addition is scored.
    """

    text: str
    mode: Mode
    language: str
    words: tuple[Word, ...]
    """In order, without overlap, and with those that are left alone."""
    context: tuple[Addition, ...] = ()
    """Context for the text as a whole: phrases and feedback terms."""
    original_weight: float = 1.0
    tie_breaker: float = 0.0
    strict: bool = False
    """For each word, the weights of the `sense_indicators` in a hit must have a positive sum."""
    target_language: str = ""
    """The language of the additions, if it is not `language`."""
    profile: str = ""
    """The name of the profile that set the weights."""
    notes: tuple[str, ...] = ()

    def iter_words(self) -> Iterator[Word]:
        """Yield every word, a run before its parts."""
        for word in self.words:
            yield word
            yield from word.parts

    @property
    def additions(self) -> list[Addition]:
        return [addition for word in self.iter_words() for addition in word.additions] + list(self.context)

    def filter_additions(self, predicate: Callable[[Word | None, Addition], bool]) -> Expansion:
        """Return a copy with the additions that satisfy `predicate`. The word is None for `context`."""

        def filter_word(word: Word) -> Word:
            additions = tuple(addition for addition in word.additions if predicate(word, addition))
            indicators = tuple(addition for addition in word.sense_indicators if predicate(word, addition))
            return replace(
                word,
                additions=additions,
                sense_indicators=indicators,
                parts=tuple(map(filter_word, word.parts)),
            )

        context = tuple(addition for addition in self.context if predicate(None, addition))
        return replace(self, words=tuple(map(filter_word, self.words)), context=context)

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON data."""
        data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return data

    def __str__(self) -> str:
        def lines(additions: tuple[Addition, ...]) -> list[str]:
            return [f"  + {a.text:<24} {a.role:<10} {a.weight:5.2f}  {a.reason}" for a in additions]

        out = []
        for word in self.iter_words():
            out.append(f"{word.text} ({word.summary})")
            out += lines(word.additions)
        if self.context:
            out += ["(whole text)", *lines(self.context)]
        return "\n".join([*out, *self.notes])
