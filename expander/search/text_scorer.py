"""The part of a rewritten query that scores the text, apart from the caller's own boosts and functions."""

from typing import Any, NamedTuple

from expander.dsl import Fields
from expander.dsl.queries import build_sum, remove_inner_hits
from expander.dsl.tree import CompoundNode, JsonPath, parse_search_tree
from expander.storage.json_types import Json

_WRAPPER_TYPES = ("bool", "dis_max", "function_score", "script_score", "boosting", "pinned", "rule")


class TextScorer(NamedTuple):
    path: JsonPath
    """The location in the rewritten body of the smallest query that contains every expanded clause."""
    query: Json
    """A query for the score of the expanded clauses alone."""
    is_whole_score: bool
    """Nothing else in the body's query changes that score."""


def find_text_scorer(body: Json, rewritten_body: Json, fields: Fields) -> TextScorer | None:
    """Return None for a retriever or a hybrid query, whose scores are normalized or replaced by ranks."""
    children = dict(parse_search_tree(body, fields).root.children)
    if "retriever" in body or not (node := children.get(("query",))):
        return None
    path: JsonPath = ("query",)
    query, is_whole_score = rewritten_body["query"], True
    while isinstance(node, CompoundNode) and node.kind in _WRAPPER_TYPES:
        while node.kind not in query:
            # The rewrite has put trailing hits in a second tier, which must not be boosted.
            path, query = (*path, "dis_max", "queries", 0), query["dis_max"]["queries"][0]
        scoring = [(key, child) for key, child in node.children if not child.position.is_filter]
        is_whole_score = is_whole_score and _is_plain_bool(node, len(scoring))
        if len(scoring) > 1:
            if node.kind == "bool" and not is_whole_score:
                query = build_sum([_get_node(query, key) for key, _ in scoring])
            return TextScorer(path, remove_inner_hits(query), is_whole_score)
        ((key, node),) = scoring
        path, query = (*path, *key), _get_node(query, key)
    if isinstance(node, CompoundNode) and node.kind == "hybrid":
        return None
    return TextScorer(path, remove_inner_hits(query), is_whole_score)


def add_optional_clauses(node: Any, path: JsonPath, clauses: list[Json]) -> Any:
    """Return a copy of `node` in which the query at `path` also scores `clauses`, and matches the same."""
    if not path:
        return {"bool": {"must": [node], "should": clauses}}
    copy = node.copy()
    copy[path[0]] = add_optional_clauses(node[path[0]], path[1:], clauses)
    return copy


def _get_node(node: Any, path: JsonPath) -> Any:
    for key in path:
        node = node[key]
    return node


def _is_plain_bool(node: CompoundNode, text_child_count: int) -> bool:
    """Return whether `node` only sums the scores of its children that contain expanded clauses."""
    parameters = node.original[node.kind]
    if node.kind != "bool" or "boost" in parameters:
        return False
    children = (parameters.get(key, []) for key in ("must", "should"))
    return sum(len(child) if isinstance(child, list) else 1 for child in children) == text_child_count
