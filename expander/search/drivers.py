"""Drivers, which perform the I/O of the search pipeline, and the one for `Engine`."""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from functools import partial
from time import monotonic
from typing import Any
lazy import asyncio

from expander.search.context import SearchContext
from expander.search.index_metadata import IndexMetadata, IndexResolver
from expander.search.json_codec import encode_json
from expander.search.model import SearchPolicy, SearchRequest, SearchResult
from expander.search.options import NO_OPTIONS, Options, override_options, split_options
from expander.search.pipeline import execute_searches, plan_search
from expander.search.rewriter import RewritePlan, Rewriter
from expander.search.scope import SearchScope
from expander.search.steps import (
    BlockingCall,
    ConcurrentSteps,
    EngineRequest,
    EngineResponse,
    SearchSteps,
    SearchTarget,
    SharedSteps,
    Step,
    format_parameter,
)
from expander.storage.json_types import Json
from expander.storage.name_lists import Names, parse_field_names
lazy from expander.engine import Engine, EngineError

type Transport = Callable[[EngineRequest], EngineResponse]
type AsyncTransport = Callable[[EngineRequest], Awaitable[EngineResponse]]

METADATA_TTL_SECONDS = 30.0

_shared_runs: dict[Hashable, tuple[float, asyncio.Task[Any]]] = {}
"""The start time and the task of each `SharedSteps` in progress."""


def run_steps[T](steps: SearchSteps[T], transport: Transport) -> T:
    """Run `steps` to the end. An exception of a step is raised inside the generator."""
    resume, value = steps.send, None
    while True:
        try:
            step = resume(value)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        try:
            resume, value = steps.send, _run_step(step, transport)
        except Exception as error:
            resume, value = steps.throw, error


async def run_steps_async[T](steps: SearchSteps[T], transport: AsyncTransport) -> T:
    resume, value = steps.send, None
    while True:
        try:
            step = resume(value)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        try:
            resume, value = steps.send, await _start_step(step, transport)
        except Exception as error:
            resume, value = steps.throw, error


def _run_step(step: Step, transport: Transport) -> Any:
    match step:
        case EngineRequest():
            return transport(step)
        case BlockingCall():
            return step.function()
        case ConcurrentSteps():
            return [run_steps(generator, transport) for generator in step.generators]
        case SharedSteps():
            return run_steps(step.generator, transport)


def _start_step(step: Step, transport: AsyncTransport) -> Awaitable[Any]:
    match step:
        case EngineRequest():
            return transport(step)
        case BlockingCall():
            return asyncio.get_running_loop().run_in_executor(None, step.function)
        case ConcurrentSteps():
            return asyncio.gather(*(run_steps_async(generator, transport) for generator in step.generators))
        case SharedSteps():
            return _join_shared_run(step, transport)


async def _join_shared_run(step: SharedSteps, transport: AsyncTransport) -> Any:
    key = asyncio.get_running_loop(), step.key
    if key not in _shared_runs:
        task = asyncio.create_task(run_steps_async(step.generator, transport))
        task.add_done_callback(lambda _: _shared_runs.pop(key))
        _shared_runs[key] = monotonic(), task
    start_time, task = _shared_runs[key]
    timeout = None if step.timeout is None else max(0, start_time + step.timeout - monotonic())
    await asyncio.wait([task], timeout=timeout)
    return task.result() if task.done() else None


def send_to_engine(engine: Engine, request: EngineRequest) -> EngineResponse:
    """The transport for an `Engine`. An error response holds its EngineError as `native`."""
    try:
        data = engine.request(request.method, request.target.path, request.body, request.target.parameters)
    except EngineError as error:
        if error.status is None and request.purpose == "search":
            raise
        body = {"error": {"type": error.kind, "reason": str(error)}}
        return EngineResponse(error.status or 502, encode_json(body), native=error)
    return EngineResponse.from_data(200, data)


class EngineSearcher:
    """Runs searches through the pipeline on an `Engine`. It is thread-safe.

    With `is_explicit` false it expands only the fields that the proxy would.
    """

    def __init__(
        self,
        rewriter: Rewriter,
        engine: Engine,
        *,
        fields: Names = None,
        use_profile: bool = True,
        is_explicit: bool = True,
        allowed_indices: Sequence[str] = (),
    ) -> None:
        self._transport = partial(send_to_engine, engine)
        self.policy = SearchPolicy(
            rewriter=rewriter,
            resolver=IndexResolver(METADATA_TTL_SECONDS, allowed_indices),
            fields=parse_field_names(fields),
            is_explicit=is_explicit,
            use_profile=use_profile,
        )

    def resolve_metadata(self, index: str) -> IndexMetadata:
        return run_steps(self.policy.resolver.resolve_index(index, {}, ()), self._transport)

    def resolve_scope(self, index: str) -> SearchScope:
        """Raise EngineError if searches of `index` cannot be expanded."""
        metadata = self.resolve_metadata(index)
        if metadata.skip_reason:
            raise EngineError(f"Cannot expand searches of {index}. {metadata.note}", status=metadata.status)
        return self.policy.get_scope(metadata)

    def plan(self, index: str, body: Json, options: Options = NO_OPTIONS) -> RewritePlan:
        """Return the rewrite after feedback and relaxation, without sending it."""
        request = _build_search_request(SearchTarget(index), body, options)
        scope = self.resolve_scope(index)
        context = SearchContext(
            self.policy.rewriter, scope, request.options, request.target, request.body or {}
        )
        return run_steps(plan_search(context, self.policy, redact=False), self._transport)

    def search(
        self,
        index: str,
        body: Json,
        options: Options = NO_OPTIONS,
        parameters: Mapping[str, Any] | None = None,
    ) -> SearchResult:
        """Run one search with fallback. Raise EngineError as `Engine.search` does."""
        formatted = {name: format_parameter(value) for name, value in (parameters or {}).items()}
        request = _build_search_request(SearchTarget(index, "_search", formatted), body, options)
        return self._execute([request], None)[0]

    def search_batch(
        self, index: str, bodies: Sequence[Json], options: Options = NO_OPTIONS
    ) -> list[SearchResult]:
        """Run searches as one `_msearch`. The response of an item that failed holds `error`."""
        requests = [_build_search_request(SearchTarget(index), body, options) for body in bodies]
        return self._execute(requests, SearchTarget(index, "_msearch")) if requests else []

    def _execute(
        self, requests: list[SearchRequest], batch_target: SearchTarget | None
    ) -> list[SearchResult]:
        response, results = run_steps(execute_searches(requests, self.policy, batch_target), self._transport)
        if isinstance(response.native, EngineError):
            raise response.native
        return results


def _build_search_request(target: SearchTarget, body: Json, options: Options) -> SearchRequest:
    body, embedded_options = split_options(body)
    return SearchRequest(target, body, override_options(options, embedded_options))
