"""One search, plain, expanded and refined."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from expander.demo.loading import CATALOGUE, DemoCorpus
from expander.engine import Engine
from expander.library import Expander
from expander.prose.field_classifier import group_values_by_field
from expander.storage.json_types import Json
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD

_SHOWN_HIT_COUNT = 5
_MAX_CANDIDATE_WORDS = 50
_CONCRETE_LEXFILES = ("noun.animal", "noun.artifact", "noun.food", "noun.plant")


@dataclass(frozen=True)
class HitSummary:
    total: int
    texts: list[str]
    """The text of the top hits."""


@dataclass(frozen=True)
class DemoExample:
    word: str
    plain: HitSummary
    added: list[str]
    new_hits: HitSummary
    """The hits that only the expanded search returns."""
    senses: list[tuple[str, HitSummary]]
    """Refined to each of two senses, if the word has several."""


class ExampleFinder:
    def __init__(self, engine: Engine, expander: Expander, index: str, corpus: DemoCorpus) -> None:
        self._engine, self._expander, self._index, self._corpus = engine, expander, index, corpus
        self._mappings = engine.get_mappings(index)

    def find_best_example(self) -> DemoExample | None:
        """Return the best example, or None if the lexicon knows none of the documents' words."""
        if self._corpus == CATALOGUE:
            return self._build_example("baseball")
        examples = (self._build_example(word) for word in self._list_candidate_words())
        return max(examples, key=_score_example, default=None)

    def _build_example(self, word: str) -> DemoExample:
        plain = {"multi_match": {"query": word, "fields": list(self._corpus.fields)}}
        expanded = self._rewrite_query(plain)
        words = self._expander.expand(word, index=self._index).words
        choices = self._expander.senses(word, index=self._index)
        senses = [sense for choice in choices for sense in choice.facets or (choice,)][:2]
        refined = [(s.label, self._rewrite_query(plain, senses={word: list(s.ids)})) for s in senses]
        return DemoExample(
            word,
            self._summarize_hits(plain),
            [addition.text for typed in words for addition in typed.alternatives],
            self._summarize_hits({"bool": {"must": expanded, "must_not": plain}}),
            [(label, self._summarize_hits(query)) for label, query in refined] if len(refined) > 1 else [],
        )

    def _list_candidate_words(self) -> list[str]:
        """Return the most frequent nouns, concrete ones first because they make better examples."""
        lexicon, language = self._expander.lexicon, self._corpus.language
        if language not in lexicon.about.languages:
            return []
        entries, stop_words = lexicon.get_vocabulary(language).entries, get_stop_words(language)
        texts = self._corpus.read_texts()
        counts = Counter(word for text in texts for word in sorted(set(WORD.findall(text.lower()))))
        concrete_nouns: list[str] = []
        abstract_nouns: list[str] = []
        for word, _ in counts.most_common():
            entry = entries.get(word) if len(word) > 2 and word.isalpha() and word not in stop_words else None
            if entry and (first := entry.senses[0]).id.endswith("n") and not first.is_name:
                (
                    concrete_nouns
                    if lexicon.synsets[first.id].lexfile in _CONCRETE_LEXFILES
                    else abstract_nouns
                ).append(word)
        return [*concrete_nouns, *abstract_nouns][:_MAX_CANDIDATE_WORDS]

    def _rewrite_query(self, query: Json, **options: Any) -> Json:
        body = self._expander.rewrite(
            {"query": query},
            index=self._index,
            fields=self._corpus.fields,
            mappings=self._mappings,
            **options,
        )
        rewritten: Json = body["query"]
        return rewritten

    def _summarize_hits(self, query: Json) -> HitSummary:
        fields = list(self._corpus.fields)
        body = {"query": query, "size": _SHOWN_HIT_COUNT, "_source": fields, "track_total_hits": True}
        hits = self._engine.search(self._index, body)["hits"]
        return HitSummary(
            hits["total"]["value"],
            [_join_prose_fields(hit.get("_source", {}), fields) for hit in hits["hits"]],
        )


def _join_prose_fields(document: Json, fields: list[str]) -> str:
    values = group_values_by_field([document])
    return ": ".join(text for field in fields for text in values.get(field, ()))


def _score_example(example: DemoExample) -> tuple[bool, bool, float]:
    """Prefer a word whose expansion adds many hits, and whose senses return different hits."""
    top_hits = [set(hits.texts) for _, hits in example.senses]
    hit_difference = len(top_hits[0] ^ top_hits[1]) / (2 * _SHOWN_HIT_COUNT) if top_hits else 0
    plain_count, new_count = example.plain.total, example.new_hits.total
    return (
        new_count > 0,
        hit_difference > 0,
        hit_difference + min(plain_count, new_count) / max(plain_count, new_count, 1),
    )
