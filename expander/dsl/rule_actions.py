"""Applies the query-level instructions of Querqy rules (UP, DOWN, FILTER, DELETE, DECORATE) to a search body.

The body is traversed here independently of the rewriter, because a FILTER must also hold for a request that
is not expanded.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from expander.dsl.clauses import QUERY_STRING_OPERATOR
from expander.dsl.fields import Fields
from expander.dsl.highlights import set_highlight_queries
from expander.dsl.queries import (
    MAX_TRAILING_SCORE,
    build_bool,
    build_constant_score,
    build_dis_max,
    build_sum,
    has_objects,
    remove_inner_hits,
)
from expander.rules import RuleSet
from expander.rules.deletion import delete_terms
from expander.rules.model import Instruction, InstructionTerm
from expander.storage.json_types import Json

MAX_CHARACTERS = 20_000
"""Of a request's distinct texts. Text past this limit triggers no rule."""
MAX_BOOSTS = 100

_SINGLE_FIELD_TYPES = ("match", "match_phrase", "match_bool_prefix", "match_phrase_prefix")
_SYNTAX_TYPES = ("query_string", "simple_query_string")
_MULTI_FIELD_TYPES = ("multi_match", "combined_fields", *_SYNTAX_TYPES)
_CHILD_KEYS = frozenset(
    {"query", "queries", "bool", "must", "should", "dis_max", "boosting", "positive", "constant_score"}
    | {"function_score", "script_score", "nested", "has_child", "has_parent", "pinned", "rule", "organic"}
    | {"hybrid", "retriever", "retrievers", "standard", "rrf", "linear", "rescorer", "diversify"}
    | {"text_similarity_reranker"}
)
_JOIN_KEYS = {"nested": "path", "has_child": "type", "has_parent": "parent_type"}
_NEGATED_OPERAND = re.compile(r'(?:(?<![^\s(])[-!]|\bNOT\s+)(?:"[^"]*+"|\([^()]*+\)|\S+)')


@dataclass(frozen=True, slots=True)
class _TextClause:
    query_type: str
    text: str
    field_specs: tuple[str, ...]
    joins: tuple[tuple[str, Json], ...]
    """The type and target of each enclosing join query, outermost first."""


@dataclass
class RuleActions:
    """What the rules specify for one request."""

    body: Json
    """The caller's body after DELETE: the same object if nothing was deleted."""
    filters: list[Json] = field(default_factory=list)
    boosts: list[Json] = field(default_factory=list)
    decorations: list[Json] = field(default_factory=list)
    """`{"value": ...}`, with `"key"` for `DECORATE(key)`."""
    notes: list[str] = field(default_factory=list)

    def apply(self, body: Json) -> Json:
        """Return `body` with the UP, DOWN and FILTER clauses: the same object if there are none."""
        return _wrap_body(body, self.filters, self.boosts)

    def apply_filters(self, body: Json) -> Json:
        """Return the body for a fallback, which keeps only the FILTER clauses."""
        return _wrap_body(body, self.filters, [])


def match_actions(body: Json, fields: Fields, rule_set: RuleSet) -> RuleActions | None:
    """Return the actions that the scoring clauses on `fields` trigger, or None."""
    if not rule_set.has_actions or not isinstance(body, dict):
        return None
    clauses: dict[str, list[_TextClause]] = {}

    def collect_clause(clause: _TextClause) -> None:
        if fields.resolve_specs(clause.field_specs).groups:
            clauses.setdefault(clause.text, []).append(clause)

    try:
        _map_texts(body, collect_clause, _CHILD_KEYS)
    except RecursionError:
        return None
    actions = RuleActions(body)
    shortened_texts: dict[str, str] = {}
    remaining_characters, has_match = MAX_CHARACTERS, False
    for text, text_clauses in clauses.items():
        has_operators = any(
            c.query_type in _SYNTAX_TYPES for c in text_clauses
        ) and QUERY_STRING_OPERATOR.search(text)
        searched_text = text[: max(remaining_characters, 0)]
        remaining_characters -= len(text)
        matches = rule_set.find_actions(
            _NEGATED_OPERAND.sub(" ", searched_text) if has_operators else searched_text
        )
        has_match = has_match or bool(matches)
        for instruction in _deduplicate_instructions(match.instruction for match in matches):
            _add_instruction(actions, instruction, text_clauses)
        if deletions := [match for match in matches if match.instruction.kind == "DELETE"]:
            if has_operators:
                actions.notes.append("A DELETE rule was not applied: the text has query syntax operators.")
            else:
                shortened_texts[text] = delete_terms(text, deletions)

    def shorten_text(clause: _TextClause) -> str | None:
        return shortened_texts.get(clause.text) if fields.resolve_specs(clause.field_specs).groups else None

    if shortened_texts:
        # A filter that repeats the text would otherwise still require the deleted terms.
        actions.body = _map_texts(body, shorten_text, _CHILD_KEYS | {"filter"})
    if len(actions.boosts) > MAX_BOOSTS:
        actions.notes.append(f"{len(actions.boosts)} UP and DOWN rules match; the limit is {MAX_BOOSTS}.")
        del actions.boosts[MAX_BOOSTS:]
    return actions if has_match else None


def _deduplicate_instructions(instructions: Iterator[Instruction]) -> list[Instruction]:
    return list({repr(instruction): instruction for instruction in instructions}.values())


def _add_instruction(actions: RuleActions, instruction: Instruction, clauses: list[_TextClause]) -> None:
    if instruction.kind == "DECORATE":
        key = {"key": instruction.name} if instruction.name else {}
        actions.decorations.append({**key, "value": instruction.text})
    elif instruction.kind != "DELETE":
        query = instruction.raw_query or _build_terms_query(instruction.terms, clauses)
        if instruction.kind == "FILTER":
            actions.filters.append(query)
        elif instruction.kind == "DOWN":
            # Scores cannot be negative, so every other document gains the weight, as in Querqy.
            complement = {"bool": {"must_not": [query]}}
            actions.boosts.append(build_constant_score(complement, instruction.weight))
        elif instruction.terms and all(term.negated for term in instruction.terms):
            actions.boosts.append(build_constant_score(query, instruction.weight))
        else:
            actions.boosts.append({"bool": {"must": [query], "boost": instruction.weight}})


def _build_terms_query(terms: tuple[InstructionTerm, ...], clauses: list[_TextClause]) -> Json:
    """Require every term in one of the fields that `clauses` search, and exclude the negated terms."""
    targets = {repr((clause.field_specs, clause.joins)): clause for clause in clauses}.values()
    occurrences: dict[str, list[Json]] = {}
    for term in terms:
        match: Json = {"query": term.text, "operator": "and", "lenient": True}
        alternatives: list[Json] = []
        for specs, joins in (
            [(term.fields, ())] if term.fields else [(c.field_specs, c.joins) for c in targets]
        ):
            query = {"multi_match": match | ({"fields": list(specs)} if specs else {})}
            for join_type, target in reversed(joins):
                query = {join_type: {**target, "query": query}}
            alternatives.append(query)
        occurrences.setdefault("must_not" if term.negated else "must", []).append(build_dis_max(alternatives))
    return {"bool": occurrences}


def _map_texts(
    node: Any,
    transform: Callable[[_TextClause], str | None],
    child_keys: frozenset[str],
    joins: tuple[tuple[str, Json], ...] = (),
) -> Any:
    """Replace each clause's text for which `transform` returns one, copying only the changed nodes."""
    if isinstance(node, list):
        items = [_map_texts(item, transform, child_keys, joins) for item in node]
        return node if all(new is old for new, old in zip(items, node, strict=True)) else items
    if not isinstance(node, dict):
        return node
    changes = {}
    for key, value in node.items():
        if key in child_keys:
            target_key = _JOIN_KEYS.get(key) if isinstance(value, dict) else None
            join = ((key, {target_key: value.get(target_key)}),) if target_key else ()
            mapped = _map_texts(value, transform, child_keys, joins + join)
        elif isinstance(value, dict):
            mapped = _map_clause_text(key, value, transform, joins)
        else:
            continue
        if mapped is not value:
            changes[key] = mapped
    return node | changes if changes else node


def _map_clause_text(
    query_type: str,
    parameters: Json,
    transform: Callable[[_TextClause], str | None],
    joins: tuple[tuple[str, Json], ...],
) -> Json:
    specs: Any
    if query_type in _SINGLE_FIELD_TYPES and len(parameters) == 1:
        ((specs, value),) = parameters.items()
        options = value if isinstance(value, dict) else {"query": value}
    elif query_type in _MULTI_FIELD_TYPES:
        specs, options = parameters.get("fields", parameters.get("default_field", [])), parameters
    else:
        return parameters
    text, spec_list = options.get("query"), specs if isinstance(specs, list | tuple) else [specs]
    if not isinstance(text, str) or not all(isinstance(spec, str) for spec in spec_list):
        return parameters
    new_text = transform(_TextClause(query_type, text, tuple(spec_list), joins))
    if new_text in (None, text):
        return parameters
    options = options | {"query": new_text}
    return {specs: options} if query_type in _SINGLE_FIELD_TYPES else options


def _has_trailing_tier(node: Any) -> bool:
    if not has_objects(node):
        return False
    if isinstance(node, list):
        return any(map(_has_trailing_tier, node))
    scale = node.get("boost", node.get("weight"))
    is_trailing = isinstance(scale, float) and 0 < scale < MAX_TRAILING_SCORE
    return is_trailing or any(map(_has_trailing_tier, node.values()))


def _wrap_body(body: Json, filters: list[Json], boosts: list[Json]) -> Json:
    """Add the clauses to every source of hits: `query`, `knn` and the leaves of `retriever`."""
    if not filters and not boosts:
        return body

    def wrap_query(query: Any) -> Json:
        hybrid = query.get("hybrid") if isinstance(query, dict) else None
        if isinstance(hybrid, dict) and isinstance(hybrid.get("queries"), list):
            # A hybrid query must stay at the top level.
            return {"hybrid": hybrid | {"queries": [wrap_query(child) for child in hybrid["queries"]]}}
        optional = boosts
        if boosts and _has_trailing_tier(query):
            # A boost must not lift a hit that only a sibling or relaxation finds.
            leading = {"function_score": {"query": remove_inner_hits(query), "min_score": MAX_TRAILING_SCORE}}
            optional = [build_bool(must=[build_sum(boosts)], filter=[leading])]
        return build_bool(must=[query], should=optional, filter=filters)

    def filter_knn(knn: Any) -> Any:
        if isinstance(knn, list):
            return [filter_knn(item) for item in knn]
        if not isinstance(knn, dict) or not filters:
            return knn
        existing = knn.get("filter", [])
        return knn | {"filter": [*(existing if isinstance(existing, list) else [existing]), *filters]}

    def wrap_retriever(node: Any) -> Any:
        if isinstance(node, list):
            return [wrap_retriever(item) for item in node]
        if not isinstance(node, dict):
            return node
        wrapped = dict(node)
        for key, value in node.items():
            if key == "knn":
                wrapped[key] = filter_knn(value)
            elif key == "standard" and isinstance(value, dict):
                wrapped[key] = value | {"query": wrap_query(value.get("query", {"match_all": {}}))}
            elif key in _CHILD_KEYS and key != "query":
                wrapped[key] = wrap_retriever(value)
        return wrapped

    wrapped_body = dict(body)
    for key, wrap in (("query", wrap_query), ("knn", filter_knn), ("retriever", wrap_retriever)):
        if key in body:
            wrapped_body[key] = wrap(body[key])
    if isinstance(body.get("query"), dict) and "hybrid" not in body["query"]:
        return set_highlight_queries(wrapped_body, lambda: body["query"])
    return wrapped_body
