"""What a handler of the API may use. It reaches the cluster only with the caller's credentials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import fastapi

from expander.expansion.model import Expansion
from expander.library import Expander
from expander.search.access import resolve_visible_index
from expander.search.context import SearchContext
from expander.search.drivers import run_steps_async
from expander.search.index_metadata import IndexMetadata, RequestFailedError
from expander.search.model import SearchPolicy
from expander.search.options import NO_OPTIONS, Options, override_options, split_options
from expander.search.pipeline import plan_search
from expander.search.redaction import redact_expansion
from expander.search.rewriter import RewritePlan
from expander.search.scope import SearchScope
from expander.search.steps import EngineRequest, EngineResponse, SearchSteps, SearchTarget
from expander.service.cluster import Cluster, convert_to_http_error
from expander.service.health import HealthReport, check_health
from expander.service.http_errors import HttpError, create_bad_request_error
from expander.service.proxy.parsing import parse_header_options
from expander.service.state import State, create_no_lexicon_error
from expander.service.wire.request import Request
from expander.storage.json_types import Json


def create_no_cluster_error() -> HttpError:
    reason = "Expander has no cluster. Start it with --upstream URL, or use the API in /_expander/docs."
    return HttpError(404, "expander_no_upstream_exception", reason)


class Caller:
    def __init__(self, request: fastapi.Request) -> None:
        self.state: State = request.app.state.service
        self.settings = self.state.settings
        self.connected = self.state.cluster is not None
        self._request = Request(request.scope, request.receive)

    @property
    def expander(self) -> Expander:
        return self.state.expander

    @property
    def _policy(self) -> SearchPolicy:
        if self.state.policy is None:
            raise create_no_lexicon_error()
        return self.state.policy

    @property
    def _cluster(self) -> Cluster:
        if self.state.cluster is None:
            raise create_no_cluster_error()
        return self.state.cluster

    def check_health(self) -> HealthReport:
        return check_health(self.state, self._request.credentials)

    def parse_options(self, body: Json) -> tuple[Json, Options]:
        """Return `body` without `ext.expander`, and its options merged over the header's."""
        body, embedded_options = split_options(body)
        return body, override_options(parse_header_options(self._request), embedded_options)

    async def request_json(self, method: str, path: str, body: Any = None) -> Json:
        """Send a request unchanged. Raise HttpError unless it succeeds."""
        return await self._cluster.request_json(self._request, method, path, body)

    async def get_mappings(self, index: str) -> Json:
        """Return the `_mapping` response, if the caller may search `index`."""
        return (await self._resolve_metadata(index)).mappings

    async def resolve_scope(
        self, index: str | None, fields: Sequence[str] | None = None, mappings: Json | None = None
    ) -> SearchScope:
        """Return the fields and the profile for a search of `index`, if the caller may search it."""
        if not index or not self.connected:
            return self.expander.resolve_scope(index, mappings, fields=fields)
        metadata = await self._resolve_metadata(index)
        return self.expander.get_scope(metadata, tuple(fields or ()), is_explicit=True, use_profile=True)

    async def redact_expansion(self, expansion: Expansion, scope: SearchScope) -> Expansion:
        """Remove the words taken from the index that the caller's own search cannot find."""
        if not self.connected or not scope.profile:
            return expansion
        return await self._run_steps(redact_expansion(self._create_context({}, scope, NO_OPTIONS), expansion))

    async def plan_rewrite(self, body: Json, scope: SearchScope, options: Options) -> RewritePlan:
        """Return the redacted rewrite after feedback and relaxation."""
        policy, can_search = replace(self._policy, shadow=False), self.connected and bool(scope.names)
        if not can_search:
            if options.feedback or options.relax:
                reason = "`feedback` and `relax` run a search, so they need an index and a cluster."
                raise create_bad_request_error(reason)
            policy = replace(policy, feedback=False, relax=False)
        context = self._create_context(body, scope, options)
        return await self._run_steps(plan_search(context, policy, redact=can_search))

    def _create_context(self, body: Json, scope: SearchScope, options: Options) -> SearchContext:
        # The engine rejects an index beside a point in time.
        target = SearchTarget("" if "pit" in body else ",".join(scope.names))
        return SearchContext(self.expander, scope, options, target, body)

    async def _run_steps[T](self, steps: SearchSteps[T]) -> T:
        return await run_steps_async(steps, self._send_auxiliary)

    async def _send_auxiliary(self, request: EngineRequest) -> EngineResponse:
        return await self._cluster.send_auxiliary(self._request, request)

    async def _resolve_metadata(self, index: str) -> IndexMetadata:
        steps = resolve_visible_index(index, {}, self._request.credentials, self._policy)
        try:
            metadata = await self._run_steps(steps)
        except RequestFailedError as error:
            raise convert_to_http_error(error.response) from error
        if not metadata.mappings:
            raise HttpError(
                404 if metadata.status == 404 else 403, "expander_mappings_exception", metadata.note
            )
        return metadata


async def _create_caller(request: fastapi.Request) -> Caller:
    return Caller(request)


RequestContext = Annotated[Caller, fastapi.Depends(_create_caller)]
