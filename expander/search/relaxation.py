"""Relaxing a search that requires several words and has less than a page of hits.

Each word gets a weight, from its rarity among the documents that pass the caller's filters. A document's
coverage is the sum of the weights of its words, so fewer missing words come first, and among equally many,
less important ones. The coverage of the last document that fills a page becomes the minimum for a match.

The decision reads only counts and coverage, without `post_filter`. So it is the same for every page, sort,
facet selection and replica.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from expander.dsl.limits import count_clauses
from expander.dsl.queries import TRAILING_SCORE, build_tiers
from expander.dsl.relaxed_query import (
    ALTERNATIVE_SETS,
    RelaxableQuery,
    WordCondition,
    find_relaxable_clauses,
    parse_matched_words,
)
from expander.dsl.tree import parse_search_tree
from expander.expansion.model import Expansion, TextQuery
from expander.search.context import SearchContext
from expander.search.rewriter import RewritePlan, build_plan
from expander.search.steps import SearchSteps, run_blocking
from expander.storage.json_types import Json

PAGE_SIZE = 10
"""A search with this many hits is not relaxed. It is not the request's `size`, which varies between the
requests for one result page."""
MAX_RELAXED_WORDS = 32

_WORD_WEIGHT = 2048
_IDF_WEIGHT = 64
"""Small enough that one more word outweighs any usual difference in rarity."""


class _WordMatch(NamedTuple):
    """The words that one document satisfies, by their indices."""

    coverage: int
    typed: tuple[int, ...]
    substituted: tuple[int, ...]


class Relaxation(Struct, frozen=True):
    """One way in which the added hits differ from what `text` asked for."""

    text: str
    dropped: tuple[str, ...]
    """The typed words that these hits need not contain."""
    substituted: dict[str, tuple[str, ...]]
    """For a typed word, the siblings that may take its place."""


def relax_search(
    context: SearchContext, plan: RewritePlan, hit_count: int
) -> SearchSteps[RewritePlan | None]:
    """Return a relaxed plan, or None to keep `plan`, whose total is `hit_count`."""
    has_trailing = any(addition.trailing for expansion in plan.expansions for addition in expansion.additions)
    if hit_count >= PAGE_SIZE and not has_trailing:
        return None
    tree = parse_search_tree(context.body, context.scope.fields)
    if not (nodes := find_relaxable_clauses(tree)):
        return None
    expand = partial(_expand_query, context, plan)
    # With a `size` of 0 there are no trailing hits, as under every sort.
    count_body, max_clauses = context.body | {"size": 0}, context.rewriter.max_clauses
    exact_plan = yield from run_blocking(
        partial(build_plan, count_body, context.scope.fields, expand, max_clauses)
    )
    probe_body = {key: value for key, value in exact_plan.body.items() if key != "post_filter"}
    if (hit_count and has_trailing) or "post_filter" in context.body:
        response = yield from context.run_auxiliary_query(probe_body, size=0, track_total_hits=PAGE_SIZE)
        hit_count = response["hits"]["total"]["value"] if response else PAGE_SIZE
    if hit_count >= PAGE_SIZE:
        return None

    query = yield from run_blocking(partial(RelaxableQuery, tree, nodes, expand))
    conditions = _select_conditions(context, query, exact_plan.body["query"])
    weights = yield from _fetch_weights(context, probe_body, query, conditions)
    matches = yield from _fetch_best_matches(context, probe_body, query, conditions, weights)
    if len(matches) <= hit_count:
        return None
    relaxed = query.build_relaxed(conditions, weights, matches[-1].coverage)
    body = {key: value for key, value in exact_plan.body.items() if key != "size"}
    body["query"] = build_tiers(body["query"], relaxed, TRAILING_SCORE)
    if "size" in context.body:
        body["size"] = context.body["size"]
    relaxations = tuple(
        _describe_match(query, conditions, match) for match in dict.fromkeys(matches[hit_count:])
    )
    return replace(exact_plan, body=body, changed=True, relaxations=relaxations)


def _expand_query(context: SearchContext, plan: RewritePlan, query: TextQuery) -> Expansion:
    """Expand `query` without the words from the index that `plan` lacks, which may have been redacted."""
    visible_terms = {a.text for e in plan.expansions_by_query.values() for a in e.additions if not a.trailing}
    expansion = context.rewriter.expand_query(context.scope, context.options, query)
    return expansion.filter_additions(lambda _, a: not a.from_index or a.text in visible_terms)


def _select_conditions(
    context: SearchContext, query: RelaxableQuery, exact_query: Json
) -> list[WordCondition]:
    """Return the conditions with as many alternatives as the clause budget allows, or none."""
    max_clauses = context.rewriter.max_clauses
    for alternative_set in ALTERNATIVE_SETS if 0 < query.word_count <= MAX_RELAXED_WORDS else ():
        conditions = query.list_conditions(alternative_set)
        relaxed = query.build_relaxed(conditions, [1] * len(conditions), 1)
        if count_clauses({"query": [exact_query, relaxed]}, context.scope.fields, max_clauses) <= max_clauses:
            return conditions
    return []


def _fetch_weights(
    context: SearchContext, body: Json, query: RelaxableQuery, conditions: Sequence[WordCondition]
) -> SearchSteps[list[int]]:
    """Return each word's weight, or none if the query fails."""
    if not conditions:
        return []
    aggregations = {"words": {"filters": {"filters": [condition.query for condition in conditions]}}}
    restricted_body = body | {"query": query.build_restriction(conditions)}
    response = yield from context.run_auxiliary_query(restricted_body, size=0, aggs=aggregations)
    counts = (
        [bucket["doc_count"] for bucket in response["aggregations"]["words"]["buckets"]] if response else []
    )
    # The weights are even, so that halves and sums are exact. Of equally rare words, the last is the head.
    return [
        2 * (_WORD_WEIGHT + round(_IDF_WEIGHT * math.log((sum(counts) + 1) / (count + 1))) + index)
        for index, count in enumerate(counts)
    ]


def _fetch_best_matches(
    context: SearchContext,
    body: Json,
    query: RelaxableQuery,
    conditions: Sequence[WordCondition],
    weights: Sequence[int],
) -> SearchSteps[list[_WordMatch]]:
    """Return the words of a page of the documents with the highest coverage, highest first."""
    if not weights:
        return []
    ranked_body = body | {"query": query.build_coverage_ranking(conditions, weights)}
    response = yield from context.run_auxiliary_query(ranked_body, size=PAGE_SIZE, _source=False)
    matches = []
    # The coverage is computed from the names, since `indices_boost` and rules change the scores.
    for hit in response["hits"]["hits"] if response else ():
        typed, substituted = parse_matched_words(hit.get("matched_queries", ()), len(conditions))
        coverage = sum(weights[index] for index in typed) + sum(weights[index] // 2 for index in substituted)
        # A sibling is no reason for a hit when every other word is dropped.
        if typed or len(substituted) == len(conditions):
            matches.append(_WordMatch(coverage, typed, substituted))
    return sorted(matches, reverse=True)


def _describe_match(
    query: RelaxableQuery, conditions: Sequence[WordCondition], match: _WordMatch
) -> Relaxation:
    satisfied = {*match.typed, *match.substituted}
    dropped = [condition.text for index, condition in enumerate(conditions) if index not in satisfied]
    substituted = {conditions[index].text: conditions[index].substitutes for index in match.substituted}
    return Relaxation(query.text, (*dropped, *query.optional_words), substituted)
