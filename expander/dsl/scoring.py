"""The query that replaces a full-text clause. It matches and scores as `Expansion` describes.

There are two shapes. When no addition is scored, plain hits keep their scores:

    dis_max(original, sum over words of dis_max(a negligible constant for each alternative))

Otherwise the score is a sum:

    original + sum over words of (dis_max(word, dis_max(alternatives, stand-ins)) + coverage) + context

It is one flat `bool` of optional clauses. Lucene scores that in bulk and skips most documents, which is up to
ten times as fast as the same sum under `must` or beside a filter. So context that could match on its own is
filtered inside one clause of the sum, and only stand-ins put a filter on all of it. Under AND,
`minimum_should_match` or query syntax, the sum is conjoined with a match constraint, beside the original.

Trailing additions form a separate branch of the first shape, on a scale below every other score.
"""

from typing import NamedTuple

from expander.dsl.clauses import TextClause
from expander.dsl.fields import LanguageGroup
from expander.dsl.match_constraints import (
    build_constraints,
    can_build_constraint,
    is_bare_number,
    needs_constraint,
)
from expander.dsl.queries import (
    SMALL_SCORE,
    TRAILING_SCORE,
    build_bool,
    build_constant_score,
    build_dis_max,
    build_sum,
)
from expander.expansion.model import Addition, Expansion, Word
from expander.storage.json_types import Json
from expander.text.words import WORD

# Multiples of the score unit: among new hits, typed words count most, then alternatives, then context.
_TYPED_UNITS = 100.0
_CONTEXT_UNITS = 0.1

type GroupExpansions = list[tuple[LanguageGroup, Expansion]]
"""A clause's expansion for each language among its fields."""


class _Branch(NamedTuple):
    query: Json | None
    original_boost: float | None
    """The boost of the original clause as a branch of its own. None if `query` includes it."""
    context: list[Json]
    """Queries whose scores remain to be added to every hit of the clause."""


def is_scored(expansion: Expansion) -> bool:
    """Return whether the expansion changes the scores of plain hits."""
    if expansion.original_weight != 1:
        return True
    if any(word.weight or word.coverage for word in expansion.iter_words()):
        return True
    return any(addition.scored for addition in expansion.additions)


def build_expanded_clause(
    clause: TextClause, expansions: GroupExpansions, unit: float, trailing_expansions: GroupExpansions
) -> Json | None:
    """Return the query that replaces `clause`, or None if it would change nothing.

    `expansions` have no trailing additions, and `trailing_expansions` are the whole ones that do. `unit`
    scales the constant scores.
    """
    branches = []
    for group, expansion in expansions:
        if is_scored(expansion):
            branches.append(_BranchBuilder(clause, group, expansion, SMALL_SCORE, True).build_scored())
        else:
            branches.append(_BranchBuilder(clause, group, expansion, unit).build_constant(expansion))
    trailing_queries = []
    for group, expansion in trailing_expansions:
        trailing_only = expansion.filter_additions(lambda _, addition: addition.trailing)
        if (
            query := _BranchBuilder(clause, group, trailing_only, TRAILING_SCORE)
            .build_constant(expansion)
            .query
        ):
            trailing_queries.append(query)
    return _combine_branches(clause, branches, trailing_queries, build_sense_filter(clause, expansions))


def build_matching_clause(clause: TextClause, expansions: GroupExpansions) -> Json | None:
    """Return the smallest query that matches what `clause` does with every alternative in `expansions`."""
    branches = []
    for group, expansion in expansions:
        alternatives = expansion.filter_additions(lambda _, addition: addition.role != "context")
        branches.append(_BranchBuilder(clause, group, alternatives, SMALL_SCORE).build_constant(expansion))
    return _combine_branches(clause, branches, [], build_sense_filter(clause, expansions))


def build_highlight_clause(clause: TextClause, expansions: GroupExpansions) -> Json:
    """Return a query for what a highlighter should mark: the typed words and their alternatives."""
    queries = [clause.build_original()]
    for group, expansion in expansions:
        for word in expansion.iter_words():
            if target := clause.find_target(word, group):
                queries += [clause.build_added_query(a.text, target[0]) for a in word.alternatives]
    return build_sum(queries)


def build_sense_filter(clause: TextClause, expansions: GroupExpansions) -> list[Json]:
    """Return the filter of `strict`, as a list of at most one query.

    For each word, the weights of its sense indicators that a document contains must sum to more than 0.
    """
    group_filters = []
    for group, expansion in expansions:
        word_filters = []
        for word in expansion.iter_words() if expansion.strict else ():
            if word.sense_indicators and (target := clause.find_target(word, group)):
                # A function's weight cannot be negative, so the sum is computed as a product of powers.
                functions = [
                    {"filter": clause.build_added_query(a.text, target[0]), "weight": round(2**a.weight, 4)}
                    for a in word.sense_indicators
                ]
                scoring = {"score_mode": "multiply", "boost_mode": "replace", "min_score": 1.001}
                word_filters.append({"function_score": {"functions": functions, **scoring}})
        if word_filters:
            group_filters.append(build_bool(filter=word_filters))
    return [build_sum(group_filters)] if group_filters else []


def attach_outer_parameters(query: Json, clause: TextClause) -> Json:
    """Return `query` with the `boost` and the `_name` of `clause`."""
    if not clause.outer_parameters:
        return query
    ((kind, parameters),) = query.items()
    if kind not in ("bool", "dis_max") or "boost" in parameters:
        kind, parameters = "bool", {"must": [query]}
    return {kind: parameters | clause.outer_parameters}


def hoist_original_boost(query: Json, clause: TextClause) -> Json:
    """Move the original's boost to the sum, so that Lucene merges each word's clause with the original's.

    That halves their cost. Inside another query, a boosted sum would cost more than this saves.
    """
    parameters = query.get("bool", {})
    first, *others = parameters.get("should") or [{}]
    boost = first.get("match", {}).get(clause.specs[0], {}).get("boost") if clause.kind == "match" else None
    if "must" in parameters or "boost" in parameters or not boost or first != clause.build_original(boost):
        return query
    rescaled = [_scale_boost(other, 1 / boost) for other in others]
    return {"bool": parameters | {"should": [clause.build_original(), *rescaled], "boost": boost}}


def _scale_boost(query: Json, factor: float) -> Json:
    ((kind, parameters),) = query.items()
    if kind == "match":
        ((name, options),) = parameters.items()
        return {kind: {name: options | {"boost": options.get("boost", 1.0) * factor}}}
    return {kind: parameters | {"boost": parameters.get("boost", 1.0) * factor}}


def _combine_branches(
    clause: TextClause, branches: list[_Branch], trailing_queries: list[Json], filters: list[Json]
) -> Json | None:
    queries = [branch.query for branch in branches if branch.query]
    context = [query for branch in branches for query in branch.context]
    if not (queries or context or trailing_queries or filters):
        return None
    queries = [build_dis_max(queries, clause.tie_breaker)] if queries else []
    if boosts := [branch.original_boost for branch in branches if branch.original_boost is not None]:
        queries.insert(0, clause.build_original(max(boosts)))
    query = build_dis_max(queries)
    if context:
        query = build_bool(must=[query], should=context)
    if trailing_queries:
        query = _append_trailing(query, trailing_queries)
    if filters:
        query = build_bool(must=[query], filter=filters)
    return attach_outer_parameters(query, clause)


def _append_trailing(query: Json, trailing_queries: list[Json]) -> Json:
    """Add branches whose scores are too small to change another, without nesting a disjunction.

    Lucene scores only a top-level disjunction in bulk. Nested in a sum, it takes ten times as long.
    """
    if query.get("bool", {}).keys() == {"should"}:
        return build_sum([*query["bool"]["should"], build_dis_max(trailing_queries)])
    is_dis_max = query.get("dis_max", {}).keys() == {"queries"}
    return build_dis_max([*(query["dis_max"]["queries"] if is_dis_max else [query]), *trailing_queries])


class _BranchBuilder:
    """Builds the queries for one expansion in one group of fields."""

    def __init__(
        self,
        clause: TextClause,
        group: LanguageGroup,
        expansion: Expansion,
        unit: float,
        use_weights: bool = False,
    ) -> None:
        """Without `use_weights`, every addition scores a constant multiple of `unit`."""
        self._clause, self._group, self._expansion, self._unit = clause, group, expansion, unit
        self._use_weights = use_weights
        # Query syntax carries the caller's own weights and structure.
        self._reweights_words = use_weights and clause.syntax is None
        self._is_constrained = needs_constraint(clause, expansion)
        self._adds_documents = not self._is_constrained or can_build_constraint(clause, group)
        self._alternative_queries: list[Json] = []
        self._has_stand_ins = False

    def build_constant(self, matching_expansion: Expansion) -> _Branch:
        """Build the unscored shape. Any alternative in `matching_expansion` satisfies its word."""
        word_queries = self._build_word_queries(self._expansion.words)
        if not word_queries:
            return _Branch(None, 1.0, [])
        required = [build_sum(word_queries)]
        if self._is_constrained:
            required.insert(0, self._build_constraint(matching_expansion, self._unit * _TYPED_UNITS))
        context = [
            query
            for addition, group, _ in self._list_context()
            for query in self._build_constants(addition, group, _CONTEXT_UNITS)
        ]
        is_compound = self._is_constrained or context
        return _Branch(build_bool(must=required, should=context) if is_compound else required[0], 1.0, [])

    def build_scored(self) -> _Branch:
        clause, expansion = self._clause, self._expansion
        word_queries = self._build_word_queries(expansion.words)
        scored_context = [
            (addition, clause.build_added_query(addition.text, group, addition.weight * boost))
            for addition, group, boost in self._list_context()
            if addition.scored
        ]
        context = [query for _, query in scored_context]
        weight = original_boost = expansion.original_weight
        includes_original = self._reweights_words and clause.selection.is_complete and not clause.is_fuzzy
        if not includes_original:
            # Other fields, fuzzy matches and operators score through the original alone, so it keeps about
            # the weight that the words have here.
            original_boost = min(1.0, weight + max((w.weight for w in expansion.iter_words()), default=0.0))
            weight = weight if self._reweights_words else original_boost
        if self._is_constrained and self._alternative_queries:
            required = [self._build_constraint(expansion, weight), build_sum(word_queries)]
            return _Branch(build_bool(must=required), original_boost, context)
        if not word_queries and (self._is_constrained or not context):
            return _Branch(None, original_boost, context)
        if includes_original:
            typed, separate_boost = clause.build_original(weight), None
        else:
            typed, separate_boost = clause.build_typed_query(clause.text, self._group, weight), original_boost
        if self._is_constrained:
            return _Branch(build_bool(must=[typed], should=word_queries), separate_boost, context)
        return _Branch(self._build_disjunction(typed, word_queries, scored_context), separate_boost, [])

    def _build_disjunction(
        self, typed: Json, word_queries: list[Json], context: list[tuple[Addition, Json]]
    ) -> Json:
        """Return the sum of all scores, in which neither context nor a stand-in adds a document."""
        clause = self._clause
        # A document with a phrase of typed words matches the original, unless that counts words.
        typed_words = set(WORD.findall(clause.text.lower())) if context and not clause.counts_words else set()
        summands = [typed, *word_queries]
        filtered: list[Json] = []
        for addition, query in context:
            is_typed = typed_words.issuperset(WORD.findall(addition.text.lower()) or [addition.text])
            (summands if is_typed else filtered).append(query)
        # The minimum of 1 beside a filter lets Lucene score the sum in bulk.
        restriction = {"filter": [build_sum([typed, *self._alternative_queries])], "minimum_should_match": 1}
        if self._has_stand_ins:
            return {"bool": {"should": summands + filtered, **restriction}}
        return build_sum([*summands, {"bool": {"should": filtered, **restriction}}] if filtered else summands)

    def _build_word_queries(self, words: tuple[Word, ...]) -> list[Json]:
        """Return the queries to sum for `words`."""
        clause, queries = self._clause, []
        for word in words:
            summands = self._build_word_queries(word.parts) if word.parts else []
            target = (
                clause.find_target(word, self._group)
                if word.additions or word.weight or word.coverage
                else None
            )
            if target is None:
                queries += summands
                continue
            group, boost = target
            build_word_query = clause.build_added_query if word.parts else clause.build_typed_query
            if word.weight and self._reweights_words:
                summands.append(build_word_query(word.text, group, word.weight))
            if competitors := self._build_competitors(word, group, boost):
                best, tie_breaker = build_dis_max(competitors), self._expansion.tie_breaker
                if summands and tie_breaker != 1:
                    summands = [build_dis_max([build_sum(summands), best], tie_breaker)]
                else:
                    summands.append(best)
            queries += summands
            if word.coverage and self._reweights_words:
                literals = [a for a in word.alternatives if a.literal and self._adds_documents]
                spellings = [clause.build_added_query(addition.text, group) for addition in literals]
                covered = build_sum([build_word_query(word.text, group), *spellings])
                queries.append(build_constant_score(covered, word.coverage * group.max_boost))
        return queries

    def _build_competitors(self, word: Word, group: LanguageGroup, boost: float) -> list[Json]:
        """Return the queries for a word's alternatives and stand-ins, of which only the best one scores."""
        alternatives, stand_ins = [], []
        for addition in word.additions if self._adds_documents else ():
            if addition.role == "context":
                if addition.stands_in and addition.scored and self._reweights_words:
                    stand_ins.append(self._clause.build_added_query(addition.text, group, addition.weight))
            elif fields := self._select_fields(addition, group):
                if addition.scored and self._use_weights:
                    weight = addition.weight * boost
                    alternatives.append(self._clause.build_added_query(addition.text, fields, weight))
                else:
                    alternatives += self._build_constants(addition, fields, boost)
        self._alternative_queries += alternatives
        self._has_stand_ins = self._has_stand_ins or bool(stand_ins)
        return alternatives + stand_ins

    def _select_fields(self, addition: Addition, group: LanguageGroup) -> LanguageGroup | None:
        """Return the fields for an alternative, without those whose stop filter leaves only its number."""
        if group.stemmed_names and is_bare_number(addition.text, self._clause, group, self._expansion):
            return group.exclude_stemmed()
        return group

    def _list_context(self) -> list[tuple[Addition, LanguageGroup, float]]:
        """Return the context additions whose scores are summed, each with its fields and boost."""
        context = [(addition, self._group, 1.0) for addition in self._expansion.context]
        for word in self._expansion.iter_words():
            for addition in word.additions:
                is_summed = addition.role == "context" and not addition.stands_in
                if is_summed and (target := self._clause.find_target(word, self._group)):
                    context.append((addition, *target))
        return context

    def _build_constants(self, addition: Addition, group: LanguageGroup, scale: float) -> list[Json]:
        score = self._unit * addition.weight * scale
        return [
            build_constant_score(self._clause.build_added_query(addition.text, tier), score * share)
            for share, tier in group.boost_tiers
        ]

    def _build_constraint(self, expansion: Expansion, boost: float) -> Json:
        variants = build_constraints(self._clause, self._group, expansion)
        for queries in variants:
            for query in queries:
                query["query_string"]["boost"] = boost
        return build_dis_max([build_dis_max(queries, self._clause.tie_breaker) for queries in variants])
