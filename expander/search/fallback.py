"""Sending searches, and sending the next attempt of each one that the engine rejects."""

import logging
from collections.abc import Sequence

from expander.dsl import URL_QUERY_PARAMETERS
from expander.engine.rejection import Rejection, find_rejection
from expander.search.auxiliary_queries import build_auxiliary_request
from expander.search.events import log_event
from expander.search.json_codec import encode_json
from expander.search.model import SearchResult
from expander.search.responses import replace_batch_items, split_batch_response
from expander.search.steps import EngineRequest, EngineResponse, Parameters, SearchSteps, SearchTarget
from expander.search.templates import TEMPLATE_SUFFIX

_FAILURE_PATHS = "_shards.failures,response._shards.failures"
_BATCH_FAILURE_PATHS = "responses.error,responses._shards.failures"
_FAILURE_KEYS = ("_shards", "error", "fail", "valid", "*")


class Submission:
    """One request of the caller: a single search, or the items of a batch that is sent to `batch_target`."""

    def __init__(self, results: Sequence[SearchResult], batch_target: SearchTarget | None) -> None:
        self.response = EngineResponse(0)
        """The response to the whole request."""
        self._results = results
        self._is_batch = batch_target is not None
        self._target = batch_target or results[0].request.target
        self._has_resent_items = False

    def send(self, pending: Sequence[SearchResult], *, is_streamed: bool = False) -> SearchSteps[None]:
        """Send the first attempt of each search in `pending`, and fall back until none is rejected."""
        rejected: list[SearchResult] = []
        if _hides_failures(self._target):
            for result in pending:
                while result.attempts and (rejection := (yield from _validate_attempt(result))):
                    _discard_attempt(result, rejection)
                    rejected.append(result)
        while pending:
            # `filter_path` removes the items that it leaves empty, so a partial response could not be merged.
            if "filter_path" in self._target.parameters or not all(item.response for item in self._results):
                pending = self._results
            response = yield self._build_request(pending, is_streamed)
            self._store_response(pending, response)
            failures = [
                (result, rejection)
                for result in pending
                if result.attempts and (rejection := self._find_rejection(result))
            ]
            for result, rejection in failures:
                _discard_attempt(result, rejection)
            pending = [result for result, _ in failures]
            rejected += pending
        for result in {id(result): result for result in rejected}.values():
            self._report_fallback(result)

    def merge_responses(self) -> None:
        """Put the items that were sent again or extended into the batch's response."""
        items = [result.response for result in self._results if result.response] if self._is_batch else []
        if items and (self._has_resent_items or any(item.is_modified for item in items)):
            replace_batch_items(self.response, items)

    def _build_request(self, pending: Sequence[SearchResult], is_streamed: bool) -> EngineRequest:
        target = self._target
        is_rewritten = any(result.attempts for result in pending)
        if is_rewritten:
            parameters = _build_parameters(target.parameters, self._is_batch)
            target = SearchTarget(target.index, target.endpoint.removesuffix(TEMPLATE_SUFFIX), parameters)
        is_original = not is_rewritten and not any(result.request.is_stripped for result in pending)
        if self._is_batch:
            lines = b"".join([_encode_batch_item(result, is_rewritten) for result in pending])
            return EngineRequest("search", target, lines, is_original and pending is self._results)
        (result,) = pending
        body = result.attempts[0].body if result.attempts else result.request.body
        is_streamed = is_streamed and not is_rewritten and not result.rejection
        return EngineRequest("search", target, body, is_original, is_streamed)

    def _store_response(self, pending: Sequence[SearchResult], response: EngineResponse) -> None:
        if not self._is_batch:
            self.response = pending[0].response = response
            return
        items = split_batch_response(response) if response.status == 200 else []
        if len(items) != len(pending):
            self.response = response
            for result in self._results:
                result.response = None
            return
        self._has_resent_items = pending is not self._results
        if not self._has_resent_items:
            self.response = response
        for result, item in zip(pending, items, strict=True):
            result.response = item

    def _find_rejection(self, result: SearchResult) -> Rejection | None:
        response = result.response or self.response
        if result.attempts and self._target.endpoint.endswith(TEMPLATE_SUFFIX) and _is_forbidden(response):
            # A role may allow templates and no other searches.
            return Rejection("rejected", "security_exception")
        if result.response or response.status != 200:
            return find_rejection(response.status, response.content)
        if b"failures" not in response.content and b"error" not in response.content:
            return None
        if items := split_batch_response(response):
            return next(filter(None, (find_rejection(200, item.content) for item in items)), None)
        # CBOR, SMILE and YAML keep keys as plain text.
        has_failure = b"root_cause" in response.content or b"failures" in response.content
        return find_rejection(400, response.content) if has_failure else None

    def _report_fallback(self, result: SearchResult) -> None:
        assert result.rejection
        cause, error = result.rejection
        result.notes += (f"The engine rejected the rewrite ({error or cause}), so the original was sent.",)
        level = logging.WARNING
        if self._find_rejection(result):
            # The original fails too, so the rewrite was not at fault.
            cause = result.reason = "invalid_request"
            result.rejection, level = Rejection(cause, error), logging.DEBUG
        log_event(level, "fallback", cause=cause, index=result.request.target.index, error=error)


def _is_forbidden(response: EngineResponse) -> bool:
    return response.status == 403 or b'"security_exception"' in response.content[:100]


def _hides_failures(target: SearchTarget) -> bool:
    """An async search can fail after its response, and no inclusion overrides a `filter_path` exclusion."""
    if target.endpoint == "_async_search":
        return True
    return "filter_path" in target.parameters and any(
        path.startswith("-") and any(key in path for key in _FAILURE_KEYS)
        for path in target.parameters["filter_path"].split(",")
    )


def _validate_attempt(result: SearchResult) -> SearchSteps[Rejection | None]:
    """Run the attempt on one document of each shard."""
    overrides = {"size": 0, "terminate_after": 1}
    response = yield build_auxiliary_request(result.request.target, result.attempts[0].body, overrides)
    return find_rejection(response.status, response.content)


def _discard_attempt(result: SearchResult, rejection: Rejection) -> None:
    del result.attempts[0]
    result.rejection = result.rejection or rejection


def _build_parameters(parameters: Parameters, is_batch: bool) -> Parameters:
    """Remove the URL query, which has moved to the body, and make `filter_path` include failures."""
    if "q" in parameters and not is_batch:
        parameters = {name: value for name, value in parameters.items() if name not in URL_QUERY_PARAMETERS}
    filter_path = parameters.get("filter_path")
    if filter_path and not all(path.startswith("-") for path in filter_path.split(",")):
        failure_paths = _BATCH_FAILURE_PATHS if is_batch else _FAILURE_PATHS
        return {**parameters, "filter_path": f"{filter_path},{failure_paths}"}
    return parameters


def _encode_batch_item(result: SearchResult, is_rendered: bool) -> bytes:
    """`is_rendered` is true if a batch of templates is sent as plain searches."""
    request = result.request
    if result.attempts:
        line = encode_json(result.attempts[0].body)
    elif is_rendered and result.body is not request.body:
        line = encode_json(result.body)
    else:
        line = encode_json(request.body) if request.raw_body is None else request.raw_body
    # OpenSearch skips a leading empty header, and any item may come first when items are sent again.
    return b"%b\n%b\n" % (request.batch_header or b"{}", line)
