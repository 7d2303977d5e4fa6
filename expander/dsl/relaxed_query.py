"""The queries of `relax`: a clause that requires several words, reduced to one condition for each word."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from expander.dsl.clauses import FUZZY_PARAMETERS, TextClause
from expander.dsl.fields import LanguageGroup
from expander.dsl.match_constraints import is_indexable
from expander.dsl.queries import build_bool, build_sum
from expander.dsl.scoring import (
    GroupExpansions,
    attach_outer_parameters,
    build_matching_clause,
    build_sense_filter,
)
from expander.dsl.tree import ClauseNode, SearchTree, replace_clauses
from expander.expansion.model import Addition, Expansion, TextQuery, Word
from expander.storage.json_types import Json

_OPTIONAL_REASONS = ("function word", "negated")
_WORD_NAME = "expander.word."
_SUBSTITUTE_NAME = "expander.substitute."

ALTERNATIVE_SETS = ("all", "literal", "none")
"""The additions that a condition may include, from the most to the fewest."""


class WordCondition(NamedTuple):
    text: str
    query: Json
    """Matches the word or one of its alternatives, in any field of the clause."""
    substitutes: tuple[str, ...]
    """The texts of the word's trailing additions."""
    substitute_query: Json | None


class RelaxableQuery:
    """The query of a search, with the clauses that require several words of its longest such text."""

    def __init__(
        self, tree: SearchTree, nodes: list[ClauseNode], expand: Callable[[TextQuery], Expansion]
    ) -> None:
        """`nodes` is the result of `find_relaxable_clauses`."""
        self._root = tree.queries[0]
        self._nodes = nodes
        # Siblings are substitutes under every sort, and only in the relaxed clauses.
        queries = {
            node: [
                (group, replace(query, allow_trailing=node in nodes)) for group, query in node.text_queries
            ]
            for node in tree.clauses
        }
        self._expansions = {
            node: [(group, expand(query)) for group, query in queries[node]] for node in queries
        }
        self.text = nodes[0].clause.text
        self._words = list(_iter_single_words(self.text, self._expansions[nodes[0]][0][1]))
        self.optional_words = [word.text for word in self._words if word.left_alone in _OPTIONAL_REASONS]
        """Stop words and negated words, which a relaxed search never requires."""
        self.word_count = len(self._words) - len(self.optional_words)

    def list_conditions(self, alternative_set: str) -> list[WordCondition]:
        """Return a condition for each distinct word that is not optional."""
        words = {word.text.lower(): word for word in self._words if word.left_alone not in _OPTIONAL_REASONS}
        return [self._build_condition(word, alternative_set) for word in words.values()]

    def build_restriction(self, conditions: Sequence[WordCondition]) -> Json:
        """Return the caller's query as a filter, in which one satisfied condition is enough."""
        return build_bool(
            filter=[self._replace_relaxed(lambda _: {"match_all": {}}), _build_any_word(conditions)]
        )

    def build_coverage_ranking(self, conditions: Sequence[WordCondition], weights: Sequence[int]) -> Json:
        """Return a query that ranks the hits of `build_restriction` by coverage, and names their words."""
        named_queries = [
            {"constant_score": {"filter": query, "_name": f"{prefix}{index}"}}
            for index, condition in enumerate(conditions)
            for prefix, query in (
                (_WORD_NAME, condition.query),
                (_SUBSTITUTE_NAME, condition.substitute_query),
            )
            if query
        ]
        coverage = {"function_score": _build_coverage(conditions, weights, build_sum(named_queries))}
        return build_bool(must=[coverage], filter=[self._replace_relaxed(lambda _: {"match_all": {}})])

    def build_relaxed(
        self, conditions: Sequence[WordCondition], weights: Sequence[int], min_coverage: int
    ) -> Json:
        """Return the caller's query, in which the documents with at least `min_coverage` match the text."""
        parameters = _build_coverage(conditions, weights, _build_any_word(conditions))
        coverage = {"function_score": parameters | {"min_score": min_coverage - 0.5}}

        def build_clause(node: ClauseNode) -> Json:
            text_score = {"multi_match": _build_typed_query(node.clause, self.text) | {"type": "most_fields"}}
            return attach_outer_parameters(build_bool(must=[coverage], should=[text_score]), node.clause)

        return self._replace_relaxed(build_clause)

    def _replace_relaxed(self, build_relaxed_clause: Callable[[ClauseNode], Json]) -> Json:
        def build_clause(node: ClauseNode) -> Json | None:
            expansions = self._expansions[node]
            if node not in self._nodes:
                return build_matching_clause(node.clause, expansions)
            query, filters = build_relaxed_clause(node), build_sense_filter(node.clause, expansions)
            return build_bool(must=[query], filter=filters) if filters else query

        return replace_clauses(self._root, build_clause)

    def _build_condition(self, word: Word, alternative_set: str) -> WordCondition:
        queries: list[Json] = []
        substitute_queries: list[Json] = []
        substitutes: dict[str, None] = {}
        for node in {node.clause.specs: node for node in self._nodes}.values():
            queries.append({"multi_match": _build_typed_query(node.clause, word.text) | {"operator": "and"}})
            for group, addition in _iter_alternatives(word, self._expansions[node]):
                if alternative_set == "all" or (alternative_set == "literal" and addition.literal):
                    query = node.clause.build_added_query(addition.text, group)
                    (substitute_queries if addition.trailing else queries).append(query)
                    if addition.trailing:
                        substitutes[addition.text] = None
        substitute_query = build_sum(substitute_queries) if substitute_queries else None
        return WordCondition(word.text, build_sum(queries), tuple(substitutes), substitute_query)


def find_relaxable_clauses(tree: SearchTree) -> list[ClauseNode]:
    """Return the clauses with the longest text among those that require several words and decide the matches.

    Query syntax, joins, retrievers and queries that must stay at the top of a search are not relaxed.
    """
    body = tree.root.original
    if not tree.queries or "retriever" in body or "knn" in body or "hybrid" in body["query"]:
        return []
    nodes = [
        node
        for node in tree.clauses
        if node.clause.counts_words and node.position.affects_matches
        if not node.clause.syntax and not node.position.is_joined
    ]
    text = max((node.clause.text for node in nodes), key=len, default=None)
    return [node for node in nodes if node.clause.text == text]


def parse_matched_words(names: Collection[str], word_count: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the indices of the words that a hit of `build_coverage_ranking` has, and has substitutes for."""
    typed = tuple(index for index in range(word_count) if f"{_WORD_NAME}{index}" in names)
    substituted = (index for index in range(word_count) if f"{_SUBSTITUTE_NAME}{index}" in names)
    return typed, tuple(index for index in substituted if index not in typed)


def _build_coverage(conditions: Sequence[WordCondition], weights: Sequence[int], query: Json) -> Json:
    """Return a `function_score` that scores the hits of `query` by the weights of their words.

    A substitute earns half of its word's weight. The weights are functions and not boosts, so that a boost
    above this query does not move the score away from a `min_score`.
    """
    functions = []
    for condition, weight in zip(conditions, weights, strict=True):
        functions.append({"filter": condition.query, "weight": weight})
        if condition.substitute_query:
            substituted = build_bool(filter=[condition.substitute_query], must_not=[condition.query])
            functions.append({"filter": substituted, "weight": weight // 2})
    return {"query": query, "functions": functions, "score_mode": "sum", "boost_mode": "replace"}


def _build_any_word(conditions: Sequence[WordCondition]) -> Json:
    return build_sum([query for c in conditions for query in (c.query, c.substitute_query) if query])


def _build_typed_query(clause: TextClause, text: str) -> Json:
    """Return the parameters of a `multi_match` for `text` in all the fields of `clause`."""
    parameters = clause.inherited_parameters | {"query": text, "lenient": True}
    if clause.specs:
        parameters["fields"] = list(clause.specs)
    if clause.is_fuzzy:
        parameters |= {key: value for key, value in clause.parameters.items() if key in FUZZY_PARAMETERS}
    return parameters


def _iter_single_words(text: str, expansion: Expansion) -> Iterator[Word]:
    """Yield the parts of runs, the other words, and the tokens of `text` that `expansion` has no word for."""
    offset = 0
    for word in [*(part for run in expansion.words for part in run.parts or (run,)), Word("", len(text), 0)]:
        for match in re.compile(r"\S+").finditer(text, offset, word.start):
            if is_indexable(match[0]):
                yield Word(match[0], *match.span())
        if is_indexable(word.text):
            yield word
        offset = word.end


def _iter_alternatives(word: Word, expansions: GroupExpansions) -> Iterator[tuple[LanguageGroup, Addition]]:
    """Yield the alternatives of `word`, and of the run that it is part of."""
    for group, expansion in expansions:
        for other in expansion.iter_words():
            if other.start <= word.start and word.end <= other.end:
                yield from ((group, addition) for addition in other.alternatives)
