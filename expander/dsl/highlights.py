"""A query of its own for each highlighter, which marks typed words and alternatives but no context."""

from collections.abc import Callable
from typing import Any

from expander.dsl.queries import has_objects
from expander.storage.json_types import Json

_CROSS_FIELD_PARAMETERS = ("type", "operator", "default_operator", "minimum_should_match")

type QueryFactory = Callable[[], Json]


def set_highlight_query(container: Any, build_query: QueryFactory) -> Any:
    """Copy a search body, `inner_hits` or `top_hits` with a `highlight_query`, unless the caller set one."""
    highlight = container.get("highlight") if isinstance(container, dict) else None
    if not isinstance(highlight, dict) or "highlight_query" in highlight:
        return container
    return container | {"highlight": highlight | {"highlight_query": split_cross_fields(build_query())}}


def set_highlight_queries(body: Json, build_query: QueryFactory) -> Json:
    """Set the query of every highlighter that would otherwise use the body's own."""
    updated: Json = _set_in_aggregations(set_highlight_query(body, build_query), build_query)
    collapse = body.get("collapse")
    if not isinstance(collapse, dict) or "inner_hits" not in collapse:
        return updated
    inner_hits = collapse["inner_hits"]
    if isinstance(inner_hits, list):
        inner_hits = [set_highlight_query(item, build_query) for item in inner_hits]
    return updated | {"collapse": collapse | {"inner_hits": set_highlight_query(inner_hits, build_query)}}


def split_cross_fields(node: Any) -> Any:
    """Return a query that searches each field by itself wherever `node` blends several into one.

    Beside a phrase, as many alternatives are, the engine's highlighter marks no word of a blended clause.
    """
    if not has_objects(node):
        return node
    if isinstance(node, list):
        return [split_cross_fields(item) for item in node]
    for kind, parameters in node.items():
        if not isinstance(parameters, dict) or not isinstance(parameters.get("query"), str):
            continue
        if kind == "combined_fields" or parameters.get("type") == "cross_fields":
            per_field = {
                key: value for key, value in parameters.items() if key not in _CROSS_FIELD_PARAMETERS
            }
            return {"multi_match" if kind == "combined_fields" else kind: per_field}
    return {key: split_cross_fields(value) for key, value in node.items()}


def _set_in_aggregations(node: Any, build_query: QueryFactory) -> Any:
    if not isinstance(node, dict):
        return node
    if "top_hits" in node:
        node = node | {"top_hits": set_highlight_query(node["top_hits"], build_query)}
    for key in ("aggs", "aggregations"):
        if isinstance(node.get(key), dict):
            children = {name: _set_in_aggregations(child, build_query) for name, child in node[key].items()}
            node = node | {key: children}
    return node
