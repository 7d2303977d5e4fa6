"""The search pipeline: resolve indices, rewrite, send, fall back, relax and explain. It does no I/O."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import batched
from time import perf_counter
from typing import Any

from expander.engine.rejection import Rejection
from expander.errors import InputError, LimitError
from expander.search.access import resolve_visible_index
from expander.search.context import SearchContext
from expander.search.events import describe_error, log_event
from expander.search.explanation import build_extension
from expander.search.fallback import Submission
from expander.search.index_metadata import IndexMetadata, RequestFailedError
from expander.search.json_codec import MAX_DEPTH, encode_json
from expander.search.model import SearchPolicy, SearchRequest, SearchResult
from expander.search.options import override_options, split_options
from expander.search.redaction import redact_plan
from expander.search.responses import (
    MAX_EXACT_HIT_COUNT,
    add_extension,
    has_searched_shards,
    is_error,
    parse_hit_count,
)
from expander.search.rewriter import MODE_OFF_NOTE, RewritePlan
from expander.search.steps import ConcurrentSteps, EngineResponse, SearchSteps, SearchTarget, run_blocking
from expander.search.templates import TEMPLATE_SUFFIX, render_template
from expander.storage.json_types import Json
lazy from expander.search.feedback import apply_feedback
lazy from expander.search.relaxation import relax_search

_CONCURRENT_ITEMS = 16
_MAX_INLINE_BODY_BYTES = 2048
"""A larger body is rewritten in a thread, and its plan is not cached."""
_REPEATABLE_ENDPOINTS = ("_search", "_count", "_search/template")
"""Their first response shows whether to relax. For the others an auxiliary query counts the hits first."""


def execute_searches(
    requests: Sequence[SearchRequest], policy: SearchPolicy, batch_target: SearchTarget | None = None
) -> SearchSteps[tuple[EngineResponse, list[SearchResult]]]:
    """Run one search, or the items of the batch for `batch_target`. Return the response and each result.

    Raise InputError for invalid options. Any other failure of expansion sends the original.
    """
    results = [SearchResult(request, request.options, request.body) for request in requests]
    if (batch_target or requests[0].target).endpoint.endswith(TEMPLATE_SUFFIX):
        yield from _render_templates(results, policy)
    yield from _run_all([_prepare_search(result, policy) for result in results])

    relaxable = [result for result in results if _should_relax(result, policy)]
    if relaxable and not _is_repeatable(relaxable[0].request.target):
        yield from _run_all([_relax_result(result) for result in relaxable])
        relaxable = []
    submission = Submission(results, batch_target)
    yield from submission.send(results, is_streamed=not relaxable and not any(map(_has_extension, results)))
    if relaxable and submission.response.is_success:
        relaxable = [result for result in relaxable if not result.rejection]
        is_relaxed = yield from _run_all([_relax_result(result) for result in relaxable])
        if pending := [result for result, flag in zip(relaxable, is_relaxed, strict=True) if flag]:
            yield from submission.send(pending)

    for result in results:
        response = result.response or submission.response
        if is_error(response):
            continue
        if result.metadata and not result.metadata.is_request_specific and has_searched_shards(response):
            scope = result.context.scope if result.context else None
            policy.monitor.record_search(result.metadata, scope, result.request.credentials, policy.fields)
        if result.response and _has_extension(result):
            yield from _extend_response(result, result.response)
    submission.merge_responses()
    return submission.response, results


def _prepare_search(result: SearchResult, policy: SearchPolicy) -> SearchSteps[None]:
    """Fill `result.attempts`, or record why the search is not expanded."""
    request, options, rewriter = result.request, result.options, policy.rewriter
    if result.body is None:
        return result.skip_expansion("unreadable" if request.body is None else result.reason)
    if request.exceeds_max_depth:
        return result.skip_expansion("limit", f"The body is nested more than {MAX_DEPTH} deep.")
    if "scroll" in request.target.parameters and not options.scroll:
        return result.skip_expansion("scroll", 'A scroll is expanded only with the option "scroll": true.')
    if (options.mode or rewriter.mode) == "off":
        return result.skip_expansion("off", MODE_OFF_NOTE)
    body = request.merge_url_parameters(result.body)
    if not options.explain and "query" not in body and "retriever" not in body:
        return None
    try:
        yield from _plan_attempts(result, body, policy)
    except LimitError as error:
        result.skip_expansion("limit", str(error))
    except InputError:
        # The error discloses that the field is expanded, so only a caller who may search it receives it.
        if (yield from _resolve_metadata(request, body, policy, check_access=True)).mappings:
            raise
    except Exception as error:
        _report_error(result, error)
        result.notes += ("Rewriting failed, so the original was sent. The log has the location.",)
    return None


def plan_search(context: SearchContext, policy: SearchPolicy, *, redact: bool) -> SearchSteps[RewritePlan]:
    """Return the final rewrite of a search without sending it. Errors propagate: there is no fallback."""
    if (context.options.mode or context.rewriter.mode) == "off":
        return RewritePlan(context.original_body, notes=(MODE_OFF_NOTE,))
    request = SearchRequest(context.target, context.body)
    result = SearchResult(request, context.options, context.body, context=context)
    result.plan = yield from _compute_plan(context, policy, redact)
    if _should_relax(result, policy):
        yield from _relax_result(result)
    return context.apply_actions(result.plan)


def _resolve_metadata(
    request: SearchRequest, body: Json, policy: SearchPolicy, *, check_access: bool = False
) -> SearchSteps[IndexMetadata]:
    index, parameters, is_filtered = request.target.index, request.target.parameters, False
    if isinstance(pit := body.get("pit"), dict) and isinstance(pit.get("id"), str):
        index, is_filtered = yield from policy.resolver.resolve_point_in_time(pit["id"], request.credentials)
        if not index:
            return IndexMetadata.create_forbidden("", "The point in time shows no index to this caller.")
    if not check_access:
        metadata = yield from policy.resolver.resolve_index(index, parameters, request.credentials)
    else:
        try:
            metadata = yield from resolve_visible_index(index, parameters, request.credentials, policy)
        except RequestFailedError as error:
            return IndexMetadata.create_forbidden(index, f"The index cannot be searched ({error}).")
    return metadata.as_filtered if is_filtered else metadata


def _render_templates(results: Sequence[SearchResult], policy: SearchPolicy) -> SearchSteps[None]:
    """Replace each result's body by its rendering. A batch is rendered completely or not at all."""
    rewriter = policy.rewriter
    bodies: list[Any] = []
    has_fields = policy.is_explicit or rewriter.fields or any(rewriter.profiles)
    if has_fields and any((result.options.mode or rewriter.mode) != "off" for result in results):
        bodies = yield from _run_all(
            [render_template(item.request.target, item.body or {}) for item in results]
        )
    if not bodies or None in bodies:
        for result in results:
            result.body = None
            result.skip_expansion("template", "The template was not rendered.")
        return
    for result, rendered in zip(results, bodies, strict=True):
        result.body, embedded_options = split_options(rendered)
        if result.body is not rendered:
            result.options = override_options(result.options, embedded_options)
            result.add_attempt(result.body, None)


def _plan_attempts(result: SearchResult, body: Json, policy: SearchPolicy) -> SearchSteps[None]:
    request, options = result.request, result.options
    # These responses contain the query that the engine received.
    is_echoed = request.target.endpoint.startswith(("_explain", "_validate")) or bool(body.get("profile"))
    check_access = is_echoed or options.explain or options.summary
    metadata = result.metadata = yield from _resolve_metadata(
        request, body, policy, check_access=check_access
    )
    if metadata.skip_reason:
        return result.skip_expansion(metadata.skip_reason, metadata.note)
    start_time = perf_counter()
    scope = policy.get_scope(metadata)
    context = result.context = SearchContext(policy.rewriter, scope, options, request.target, body)
    if context.actions and context.actions.filters and not policy.shadow:
        # Added first, so that FILTER rules also hold if rewriting fails.
        result.add_attempt(context.actions.apply_filters(body), None)
    result.plan = yield from _compute_plan(context, policy, is_echoed)
    plan = context.apply_actions(result.plan)
    result.rewrite_seconds = perf_counter() - start_time
    if not plan.changed:
        result.reason = "no_fields" if scope.fields.patterns == () else "nothing_to_expand"
    elif policy.shadow:
        result.is_shadow = True
    else:
        result.add_attempt(plan.body, plan)
    return None


def _compute_plan(context: SearchContext, policy: SearchPolicy, redact: bool) -> SearchSteps[RewritePlan]:
    options = context.options
    serialized_body = encode_json(context.body) if policy.owns_bodies else b""
    key = serialized_body, context.scope, context.rules, options.cache_key
    if not serialized_body or (plan := context.rewriter.caches.plans.get(key)) is None:
        # Encoding a new word or analyzing a long text can take 100 ms.
        if context.encoder or len(serialized_body) > _MAX_INLINE_BODY_BYTES:
            plan = yield from run_blocking(partial(context.rewrite, {}))
        else:
            plan = context.rewrite({})
        if 0 < len(serialized_body) <= _MAX_INLINE_BODY_BYTES:
            context.rewriter.caches.plans.put(key, plan)
    if redact:
        plan = yield from redact_plan(context, plan)
    if (policy.feedback if options.feedback is None else options.feedback) and not policy.shadow:
        plan = yield from apply_feedback(context, plan)
    return plan


def _should_relax(result: SearchResult, policy: SearchPolicy) -> bool:
    is_enabled = policy.relax if result.options.relax is None else result.options.relax
    return is_enabled and not policy.shadow and bool(result.plan and result.plan.expansions_by_query)


def _is_repeatable(target: SearchTarget) -> bool:
    return target.endpoint in _REPEATABLE_ENDPOINTS and "scroll" not in target.parameters


def _relax_result(result: SearchResult) -> SearchSteps[bool]:
    """Add a relaxed attempt if the search has too few hits. Return whether one was added."""
    context, plan, response = result.context, result.plan, result.response
    if not context or not plan or (response and is_error(response)):
        return False
    try:
        hit_count = parse_hit_count(response.content) if response else None
        if hit_count is None:
            steps = context.run_auxiliary_query(plan.body, size=0, track_total_hits=MAX_EXACT_HIT_COUNT)
            if (count_response := (yield from steps)) is None:
                return False
            hit_count = count_response["hits"]["total"]["value"]
        relaxed_plan = yield from relax_search(context, plan, hit_count)
    except Exception as error:
        _report_error(result, error)
        return False
    if relaxed_plan:
        result.plan = relaxed_plan
        plan = context.apply_actions(relaxed_plan)
        result.add_attempt(plan.body, plan)
    return relaxed_plan is not None


def _has_extension(result: SearchResult) -> bool:
    if result.options.explain or result.options.summary or (result.plan and result.plan.relaxations):
        return True
    return bool(result.context and result.context.actions and result.context.actions.decorations)


def _extend_response(result: SearchResult, response: EngineResponse) -> SearchSteps[None]:
    if not has_searched_shards(response):
        result.context, result.attempts = None, []
    try:
        if extension := (yield from build_extension(result)):
            add_extension(response, extension)
    except Exception as error:
        log_event(logging.WARNING, "explanation_failed", **describe_error(error))


def _report_error(result: SearchResult, error: Exception) -> None:
    result.rejection = Rejection("rewrite_error", type(error).__name__)
    index = result.request.target.index
    log_event(logging.WARNING, "fallback", cause="rewrite_error", index=index, **describe_error(error))


def _run_all[T](generators: Sequence[SearchSteps[T]]) -> SearchSteps[list[T]]:
    """Run `generators` in concurrent groups. Other requests are served between groups."""
    if len(generators) == 1:
        return [(yield from generators[0])]
    values: list[T] = []
    for group in batched(generators, _CONCURRENT_ITEMS, strict=False):
        values += yield ConcurrentSteps(group)
    return values
