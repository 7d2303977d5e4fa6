"""Parsing a search body into a tree of the full-text clauses that may be expanded.

The parser follows a list of known paths, and never enters an exclusion or an unknown node. In a filter it
finds only clauses that repeat the text of a scoring clause beside them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from expander.dsl.clauses import CLAUSE_PARAMETERS, TextClause, parse_text_clause
from expander.dsl.fields import Fields, LanguageGroup
from expander.dsl.queries import JOIN_TYPES
from expander.expansion.model import TextQuery
from expander.storage.json_types import Json

MAX_DEPTH = 16
"""Elasticsearch rejects queries over 30 levels deep, and a rewrite adds up to 14."""

_FUNCTION_TYPES = ("function_score", "script_score")
_INNER_QUERY_KEYS = {
    **dict.fromkeys(JOIN_TYPES + _FUNCTION_TYPES, "query"),
    "boosting": "positive",
    "pinned": "organic",
    "rule": "organic",
    "dis_max": "queries",
    "hybrid": "queries",
}
_PREFIX_TYPES = ("match_phrase_prefix", "match_bool_prefix")
_ORDER_PRESERVING_RETRIEVERS = ("rule", "pinned")
_RERANKING_RETRIEVERS = ("rescorer", "diversify", "text_similarity_reranker")
_FUSION_RETRIEVERS = ("rrf", "linear")

type JsonPath = tuple[str | int, ...]
type QueryNode = ClauseNode | CompoundNode


class Position(NamedTuple):
    """How the ancestors of a query use its matches and its score."""

    allow_trailing: bool = True
    """The lowest scores end up last in a list of hits, and nothing counts those hits."""
    depth: int = 1
    is_optional: bool = False
    """A plain hit may fail to match here."""
    is_summed: bool = False
    """Other clauses add their scores to this one's."""
    affects_matches: bool = True
    """False in a `should` that only re-ranks."""
    is_filter: bool = False
    is_joined: bool = False


@dataclass(slots=True, eq=False)
class ClauseNode:
    original: Json
    clause: TextClause
    position: Position
    text_queries: list[tuple[LanguageGroup, TextQuery]]


@dataclass(slots=True, eq=False)
class CompoundNode:
    """A query, a retriever or the body, with the descendants that contain an expandable clause."""

    kind: str
    original: Json
    position: Position
    children: list[tuple[JsonPath, QueryNode]] = field(default_factory=list)
    """Each child, by its path within `original`."""
    adds_scores: bool = False
    """A document that matches only through an alternative can get a real score here."""


@dataclass(slots=True)
class SearchTree:
    root: CompoundNode
    queries: list[QueryNode]
    """The top-level queries: the body's own, and one for each `standard` retriever."""
    clauses: list[ClauseNode]
    notes: dict[str, None]


def parse_search_tree(body: Json, fields: Fields) -> SearchTree:
    """Return the expandable clauses of `body`."""
    return _TreeParser(body, fields).parse_body(body)


def iter_clause_nodes(node: QueryNode) -> Iterator[ClauseNode]:
    if isinstance(node, ClauseNode):
        yield node
    else:
        for _, child in node.children:
            yield from iter_clause_nodes(child)


def replace_children(node: CompoundNode, build_child: Callable[[QueryNode], Json]) -> Json:
    """Return `node.original` with each child rebuilt. Only the containers above a change are copied."""
    changes: dict[str | int, Any] = {}
    for path, child in node.children:
        if (replacement := build_child(child)) is not child.original:
            subtree = changes
            for key in path[:-1]:
                subtree = subtree.setdefault(key, {})
            subtree[path[-1]] = (replacement,)
    updated: Json = _apply_changes(node.original, changes) if changes else node.original
    return updated


def replace_clauses(node: QueryNode, build_clause: Callable[[ClauseNode], Json | None]) -> Json:
    """Return the query of `node` with each clause for which `build_clause` returns a query replaced."""
    if isinstance(node, ClauseNode):
        return build_clause(node) or node.original
    query = replace_children(node, lambda child: replace_clauses(child, build_clause))
    # A `hybrid` query is valid only at the top of a search, where the result may not be.
    return {"bool": {"should": query["hybrid"]["queries"]}} if node.kind == "hybrid" else query


def _apply_changes(container: Any, changes: dict[str | int, Any]) -> Any:
    """Copy `container` with `changes`, a trie of keys whose leaves are 1-tuples of the new value."""
    copy = container.copy()
    for key, change in changes.items():
        copy[key] = change[0] if isinstance(change, tuple) else _apply_changes(container[key], change)
    return copy


class _TreeParser:
    def __init__(self, body: Json, fields: Fields) -> None:
        self._fields = fields
        # A field that the request defines hides the mapped field of the same name.
        runtime_fields = body.get("runtime_mappings") or body.get("derived")
        self._runtime_fields = runtime_fields if isinstance(runtime_fields, dict) else {}
        self._queries: list[QueryNode] = []
        self._unfinished_texts: set[str] = set()
        self._notes: dict[str, None] = {}

    def parse_body(self, body: Json) -> SearchTree:
        position = Position(_is_ranked_list(body))
        root = CompoundNode("body", body, position)
        if not self._has_score_cutoff(body, "The request"):
            self._add_root_query(root, ("query",), body.get("query"), position)
            self._add_retriever(root, ("retriever",), body.get("retriever"), position, "")
        clauses = list(iter_clause_nodes(root))
        text_count = len({node.clause.text for node in clauses})
        for node in clauses:
            if node.clause.text in self._unfinished_texts:
                node.text_queries = self._list_text_queries(node.clause, node.position)
            if text_count > 1:
                # The texts of a search share the bound on the work of expanding one.
                node.text_queries = [(g, replace(q, work_share=1 / text_count)) for g, q in node.text_queries]
        return SearchTree(root, self._queries, clauses, self._notes)

    def _add_root_query(self, parent: CompoundNode, path: JsonPath, query: Any, position: Position) -> None:
        if node := self._parse_query(query, position):
            parent.children.append((path, node))
            self._queries.append(node)

    def _add_retriever(
        self, parent: CompoundNode, path: JsonPath, retriever: Any, position: Position, normalizer: Any
    ) -> None:
        if not isinstance(retriever, dict) or position.depth > MAX_DEPTH:
            return
        inner = position._replace(depth=position.depth + 1)
        if "retriever" in retriever:
            # An entry of a fusion retriever, with its weight and normalizer.
            is_normalized = retriever.get("normalizer", normalizer) == "minmax"
            entry = CompoundNode("minmax_entry" if is_normalized else "entry", retriever, position)
            self._add_retriever(entry, ("retriever",), retriever["retriever"], inner, "")
            parent.children += [(path, entry)] if entry.children else []
            return
        kind, parameters = _split_query(retriever)
        if parameters is None or self._has_score_cutoff(parameters, "A retriever"):
            return
        node = CompoundNode(f"{kind}_retriever", retriever, position)
        if kind == "standard":
            root_position = Position(position.allow_trailing and is_sorted_by_score(parameters.get("sort")))
            self._add_root_query(node, (kind, "query"), parameters.get("query"), root_position)
        elif kind in _FUSION_RETRIEVERS:
            inner = inner._replace(allow_trailing=False)
            for child_path, child in _iter_items(parameters, kind, "retrievers"):
                self._add_retriever(node, child_path, child, inner, parameters.get("normalizer"))
        elif kind in _ORDER_PRESERVING_RETRIEVERS or kind in _RERANKING_RETRIEVERS:
            inner = inner._replace(allow_trailing=inner.allow_trailing and kind not in _RERANKING_RETRIEVERS)
            self._add_retriever(node, (kind, "retriever"), parameters.get("retriever"), inner, "")
        parent.children += [(path, node)] if node.children else []

    def _parse_query(self, query: Any, position: Position) -> QueryNode | None:
        kind, parameters = _split_query(query)
        if parameters is None:
            return None
        if position.depth > MAX_DEPTH:
            self._notes["A part of the query is left alone: it is nested too deeply."] = None
            return None
        if kind in _PREFIX_TYPES or parameters.get("type") in ("bool_prefix", "phrase_prefix"):
            self._record_prefix_text(parameters)
            return None
        if kind in CLAUSE_PARAMETERS:
            return self._parse_clause(query, kind, parameters, position)
        is_known = kind == "bool" or kind in _INNER_QUERY_KEYS
        if not is_known or self._has_score_cutoff(parameters, f"A {kind} query"):
            return None
        node = CompoundNode(kind, query, position, adds_scores=kind in _FUNCTION_TYPES)
        if kind == "bool":
            self._parse_bool(node, parameters)
        else:
            items = list(_iter_items(parameters, kind, _INNER_QUERY_KEYS[kind]))
            inner = position._replace(
                allow_trailing=position.allow_trailing and _is_order_preserving(kind, parameters),
                depth=position.depth + 1,
                is_optional=position.is_optional or (kind == "dis_max" and len(items) > 1),
                is_joined=position.is_joined or kind in JOIN_TYPES,
            )
            node.children = [
                (path, child) for path, item in items if (child := self._parse_query(item, inner))
            ]
        return node if node.children else None

    def _parse_bool(self, node: CompoundNode, parameters: Json) -> None:
        must, should, filters = (
            list(_iter_items(parameters, "bool", k)) for k in ("must", "should", "filter")
        )
        position, has_several = node.position, len(must) + len(should) > 1
        minimum = str(parameters.get("minimum_should_match", 0 if must or filters else 1))
        required = position._replace(depth=position.depth + 1, is_summed=position.is_summed or has_several)
        optional = required._replace(
            is_optional=position.is_optional or has_several or bool(filters),
            affects_matches=position.affects_matches and (minimum != "0" or not (must or filters)),
        )
        for items, inner in ((must, required), (should, optional)):
            node.children += [
                (path, child) for path, item in items if (child := self._parse_query(item, inner))
            ]
        node.adds_scores = has_several and (bool(must) or minimum not in ("0", "1"))
        if filters and node.children:
            scoring_nodes: dict[str, list[ClauseNode]] = {}
            for scoring in iter_clause_nodes(node):
                scoring_nodes.setdefault(scoring.clause.text, []).append(scoring)
            for path, item in filters:
                if child := self._parse_filter(item, required._replace(is_filter=True), scoring_nodes):
                    node.children.append((path, child))
                    node.adds_scores = True

    def _parse_filter(
        self, query: Any, position: Position, scoring_nodes: dict[str, list[ClauseNode]]
    ) -> QueryNode | None:
        """Return the clauses of a filter that repeat a text of `scoring_nodes` on prose fields."""
        kind, parameters = _split_query(query)
        if parameters is None or position.depth > MAX_DEPTH:
            return None
        if kind == "bool":
            inner = position._replace(depth=position.depth + 1)
            children = [
                (path, child)
                for key in ("must", "should", "filter")
                for path, item in _iter_items(parameters, kind, key)
                if (child := self._parse_filter(item, inner, scoring_nodes))
            ]
            return CompoundNode(kind, query, position, children) if children else None
        clause = parse_text_clause(kind, parameters, self._fields) if kind in CLAUSE_PARAMETERS else None
        if clause is None or clause.text not in scoring_nodes:
            return None
        # A pattern such as `*` also covers label fields, so a filter's field must be named in full.
        repeated = scoring_nodes[clause.text]
        prose_names = {spec.partition("^")[0] for node in repeated for spec in node.clause.specs}
        prose_names.update(self._fields.patterns or ())
        position = position._replace(allow_trailing=all(node.position.allow_trailing for node in repeated))
        node = self._create_clause_node(query, clause, position)
        is_prose = node and all(prose_names.issuperset(group.names) for group, _ in node.text_queries)
        return node if is_prose else None

    def _parse_clause(
        self, query: Json, kind: str, parameters: Json, position: Position
    ) -> ClauseNode | None:
        clause = parse_text_clause(kind, parameters, self._fields)
        if clause is None:
            return None
        self._notes |= dict.fromkeys(clause.selection.notes)
        return self._create_clause_node(query, clause, position)

    def _create_clause_node(self, query: Json, clause: TextClause, position: Position) -> ClauseNode | None:
        if clause.selection.has_prefix_field:
            self._unfinished_texts.add(clause.text)
        text_queries = self._list_text_queries(clause, position)
        return ClauseNode(query, clause, position, text_queries) if text_queries else None

    def _list_text_queries(
        self, clause: TextClause, position: Position
    ) -> list[tuple[LanguageGroup, TextQuery]]:
        queries = clause.list_text_queries(position.allow_trailing, clause.text in self._unfinished_texts)
        return [entry for entry in queries if self._runtime_fields.keys().isdisjoint(entry[0].names)]

    def _record_prefix_text(self, parameters: Json) -> None:
        """Record the text of a prefix query, whose last word is unfinished in the other clauses too."""
        value = parameters.get("query") if "query" in parameters else next(iter(parameters.values()), None)
        text = value.get("query") if isinstance(value, dict) else value
        if isinstance(text, str):
            self._unfinished_texts.add(text)

    def _has_score_cutoff(self, parameters: Json, subject: str) -> bool:
        """Return whether other scores or more matches could remove a plain hit from the matches."""
        for key in ("min_score", "terminate_after", "max_children"):
            if key in parameters and str(parameters[key]) not in ("0", "0.0", "None"):
                self._notes[f"{subject} is left alone: with {key}, expanding could lose hits."] = None
                return True
        return False


def _split_query(query: Any) -> tuple[str, Json | None]:
    """Return the type and the parameters of a query or a retriever. The parameters are None if malformed."""
    if not isinstance(query, dict) or len(query) != 1:
        return "", None
    ((kind, parameters),) = query.items()
    return kind, parameters if isinstance(parameters, dict) else None


def _iter_items(parameters: Json, kind: str, key: str) -> Iterator[tuple[JsonPath, Any]]:
    """Yield the path and the value of each query under `key`, which holds one query or a list."""
    value = parameters.get(key)
    if isinstance(value, list):
        yield from (((kind, key, index), item) for index, item in enumerate(value))
    elif value is not None:
        yield (kind, key), value


def _is_order_preserving(kind: str, parameters: Json) -> bool:
    """Return whether a compound query keeps the lowest scores of its inner query below the others."""
    if kind == "has_parent":
        return parameters.get("score") in (True, "true")
    if kind in JOIN_TYPES:
        return bool(parameters.get("score_mode", "avg" if kind == "nested" else "none") != "none")
    return kind not in _FUNCTION_TYPES and kind != "hybrid"


def _is_ranked_list(body: Json) -> bool:
    """Return whether a search returns hits ordered by its query's score, and no aggregations."""
    if str(body.get("size")) == "0" or body.get("aggs") or body.get("aggregations"):
        return False
    return is_sorted_by_score(body.get("sort")) and not body.get("rescore") and "rank" not in body


def is_sorted_by_score(sort: Any) -> bool:
    first = sort[0] if isinstance(sort, list) and sort else sort
    if isinstance(first, dict) and first:
        order = first.get("_score") if next(iter(first)) == "_score" else "asc"
        return str(order.get("order") if isinstance(order, dict) else order).lower() != "asc"
    return not first or first in ("_score", "_score:desc")
