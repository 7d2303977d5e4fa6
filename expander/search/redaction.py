"""Redaction: a word taken from the index is shown only to a caller whose own search finds it."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from expander.expansion.model import Expansion
from expander.search.context import SearchContext
from expander.search.rewriter import RewritePlan
from expander.search.steps import SearchSteps
from expander.storage.json_types import Json


def redact_plan(context: SearchContext, plan: RewritePlan) -> SearchSteps[RewritePlan]:
    """Return `plan` without the index's words that none of its hits contains."""
    expansions = plan.expansions_by_query
    hidden_terms = yield from _find_hidden_terms(context, expansions.values(), plan.body, plan.fields)
    if not hidden_terms:
        return plan
    redacted = {query: _remove_terms(expansion, hidden_terms) for query, expansion in expansions.items()}
    return replace(context.rewrite(redacted), relaxations=plan.relaxations)


def redact_expansion(context: SearchContext, expansion: Expansion) -> SearchSteps[Expansion]:
    """Return `expansion` without the index's words that occur in no document visible to the caller."""
    fields = tuple(context.scope.fields.list_expandable_fields())
    return _remove_terms(expansion, (yield from _find_hidden_terms(context, [expansion], {}, fields)))


def _find_hidden_terms(
    context: SearchContext, expansions: Collection[Expansion], body: Json, fields: Sequence[str]
) -> SearchSteps[set[str]]:
    additions = [addition for expansion in expansions for addition in expansion.additions]
    additions += [
        item for expansion in expansions for word in expansion.iter_words() for item in word.sense_indicators
    ]
    terms = sorted({addition.text for addition in additions if addition.from_index})
    if not terms:
        return set()
    # Aggregations ignore `post_filter`, so each bucket repeats it.
    post_filters = [body["post_filter"]] if "post_filter" in body else []
    phrase = {"type": "phrase", "fields": list(fields), "lenient": True}
    filters = [
        {"bool": {"filter": [{"multi_match": {"query": term, **phrase}}, *post_filters]}} for term in terms
    ]
    aggregations = {"terms": {"filters": {"filters": filters}}}
    response = yield from context.run_auxiliary_query(body, size=0, aggs=aggregations)
    buckets = (response or {}).get("aggregations", {}).get("terms", {}).get("buckets", ())
    return set(terms) - {term for term, bucket in zip(terms, buckets, strict=False) if bucket["doc_count"]}


def _remove_terms(expansion: Expansion, terms: Collection[str]) -> Expansion:
    if not terms:
        return expansion
    return expansion.filter_additions(
        lambda _, addition: not (addition.from_index and addition.text in terms)
    )
