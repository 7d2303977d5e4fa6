"""The `feedback` option: a first pass fetches the top hits, and the search is re-ranked by their text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from expander.dsl import Fields
from expander.dsl.queries import MAX_TRAILING_SCORE, build_bool, build_constant_score
from expander.dsl.tree import is_sorted_by_score
from expander.expansion.feedback import FEEDBACK_HIT_COUNT, add_feedback_terms
from expander.expansion.model import Expansion
from expander.search.context import SearchContext
from expander.search.reranking import WINDOW_SIZE, compute_boosts, extract_window_features
from expander.search.rewriter import RewritePlan
from expander.search.steps import SearchSteps, run_blocking
from expander.search.text_scorer import TextScorer, add_optional_clauses, find_text_scorer
from expander.storage.json_types import Json
from expander.weights import FeedbackWeights

_SCORING_KEYS = {"knn", "indices_boost"}
"""Body keys that change the first pass's scores from outside the query."""
_RESCORE_CONFLICTS = {"sort", "search_after", "collapse", "rescore", "rank", "pit"}


class FeedbackHit(NamedTuple):
    index_name: str
    id: str
    score: float
    text: str


def apply_feedback(context: SearchContext, plan: RewritePlan) -> SearchSteps[RewritePlan]:
    """Return `plan` re-ranked for its longest text. It matches the same documents, on every page."""
    body = context.body
    expansion = max(plan.expansions_by_query.values(), key=lambda item: len(item.text), default=None)
    returns_hits = str(body.get("size")) != "0"
    if not (expansion and expansion.words and returns_hits and is_sorted_by_score(body.get("sort"))):
        return plan
    pipeline = context.get_pipeline(expansion)
    profile, vectors = pipeline.profile, pipeline.context.document_vectors
    scorer = find_text_scorer(body, plan.body, context.scope.fields) if vectors else None
    hits = yield from _fetch_hits(context, plan, scorer)
    if hits is None:
        return replace(plan, notes=(*plan.notes, "No feedback: the first pass failed."))
    if not any(hit.text for hit in hits):
        return (
            replace(plan, notes=(*plan.notes, "No feedback: the hits have no stored text.")) if hits else plan
        )
    if not (profile and vectors and scorer):
        return (yield from run_blocking(partial(_add_terms, context, plan, expansion.text, hits)))

    def build_clauses() -> list[Json]:
        scores, texts = [hit.score for hit in hits], [hit.text for hit in hits]
        if not (features := extract_window_features(pipeline, expansion, scores, texts)):
            return []
        boosts = compute_boosts(features, FeedbackWeights().override(profile.about.weights)) * max(scores)
        return [
            build_constant_score(
                _build_hit_filter(hit, len(context.scope.indices) > 1), float(f"{boost:.6g}")
            )
            for hit, boost in zip(hits, boosts, strict=True)
            if boost
        ]

    if not (clauses := (yield from run_blocking(build_clauses))):
        return plan
    note = f"Feedback re-ranked the top {len(hits)} hits by term vectors."
    if _has_only_text_scores(context, scorer) and _allows_rescore(context):
        # The scores are the same, but the engine can still skip non-competitive documents of the main query.
        boosted_body = plan.body | _build_rescore(build_bool(should=clauses), query_weight=1)
    else:
        boosted_body = add_optional_clauses(plan.body, scorer.path, clauses)
    return replace(plan, body=boosted_body, changed=True, notes=(*plan.notes, note))


def list_text_paths(fields: Fields, field_names: Iterable[str]) -> list[str]:
    """Return the `_source` paths that hold the text of the searched fields."""
    return sorted({path for name in field_names for path in fields.list_source_paths(name)})


def read_hit_text(hit: Json) -> str:
    return "\n".join(_iter_strings(hit.get("_source")))


def _fetch_hits(
    context: SearchContext, plan: RewritePlan, scorer: TextScorer | None
) -> SearchSteps[list[FeedbackHit] | None]:
    """Return the top hits without the trailing ones. With `scorer`, their scores are the text's alone."""
    size = WINDOW_SIZE if scorer else FEEDBACK_HIT_COUNT
    overrides: Json = {"size": size, "_source": list_text_paths(context.scope.fields, plan.fields)}
    if scorer and not _has_only_text_scores(context, scorer):
        overrides |= _build_rescore(scorer.query, query_weight=0)
    response = yield from context.run_auxiliary_query(plan.body, **overrides)
    if response is None:
        return None
    return [
        FeedbackHit(hit["_index"], hit["_id"], hit["_score"], read_hit_text(hit))
        for hit in response.get("hits", {}).get("hits", ())
        if (hit.get("_score") or 0) > MAX_TRAILING_SCORE
    ]


def _has_only_text_scores(context: SearchContext, scorer: TextScorer) -> bool:
    return scorer.is_whole_score and not context.actions and not context.body.keys() & _SCORING_KEYS


def _allows_rescore(context: SearchContext) -> bool:
    target = context.target
    is_search = target.endpoint.startswith("_search") and "scroll" not in target.parameters
    return is_search and not context.body.keys() & _RESCORE_CONFLICTS


def _build_rescore(query: Json, query_weight: int) -> Json:
    return {
        "rescore": {
            "window_size": WINDOW_SIZE,
            "query": {"rescore_query": query, "query_weight": query_weight},
        }
    }


def _build_hit_filter(hit: FeedbackHit, has_several_indices: bool) -> Json:
    id_query = {"term": {"_id": hit.id}}
    return (
        build_bool(filter=[id_query, {"term": {"_index": hit.index_name}}])
        if has_several_indices
        else id_query
    )


def _add_terms(
    context: SearchContext, plan: RewritePlan, text: str, hits: Sequence[FeedbackHit]
) -> RewritePlan:
    """Rewrite the search again, with the hits' most characteristic terms as context for `text`."""
    expansions = dict(plan.expansions_by_query)
    scored_texts = [(hit.score, hit.text) for hit in hits]
    for query, expansion in plan.expansions_by_query.items():
        if expansion.text == text and expansion.words:
            pipeline = context.get_pipeline(expansion)
            extended = add_feedback_terms(expansion, scored_texts, pipeline.profile, context.lexicon)
            expansions[query] = pipeline.remove_blocked(extended)
    new_plan = context.rewrite(expansions)
    if _list_alternatives(new_plan.expansions) != _list_alternatives(plan.expansions):
        return replace(plan, notes=(*plan.notes, "No feedback: its terms do not fit the clause budget."))
    return new_plan


def _list_alternatives(expansions: Sequence[Expansion]) -> list[str]:
    return [a.text for expansion in expansions for a in expansion.additions if a.role != "context"]


def _iter_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(item)
