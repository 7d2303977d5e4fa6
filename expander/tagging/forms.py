"""Analyzes each distinct token once, so that tagging a text costs little more than dictionary look-ups."""

import math
import re
from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from expander.lexicon import Vocabulary
from expander.lexicon.morphology import find_readings
from expander.senses.priors import Readings
from expander.tagging import part_of_speech as pos
from expander.tagging.model import Tag
from expander.tagging.tag_builder import CAPITALIZED_NAME_FACTOR, LOWER_CASE_NAME_FACTOR, TagBuilder
from expander.text.compounds import iter_compound_spellings
from expander.text.languages import LANGUAGES_WITH_CAPITALIZED_NOUNS
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD, normalize_word, strip_accents

_PUNCTUATION = ".!?:;,()—"
TOKEN = re.compile(rf"{WORD.pattern}|[{_PUNCTUATION}]")
_CACHE_SIZE = 150_000
_MAX_WORD_LENGTH = 64
_MAX_LOG_ODDS = 8.0
"""No pair of neighbors can outweigh this."""
_CATEGORY_BY_POS = {"n": pos.NOUN, "v": pos.VERB, "a": pos.ADJECTIVE, "r": pos.ADVERB}
_IDIOM_PREFIXES = ("a", "at", "by", "for", "in", "of", "on")
_get_spelling = attrgetter("sense.spelling")
_NO_WORDS: frozenset[str] = frozenset()
_COMPOUND_PART = re.compile(r"[^\W\d_]{3,}")
_CODE_OR_ADDRESS = re.compile(r"[\d_.@:]")


class LoadingCache[T](dict[str, T]):
    """A bounded cache whose hits cost only a dict look-up, which is less than `lru_cache` needs."""

    def __init__(self, load: Callable[[str], T]) -> None:
        self._load = load

    def __missing__(self, key: str) -> T:
        if len(self) >= _CACHE_SIZE:
            self.clear()
        value = self._load(key)
        if len(key) <= _MAX_WORD_LENGTH:
            self[key] = value
        return value


class Form(Struct, gc=False):
    """A word or a punctuation mark. The most frequently read fields come first, in one cache line."""

    width: int
    """Its characters, with the surrounding ones that belong to no form."""
    key: str
    """In lower case, without a possessive ending."""
    length: int
    """Of the token as written, without a possessive ending."""
    is_lower_case: bool
    is_candidate: bool = False
    """It may be a noun, start one or contain one."""
    category: int = pos.OTHER
    """An index into `CATEGORIES`."""
    singular: str = ""
    offset: int = 0
    """The characters of `width` that precede the token."""
    decisions: pos.DecisionTable = pos.NEVER_NOUN
    continuations: frozenset[str] = _NO_WORDS
    """The second words of the lemmas that start with it."""
    name_tag: Tag | None = None
    """Its tag after a lower-case word, where its capital marks a name."""
    tag: Tag | None = None
    idiom_prefixes: tuple[str, ...] = ()
    """The words after which it is not a noun: `of` for `course`."""
    part_tags: tuple[Tag, ...] = ()
    """The nouns inside a compound that the lexicon lacks, such as `cost-benefit`, with offsets in it."""
    joins_next: bool = True
    """Only white space follows it, and no blank line."""
    log_odds: float = -_MAX_LOG_ODDS
    """That it is a noun, before its neighbors are considered."""
    competing_reading: str = ""
    is_case_insensitive: bool = False


class PhraseAnalysis(Struct, gc=False):
    tag: Tag | None
    continuations: frozenset[str]


class FormAnalyzer:
    def __init__(self, vocabulary: Vocabulary, builder: TagBuilder) -> None:
        self._vocabulary, self._builder = vocabulary, builder
        self._is_english = vocabulary.language == "en"
        self._stop_words = get_stop_words(vocabulary.language)
        self._closed_class_words = self._stop_words.union(pos.ENGLISH_CATEGORIES if self._is_english else ())
        self._idiom_prefixes: dict[str, list[str]] = {}
        for prefix in _IDIOM_PREFIXES if self._is_english else ():
            for word in vocabulary.phrase_prefixes.get(prefix) or ():
                self._idiom_prefixes.setdefault(word, []).append(prefix)
        self.words = LoadingCache(self._analyze_word)
        self._attached_marks = {mark: replace(self._analyze_word(mark), width=1) for mark in _PUNCTUATION}
        """Punctuation attached to a word, whose own width includes the space."""
        self.chunks = LoadingCache(self._analyze_chunk)
        """The forms between two spaces. Their widths sum to the chunk's length plus 1."""
        self.phrases = LoadingCache(self._analyze_phrase)
        """By the keys of their words, joined with spaces."""

    def find_token_readings(self, key: str) -> Readings:
        """Return the readings of a lower-case token, or of another spelling of it."""
        readings = find_readings(self._vocabulary, key)
        if readings or (key.isascii() and key.isalpha()):
            return readings
        spellings = [strip_accents(key)] if self._is_english and not key.isascii() else []
        if "-" in key:
            spellings += iter_compound_spellings(key)
        elif "." in key:
            spellings.append(f"{key}.")  # The word pattern leaves `U.S.` without its last full stop.
        return next(filter(None, (find_readings(self._vocabulary, spelling) for spelling in spellings)), [])

    def _analyze_chunk(self, chunk: str) -> tuple[Form, ...]:
        if chunk.isalnum():
            return (self.words[chunk],)
        marks = self._attached_marks
        if (last_mark := marks.get(chunk[-1:])) and (word := chunk[:-1]).isalnum():
            return self.words[word], last_mark
        if WORD.fullmatch(word := chunk.strip(_PUNCTUATION)):
            leading, _, trailing = chunk.partition(word)
            return *map(marks.__getitem__, leading), self.words[word], *map(marks.__getitem__, trailing)
        matches = list(TOKEN.finditer(chunk))
        if not matches:
            return (replace(self.words[","], width=len(chunk) + 1),)
        forms, start = [], 0
        for match, end in zip(
            matches, [later.start() for later in matches[1:]] + [len(chunk) + 1], strict=True
        ):
            gap, form = chunk[match.end() : end], self.words[match[0]]
            joins_next = form.joins_next and not gap.strip() and gap.count("\n") < 2
            forms.append(
                replace(form, offset=match.start() - start, width=end - start, joins_next=joins_next)
            )
            start = end
        return tuple(forms)

    def _analyze_word(self, token: str) -> Form:
        is_ascii, is_lower_case = token.isascii(), token[0].islower()
        key = token if is_ascii and token.islower() else normalize_word(token.lower())
        if key is not token and is_ascii and (cached := self.words.get(key)) and cached.is_case_insensitive:
            tag = cached.tag and replace(cached.tag, text=token[: cached.length])
            return replace(cached, tag=tag, is_lower_case=is_lower_case)
        length = len(token)
        form = Form(length + 1, key, length, is_lower_case)
        if key in self._closed_class_words:
            form.category = pos.ENGLISH_CATEGORIES.get(key, pos.OTHER)
            if length > 1 and token.isupper():
                nouns, _ = self._builder.weight_nouns(find_readings(self._vocabulary, key))
                if acronyms := [noun for noun in nouns if noun.sense.spelling == token]:
                    form.name_tag, form.is_candidate = self._builder.build_tag(token, acronyms), True
        elif length <= _MAX_WORD_LENGTH and token[0].isalpha():
            if length > 1 or token > "\u2e80":  # One Latin letter is an initial or a variable.
                self._add_readings(form, token)
            prefixes = self._vocabulary.phrase_prefixes
            continuations = prefixes.get(form.key) or ()
            if form.singular and (after_singular := prefixes.get(form.singular)):
                # A plural inside a lemma precedes a preposition: `birds of prey`.
                continuations += tuple(self._stop_words.intersection(after_singular))
            if continuations:
                form.continuations = frozenset(continuations)
            form.is_candidate = bool(continuations or form.tag or form.part_tags)
        return form

    def _add_readings(self, form: Form, token: str) -> None:
        readings = self.find_token_readings(form.key)
        is_possessive = not readings and form.key.endswith("'s")
        if is_possessive:
            form.key, form.length, form.joins_next, token = form.key[:-2], form.length - 2, False, token[:-2]
            readings = [] if form.key in self._stop_words else self.find_token_readings(form.key)
        if readings:
            self._classify_form(form, token, readings)
        elif not form.key.isalnum():
            form.part_tags = self._tag_compound_parts(token)
        if is_possessive:
            form.category, form.decisions = pos.DETERMINER, pos.ALWAYS_NOUN

    def _classify_form(self, form: Form, token: str, readings: Readings) -> None:
        builder = self._builder
        nouns, weights = builder.weight_nouns(readings)
        other_weight = weights["v"] + weights["a"] + weights["r"]
        form.category = _CATEGORY_BY_POS[max(weights, key=weights.__getitem__)] if other_weight else pos.NOUN
        has_name_sense = any(map(_get_spelling, nouns))
        form.is_case_insensitive = self._is_english and not has_name_sense
        if not weights["n"]:
            return
        if (lemma := nouns[-1].entry.word) != form.key:
            form.singular = lemma
        if self._vocabulary.language in LANGUAGES_WITH_CAPITALIZED_NOUNS:
            if not form.is_lower_case:
                form.tag, form.log_odds = builder.get_tag(token, nouns), _MAX_LOG_ODDS
                form.decisions = pos.ALWAYS_NOUN
            return
        log_odds = math.log(weights["n"] / other_weight) if other_weight else _MAX_LOG_ODDS
        form.log_odds = max(-_MAX_LOG_ODDS, min(_MAX_LOG_ODDS, log_odds))
        name_factor = LOWER_CASE_NAME_FACTOR if has_name_sense and form.is_lower_case else 1.0
        form.tag = builder.get_tag(token, nouns, name_factor)
        if has_name_sense and not form.is_lower_case:
            form.name_tag = builder.get_tag(token, nouns, CAPITALIZED_NAME_FACTOR)
        if self._is_english and other_weight:
            if readings[-1][0].ending == "ing":
                form.competing_reading = "participle"
            else:
                form.competing_reading = "verb" if 2 * weights["v"] > other_weight else "adjective"
            form.decisions = pos.build_decision_table(form.competing_reading, round(2 * form.log_odds) / 2)
        elif log_odds > 0:
            form.decisions = pos.ALWAYS_NOUN
        if prefixes := self._idiom_prefixes.get(form.key):
            entries = self._vocabulary.entries
            form.idiom_prefixes = tuple(prefix for prefix in prefixes if f"{prefix} {form.key}" in entries)

    def _tag_compound_parts(self, token: str) -> tuple[Tag, ...]:
        if _CODE_OR_ADDRESS.search(token):
            return ()
        parts = [
            (match, self.words[match[0]]) for match in _COMPOUND_PART.finditer(token) if match[0] != token
        ]
        return tuple(
            replace(part.tag, start=match.start(), end=match.end())
            for match, part in parts
            if part.tag and part.log_odds > 0
        )

    def _analyze_phrase(self, key: str) -> PhraseAnalysis:
        first, *middle, last = key.split(" ")
        prefixes = self._vocabulary.phrase_prefixes
        continuations = frozenset(prefixes.get(key) or ())
        if singular := self.words[first].singular:
            continuations = continuations.union(prefixes.get(" ".join((singular, *middle, last))) or ())
        if last in self._stop_words:
            return PhraseAnalysis(None, continuations)
        nouns, weights = self._builder.weight_nouns(find_readings(self._vocabulary, key))
        is_noun = 2 * weights["n"] > sum(weights.values())
        return PhraseAnalysis(self._builder.get_tag(key, nouns) if is_noun else None, continuations)
