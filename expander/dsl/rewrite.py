"""From a search body to the expanded one: check the limits, expand each text, and build within the budget."""

from collections.abc import Callable

from expander.dsl.body_builder import BodyBuilder
from expander.dsl.budget import Expansions, is_within_budget, prune_to_budget
from expander.dsl.fields import Fields
from expander.dsl.limits import check_text_limits, count_clauses
from expander.dsl.model import Rewrite
from expander.dsl.tree import parse_search_tree
from expander.errors import InputError
from expander.expansion.model import Expansion, TextQuery
from expander.storage.json_types import Json

type Expand = Callable[[TextQuery], Expansion]


def rewrite_body(body: Json, fields: Fields, expand: Expand, *, max_clauses: int) -> Rewrite:
    """Expand the full-text clauses of a search body, which is never modified.

    `max_clauses` bounds the whole query, including the caller's own clauses. `expand` is called once for each
    distinct `TextQuery`, and only if the search is within the limits: otherwise LimitError is raised. Unknown
    and malformed nodes are not changed, so an invalid body fails in the engine as it would have.
    """
    if not isinstance(body, dict):
        return Rewrite(body)
    try:
        return _rewrite_body(body, fields, expand, max_clauses)
    except RecursionError:
        return Rewrite(body, notes=("The request is left alone: it is nested too deeply.",))


def _rewrite_body(body: Json, fields: Fields, expand: Expand, max_clauses: int) -> Rewrite:
    budget_note = f"The request is left alone: expanding it would pass the budget of {max_clauses} clauses."
    original_count = count_clauses(body, fields, max_clauses)
    if original_count >= max_clauses:
        return Rewrite(body, notes=(budget_note,))
    tree = parse_search_tree(body, fields)
    notes = tree.notes
    if not tree.clauses:
        return Rewrite(body, notes=tuple(notes))
    check_text_limits(tree.clauses)
    entries = [entry for node in tree.clauses for entry in node.text_queries]
    field_names = tuple({name: None for group, _ in entries for name in group.names})
    if fields.patterns is None and len({t for n in tree.clauses for t in n.clause.list_searched_texts()}) > 1:
        raise InputError(
            f"The query searches for several texts, in {', '.join(field_names)}. "
            "Name the fields to expand with `fields`."
        )
    expansions = {query: expand(query) for query in {query: None for _, query in entries}}

    def fits_budget(candidates: Expansions) -> bool:
        return (
            count_clauses(BodyBuilder(tree, candidates).build_queries(), fields, max_clauses) <= max_clauses
        )

    dropped_count = 0
    if not is_within_budget(tree.clauses, expansions, original_count, max_clauses):
        pruned = prune_to_budget(tree.clauses, expansions, max_clauses - original_count, fits_budget)
        if pruned is None:
            dropped_count = sum(len(expansion.additions) for expansion in expansions.values())
            return Rewrite(body, notes=(*notes, budget_note), dropped=dropped_count)
        expansions, dropped_count = pruned
    builder = BodyBuilder(tree, expansions)
    rewritten = builder.build_body()
    notes |= builder.notes
    if dropped_count:
        notes[f"The {dropped_count} weakest additions were dropped to keep within {max_clauses} clauses."] = (
            None
        )
    changed = rewritten is not body
    return Rewrite(rewritten, changed, tuple(expansions.values()), tuple(notes), dropped_count, field_names)
