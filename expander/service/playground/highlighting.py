"""Converts the engine's highlights into text segments that are marked as typed, added or context."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct

from expander.expansion.model import Expansion
from expander.senses.extended_gloss import get_language_stemmer
from expander.storage.name_lists import TITLE_FIELDS

# Private-use characters, so that markup in a document cannot be mistaken for the highlighter's tags.
_PRE_TAG, _POST_TAG = "\ue000", "\ue001"
_HIGHLIGHTED = re.compile(f"{_PRE_TAG}([^{_PRE_TAG}{_POST_TAG}]*){_POST_TAG}")
_PASSAGE_LENGTH = 200
_MAX_PASSAGES = 2

type Mark = Literal["", "typed", "added", "context"]
type Highlights = dict[str, list[str]]


class Segment(Struct, omit_defaults=True):
    text: str
    mark: Mark = ""


class Highlighter:
    def __init__(
        self, available_fields: Sequence[str], searched_fields: Sequence[str], expansion: Expansion
    ) -> None:
        self._title_field = next((name for name in available_fields if name in TITLE_FIELDS), "")
        self._passage_fields = [name for name in searched_fields if name != self._title_field]
        self._stem = get_language_stemmer(expansion.target_language or expansion.language)
        self._typed_stems = {self._stem(token) for token in expansion.text.lower().split()}
        self._alternatives = {item.text for word in expansion.iter_words() for item in word.alternatives}
        # A part of a phrase, such as `ball` of `base ball`, may also be a context word by itself.
        context_words = {item.text for item in expansion.additions if item.role == "context"}
        tokens = {token for text in self._alternatives for token in text.split()} - context_words
        self._alternative_stems = set(map(self._stem, tokens))

    def build_request(self) -> dict[str, Any]:
        """Return a `highlight` object for one passage a field, matching or not, in place of `_source`."""
        return {
            "fields": {name: {} for name in (self._title_field, *self._passage_fields) if name},
            "pre_tags": [_PRE_TAG],
            "post_tags": [_POST_TAG],
            "number_of_fragments": 1,
            "fragment_size": _PASSAGE_LENGTH,
            "no_match_size": _PASSAGE_LENGTH,
        }

    def parse_highlights(
        self, highlights: Highlights, plain_highlights: Highlights
    ) -> tuple[list[Segment], list[list[Segment]]]:
        """Return a document's title and passages. A word that `plain_highlights` marks counts as typed."""
        typed_words = {
            word
            for passages in plain_highlights.values()
            for word in _HIGHLIGHTED.findall(passages[0].lower())
        }
        segments = {
            name: list(self._split_passage(texts[0], typed_words)) for name, texts in highlights.items()
        }
        passages = [segments[name] for name in self._passage_fields if name in segments]
        passages.sort(key=lambda passage: not any(segment.mark for segment in passage))
        return segments.get(self._title_field, []), passages[:_MAX_PASSAGES]

    def _split_passage(self, passage: str, typed_words: set[str]) -> Iterator[Segment]:
        for position, text in enumerate(_HIGHLIGHTED.split(passage)):
            if position % 2 == 0:
                yield Segment(text)
            else:
                yield Segment(
                    text, "typed" if text.lower() in typed_words else self._classify_match(text.lower())
                )

    def _classify_match(self, text: str) -> Mark:
        """Classify a match that the plain search does not highlight, as in a hit that it does not match."""
        stems = set(map(self._stem, text.split()))
        if text in self._alternatives:
            return "added"
        if stems <= self._typed_stems:
            return "typed"
        return "added" if stems <= self._alternative_stems else "context"
