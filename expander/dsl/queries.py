"""Constructors for compound queries, and the score scales that order hits in tiers."""

from typing import Any

from expander.storage.json_types import Json

NEGLIGIBLE_SCORE = 1e-12
"""The unit of unscored alternatives. Added to a real score, which is a 32-bit float, it changes nothing."""
SMALL_SCORE = 1e-4
"""The unit where new hits also get real scores from other clauses, which absorb the smaller unit."""
TRAILING_SCORE = 1e-24
"""The unit of hits that only a trailing addition or relaxation finds. They rank after all others."""
MAX_TRAILING_SCORE = 1e-18
"""A hit with a positive score below this is a trailing or a relaxed one."""

JOIN_TYPES = ("nested", "has_child", "has_parent")


def build_sum(queries: list[Json]) -> Json:
    return queries[0] if len(queries) == 1 else {"bool": {"should": queries}}


def build_dis_max(queries: list[Json], tie_breaker: Any = 0.0) -> Json:
    if len(queries) == 1:
        return queries[0]
    return {
        "dis_max": {"queries": queries, "tie_breaker": tie_breaker} if tie_breaker else {"queries": queries}
    }


def build_bool(**occurrences: list[Json]) -> Json:
    return {"bool": {occurrence: queries for occurrence, queries in occurrences.items() if queries}}


def build_constant_score(query: Json, score: float) -> Json:
    return {"constant_score": {"filter": query, "boost": score}}


def build_tiers(primary: Json, secondary: Json, scale: float) -> Json:
    """Return a query that keeps the scores of `primary`, and ranks the other hits of `secondary` after them.

    `secondary` must match all that `primary` does. It keeps the inner hits, whose names must be unique.
    """
    if _contains_key(secondary, "function_score"):
        # `function_score` passes a boost down to its query, and does not apply it to its functions.
        scaled: Json = {"function_score": {"query": secondary, "functions": [{"weight": scale}]}}
    else:
        # A boost keeps the maximum score known, so the engine skips this tier once the page is full.
        scaled = {"bool": {"must": [secondary], "boost": scale}}
    return build_dis_max([remove_inner_hits(primary), scaled])


def remove_inner_hits(node: Any) -> Any:
    """Return a copy of a query without `inner_hits`."""
    if not has_objects(node):
        return node
    if isinstance(node, list):
        return [remove_inner_hits(item) for item in node]
    copy = {key: remove_inner_hits(value) for key, value in node.items()}
    for kind in JOIN_TYPES:
        if isinstance(join := copy.get(kind), dict) and "query" in join:
            join.pop("inner_hits", None)
    return copy


def has_objects(node: Any) -> bool:
    """Return whether `node` is an object or an array of objects. A long array of terms is not traversed."""
    return isinstance(node, dict) or (isinstance(node, list) and bool(node) and isinstance(node[0], dict))


def _contains_key(node: Any, key: str) -> bool:
    if not has_objects(node):
        return False
    if isinstance(node, list):
        return any(_contains_key(item, key) for item in node)
    return key in node or any(_contains_key(value, key) for value in node.values())
