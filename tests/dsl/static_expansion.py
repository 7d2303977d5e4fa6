"""Expansions from a table, to test the emitted queries apart from any lexicon."""

import re

from msgspec.structs import replace

from expander.dsl import Fields, rewrite_body
from expander.expansion.model import Addition, Expansion, Word
from expander.text.words import WORD
from tests.support.searches import get_scores


class StaticSearcher:
    """Searches `index`, expanding each key of `alternatives` and `siblings` wherever it occurs in a text.

    With `scored`, expansions have word weights, scored alternatives and a phrase, as with a profile.
    """

    def __init__(self, engine, index, alternatives, siblings=None, *, scored=False, patterns=("*",)):
        self.engine, self.index, self.scored = engine, index, scored
        self.alternatives, self.siblings = alternatives, siblings or {}
        self.fields = Fields(patterns, engine.request("GET", f"/{index}"))
        keys = sorted({*self.alternatives, *self.siblings}, key=len, reverse=True)
        self._key_pattern = re.compile(f"(?<![a-z0-9])(?:{'|'.join(map(re.escape, keys))})(?![a-z0-9])")

    def expand(self, query):
        spans = [match.span() for match in self._key_pattern.finditer(query.text)]
        spans += [
            match.span()
            for match in WORD.finditer(query.text)
            if not any(start < match.end() and match.start() < end for start, end in spans)
        ]
        words = tuple(self._build_word(query, *span) for span in sorted(spans))
        expansion = Expansion(query.text, "balanced", "en", words)
        if not self.scored:
            return expansion
        phrase = Addition(" ".join(word.text for word in words[:2]), "context", 0.2, "phrase", "", True)
        context = (phrase,) if len(words) > 1 and not query.skip else ()
        return replace(expansion, context=context, original_weight=0.15, tie_breaker=0.4)

    def _build_word(self, query, start, end):
        text = query.text[start:end]
        if any(low < end and start < high for low, high, _ in query.skip):
            return Word(text, start, end, left_alone="unfinished")
        additions = [
            Addition(other, "equivalent", 0.3, "synonym", "", self.scored)
            for other in self.alternatives.get(text, ())
        ]
        if query.allow_trailing:
            additions += [
                Addition(other, "related", 0.2 / rank, "sibling", "", trailing=True)
                for rank, other in enumerate(self.siblings.get(text, ()), 1)
            ]
        if " " not in text:
            return Word(text, start, end, additions=tuple(additions), weight=0.85 * self.scored)
        parts = [
            self._build_word(query, start + m.start(), start + m.end()) for m in re.finditer(r"\S+", text)
        ]
        return Word(text, start, end, additions=tuple(additions), parts=tuple(parts))

    def rewrite(self, body, max_clauses=900):
        return rewrite_body(body, self.fields, self.expand, max_clauses=max_clauses)

    def get_scores(self, query, **body):
        return get_scores(
            self.engine.search(self.index, self.rewrite({"query": query, "size": 500} | body).body)
        )

    def get_hit_ids(self, query, **body):
        return set(self.get_scores(query, **body))
