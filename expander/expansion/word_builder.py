"""Turning a query's terms and their selections into the words of an Expansion."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from expander.expansion.context import ExpansionContext
from expander.expansion.model import Addition, RejectedCandidate, Word, WordSense
from expander.expansion.query_analysis import AnalyzedQuery
from expander.expansion.selection import Selection
from expander.expansion.terms import QueryTerm, WordAnalysis
from expander.senses.priors import Meaning

type _SenseSummary = tuple[str, tuple[WordSense, ...], tuple[str, ...]]
"""The leading lemma, the distinct senses, and the ids in the most probable underspecified sense."""


class WordBuilder:
    def __init__(self, context: ExpansionContext) -> None:
        self._context = context
        self._summarize_priors = lru_cache(context.cached_word_count)(_summarize_priors)

    def build_words(
        self,
        query: AnalyzedQuery,
        boosts: Sequence[float],
        coverages: Sequence[float],
        select: Callable[[QueryTerm], Selection],
        *,
        allow_trailing: bool,
    ) -> tuple[Word, ...]:
        """`boosts` and any `coverages`, per unit of boost, are those of the query's content words."""
        weights, is_translation = self._context.weights, self._context.is_translation
        boosts_by_offset = {
            term.start: boost for term, boost in zip(query.content_words, boosts, strict=True)
        }
        coverages_by_offset = dict(zip(boosts_by_offset, coverages, strict=False))
        # An addition that is also typed scores through its own clause.
        typed_keys = () if is_translation else {term.word.key for term in query.content_words}

        def build_term(term: QueryTerm, parts: tuple[Word, ...] = ()) -> Word:
            word, text, selection = term.word, term.text.lower(), select(term)
            boost = boosts_by_offset.get(term.start, 0.0)
            if term.parts:
                boost = min(
                    [boosts_by_offset[p.start] for p in term.parts if p.start in boosts_by_offset],
                    default=weights.word,
                )
                boost *= weights.lemma_factor if word.meanings else 1.0
            own_weight = round(boost * selection.own_weight, 3)
            additions = [
                replace(
                    a,
                    weight=round(a.weight * (boost or 1.0), 5),
                    scored=a.scored and a.text not in typed_keys,
                )
                for a in selection.additions
                if a.text != text and (allow_trailing or not a.trailing)
            ]
            if term.parts and is_translation and " " not in text:
                additions.insert(0, Addition(text, "equivalent", own_weight, "form", "as typed", True))
            if term.parts or (is_translation and word.skip_reason in ("negated", "unfinished")):
                own_weight = 0.0
            coverage = round(own_weight * coverages_by_offset.get(term.start, 0.0), 3)
            return self.build_word(term, tuple(additions), parts, own_weight, coverage, selection.rejected)

        return tuple([build_term(term, tuple(map(build_term, term.parts))) for term in query.terms])

    def build_word(
        self,
        term: QueryTerm,
        additions: tuple[Addition, ...] = (),
        parts: tuple[Word, ...] = (),
        weight: float = 0.0,
        coverage: float = 0.0,
        rejected: tuple[RejectedCandidate, ...] = (),
    ) -> Word:
        word = term.word
        has_priors = term.meanings is word.meanings
        lemma, senses, underspecified = (
            self._summarize_priors(word) if has_priors else _summarize_meanings(term.meanings)
        )
        analysis = lemma, word.skip_reason, senses, underspecified, word.chosen
        return Word(
            term.text, term.start, term.end, *analysis, additions, parts, weight, coverage, rejected=rejected
        )


def _summarize_priors(word: WordAnalysis) -> _SenseSummary:
    return _summarize_meanings(word.meanings)


def _summarize_meanings(meanings: Sequence[Meaning]) -> _SenseSummary:
    senses: dict[str, WordSense] = {}
    groups: dict[tuple[str, int], list[str]] = {}
    for meaning in meanings:
        sense = meaning.sense
        if sense.id not in senses:
            senses[sense.id] = WordSense(sense.id, round(meaning.group_probability, 4), sense.facet)
            groups.setdefault(meaning.group, []).append(sense.id)
    underspecified = next((ids for ids in groups.values() if len(ids) > 1), ())
    return meanings[0].lemma if meanings else "", tuple(senses.values()), tuple(underspecified)
