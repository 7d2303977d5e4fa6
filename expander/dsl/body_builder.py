"""Building the expanded body from a search tree and its expansions."""

from functools import cache
from operator import attrgetter
from typing import Literal, NamedTuple

from expander.dsl.budget import Expansions
from expander.dsl.highlights import set_highlight_queries, set_highlight_query, split_cross_fields
from expander.dsl.limits import MAX_HIGHLIGHTERS, check_limit
from expander.dsl.queries import (
    JOIN_TYPES,
    NEGLIGIBLE_SCORE,
    SMALL_SCORE,
    TRAILING_SCORE,
    build_sum,
    build_tiers,
    remove_inner_hits,
)
from expander.dsl.scoring import (
    GroupExpansions,
    build_expanded_clause,
    build_highlight_clause,
    build_matching_clause,
    hoist_original_boost,
    is_scored,
)
from expander.dsl.tree import (
    ClauseNode,
    CompoundNode,
    QueryNode,
    SearchTree,
    iter_clause_nodes,
    replace_children,
    replace_clauses,
)
from expander.expansion.model import Expansion
from expander.storage.json_types import Json

_HIGHLIGHTING_KEYS = ("highlight", "collapse", "aggs", "aggregations")
_SUPPLEMENTARY_WEIGHT = 1e-9
"""The weight of an added entry of a `linear` retriever. It is too small to reorder other hits."""
_HYBRID_NOTE = (
    "A hybrid query gets only scored additions: others would become the minimum of its score normalization. "
    "Run `expander tune` to score them."
)

_is_trailing = attrgetter("trailing")


class _BuildOptions(NamedTuple):
    trailing: Literal["append", "omit", "merge"] = "append"
    """A clause appends its trailing hits itself, unless an ancestor is built twice: once to `omit` them, and
    once to `merge` them with the other alternatives for its lower tier."""
    is_isolated: bool = False
    """An ancestor keeps the scores of plain hits, whatever this query scores."""
    is_normalized: bool = False
    """Min-max normalization follows, in which a constant close to 0 would compress all other scores."""


class BodyBuilder:
    def __init__(self, tree: SearchTree, expansions: Expansions) -> None:
        self._tree, self._expansions = tree, expansions
        self._without_trailing = {
            query: expansion.filter_additions(lambda _, addition: not addition.trailing)
            for query, expansion in expansions.items()
            if any(map(_is_trailing, expansion.additions))
        }
        self._highlighter_count = 0
        self.notes: dict[str, None] = {}

    def build_queries(self) -> Json:
        """Return the body with its queries expanded, which is the original object if nothing changes."""
        return self._build_node(self._tree.root, _BuildOptions())

    def build_body(self) -> Json:
        """Return the result of `build_queries`, with a `highlight_query` wherever one is needed."""
        body = self.build_queries()
        if body is self._tree.root.original or body.keys().isdisjoint(_HIGHLIGHTING_KEYS):
            return body
        if not self._needs_highlight_query(self._tree.queries):
            return body
        build_query = cache(lambda: self._build_highlight_query(self._tree.queries))
        return set_highlight_queries(body, lambda: self._count_highlighter(build_query()))

    def _build_node(self, node: QueryNode, options: _BuildOptions) -> Json:
        if isinstance(node, ClauseNode):
            return self._build_clause(node, options) or node.original
        is_join = node.kind in JOIN_TYPES
        if options.trailing == "append" and (is_join or node.adds_scores) and self._has_trailing(node):
            # Other clauses or a join's average would give a trailing hit a real score.
            primary = self._build_node(node, options._replace(trailing="omit"))
            secondary = self._build_node(node, options._replace(trailing="merge", is_isolated=True))
            return build_tiers(primary, secondary, TRAILING_SCORE)
        changes_plain_scores = is_join or (node.adds_scores and node.position.is_optional)
        if changes_plain_scores and not options.is_isolated and not self._is_scored(node):
            expanded = self._build_node(node, options._replace(is_isolated=True))
            return (
                expanded
                if expanded is node.original
                else build_tiers(node.original, expanded, NEGLIGIBLE_SCORE)
            )
        if node.kind in ("hybrid", "minmax_entry"):
            options = options._replace(is_normalized=True)
            if node.kind == "hybrid" and self._has_unscored_alternatives(node):
                self.notes[_HYBRID_NOTE] = None
        query = replace_children(node, lambda child: self._build_node(child, options))
        if node.kind == "linear_retriever":
            return self._append_supplementary_entries(node, query)
        return self._set_inner_hits_query(node, query) if is_join and query is not node.original else query

    def _build_clause(self, node: ClauseNode, options: _BuildOptions) -> Json | None:
        clause, position = node.clause, node.position
        complete = self._list_expansions(node)
        leading = [
            (group, self._without_trailing.get(q, self._expansions[q])) for group, q in node.text_queries
        ]
        if options.is_normalized:
            complete = leading = [(group, _remove_unscored(expansion)) for group, expansion in leading]
        if options.trailing == "merge" or position.is_filter:
            includes_trailing = options.trailing != "omit" and position.affects_matches
            return build_matching_clause(clause, complete if includes_trailing else leading)
        trailing = []
        if options.trailing == "append" and position.affects_matches:
            trailing = [
                entry for entry, other in zip(complete, leading, strict=True) if entry[1] is not other[1]
            ]
        needs_larger_unit = options.is_isolated or (position.is_summed and not position.is_optional)
        query = build_expanded_clause(
            clause, leading, SMALL_SCORE if needs_larger_unit else NEGLIGIBLE_SCORE, trailing
        )
        return hoist_original_boost(query, clause) if query and position.depth == 1 else query

    def _append_supplementary_entries(self, node: CompoundNode, retriever: Json) -> Json:
        """Add an entry to a `linear` retriever for the unscored alternatives of each min-max entry."""
        entries = []
        for _, child in node.children:
            is_normalized = isinstance(child, CompoundNode) and child.kind == "minmax_entry"
            if is_normalized and self._has_unscored_alternatives(child):
                entry = replace_clauses(
                    child, lambda n: build_matching_clause(n.clause, self._list_expansions(n))
                )
                entries.append(remove_inner_hits(entry) | {"weight": _SUPPLEMENTARY_WEIGHT})
        parameters = retriever["linear"]
        if not entries or not isinstance(parameters["retrievers"], list):
            return retriever
        return {"linear": parameters | {"retrievers": [*parameters["retrievers"], *entries]}}

    def _set_inner_hits_query(self, node: CompoundNode, query: Json) -> Json:
        parameters, children = query[node.kind], [child for _, child in node.children]
        if "inner_hits" not in parameters or not self._needs_highlight_query(children):
            return query
        inner_hits = set_highlight_query(
            parameters["inner_hits"], lambda: self._count_highlighter(self._build_highlight_query(children))
        )
        return {node.kind: parameters | {"inner_hits": inner_hits}}

    def _needs_highlight_query(self, nodes: list[QueryNode]) -> bool:
        """Return whether a highlighter would mark too much or too little, given the expanded query."""
        expansions = [expansion for node in nodes for expansion in self._collect_expansions(node)]
        if any(addition.role == "context" for expansion in expansions for addition in expansion.additions):
            return True
        return any(split_cross_fields(node.original) != node.original for node in nodes)

    def _build_highlight_query(self, nodes: list[QueryNode]) -> Json:
        """Return the queries of `nodes` as one, with the alternatives and without context."""

        def build_clause(node: ClauseNode) -> Json:
            return build_highlight_clause(node.clause, self._list_expansions(node))

        return build_sum([replace_clauses(node, build_clause) for node in nodes])

    def _count_highlighter(self, query: Json) -> Json:
        self._highlighter_count += 1
        check_limit(self._highlighter_count, MAX_HIGHLIGHTERS, "highlighters or more")
        return query

    def _list_expansions(self, node: ClauseNode) -> GroupExpansions:
        return [(group, self._expansions[query]) for group, query in node.text_queries]

    def _collect_expansions(self, node: QueryNode) -> list[Expansion]:
        queries = {query: None for clause in iter_clause_nodes(node) for _, query in clause.text_queries}
        return [self._expansions[query] for query in queries]

    def _is_scored(self, node: QueryNode) -> bool:
        return any(map(is_scored, self._collect_expansions(node)))

    def _has_trailing(self, node: QueryNode) -> bool:
        return bool(self._without_trailing) and any(
            query in self._without_trailing
            for clause in iter_clause_nodes(node)
            if clause.position.affects_matches
            for _, query in clause.text_queries
        )

    def _has_unscored_alternatives(self, node: QueryNode) -> bool:
        additions = (a for expansion in self._collect_expansions(node) for a in expansion.additions)
        return any(not addition.scored and addition.role != "context" for addition in additions)


def _remove_unscored(expansion: Expansion) -> Expansion:
    return expansion.filter_additions(lambda _, addition: addition.scored or addition.role == "context")
