"""The proxy. It is a bare ASGI application, because a framework's routing costs more than the rewrite."""

import logging
import zlib
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from time import perf_counter

import msgspec
from starlette.types import Message, Receive, Scope, Send

from expander.errors import InputError
from expander.search.drivers import run_steps_async
from expander.search.json_codec import encode_json
from expander.search.model import SearchRequest, SearchResult
from expander.search.pipeline import execute_searches
from expander.search.responses import has_searched_shards, parse_hit_count
from expander.search.steps import EngineRequest, EngineResponse, Parameters
from expander.service import logs
from expander.service.bodies import create_decompressor
from expander.service.cluster import Cluster
from expander.service.http_errors import HttpError, create_bad_request_error
from expander.service.proxy import clients
from expander.service.proxy.endpoints import Endpoint, find_endpoint, may_change_metadata
from expander.service.proxy.forwarding import (
    forward_request,
    forward_unparsed_search,
    send_modified_request,
    update_query_string,
)
from expander.service.proxy.parsing import parse_searches
from expander.service.state import State
from expander.service.wire.request import Request, Response, parse_parameters

_NO_PARAMETERS: Parameters = {}
_OUTCOME_PRECEDENCE = ("fallback", "expanded", "shadow", "unchanged")
"""The `X-Expander` header of a batch is the first of these that any item has."""
_RESPONSE_HEAD_BYTES = 8192


class Proxy:
    def __init__(self, state: State, cluster: Cluster) -> None:
        self._state = state
        self._cluster = cluster
        self._upstream = cluster.upstream
        self._metrics = state.metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_time = perf_counter()
        request = Request(scope, receive)
        endpoint = find_endpoint(request.method, request.path)
        adapt_clients = self._state.settings.adapt_clients
        if adapt_clients and not request.is_signed:
            clients.adapt_request(request)
        outcome = "unchanged"
        results: list[SearchResult] = []
        try:
            if endpoint.name:
                response, outcome, results = await self._handle_search(request, endpoint)
            else:
                response = await self._handle_other(request, endpoint)
        except HttpError as error:
            response = Response.from_error(error)
        except InputError as error:
            response = Response.from_error(create_bad_request_error(error))
        response.headers.append((b"x-expander", outcome.encode()))
        if adapt_clients:
            response.headers = clients.with_product(response.headers)
        if results and response.stream:
            send = self._wrap_send(send, response, results[0])
        try:
            await response.send(send)
        except HttpError as error:
            # The status line has been sent. Returning closes the connection, which signals the truncation.
            response.status = error.status
        for result in results:
            self._metrics.count_search(result)
            if result.response and parse_hit_count(result.response.content) == 0:
                self._metrics.count_empty_result(result)
        seconds = perf_counter() - start_time
        self._metrics.count_request(endpoint.label, response.status, seconds)
        if logs.logger.isEnabledFor(logging.DEBUG):
            fields = {"index": endpoint.index, "status": response.status, "outcome": outcome}
            logs.debug("request", endpoint=endpoint.label, **fields, ms=round(1000 * seconds, 2))

    async def _handle_other(self, request: Request, endpoint: Endpoint) -> Response:
        response, policy = await forward_request(self._upstream, request), self._state.policy
        if endpoint.label == "sniff":
            await clients.rewrite_node_addresses(request, response)
        elif policy and response.status < 300 and may_change_metadata(request.method, request.path):
            policy.resolver.clear()
        return response

    async def _handle_search(
        self, request: Request, endpoint: Endpoint
    ) -> tuple[Response, str, list[SearchResult]]:
        if request.is_signed:
            self._metrics.count_forwarded_search("signed")
            return await forward_request(self._upstream, request), "unchanged", []
        parameters = parse_parameters(request.query) if request.query else _NO_PARAMETERS
        searches: list[SearchRequest] = []
        policy, batch_target = self._state.policy, None
        if parameters is not None and policy:
            max_body = self._state.settings.max_body
            searches, batch_target = await parse_searches(request, endpoint, parameters, max_body)
        if parameters is None or not policy or not searches:
            self._metrics.count_forwarded_search("unreadable" if policy else "no_lexicon")
            is_read_only = endpoint.name != "_async_search"
            return (
                await forward_unparsed_search(self._upstream, request, is_read_only=is_read_only),
                "unchanged",
                [],
            )

        engine_response, results = await run_steps_async(
            execute_searches(searches, policy, batch_target),
            partial(self._send_engine_request, request, endpoint, parameters),
        )
        response: Response = engine_response.native
        if engine_response.is_modified:
            content, is_pretty = engine_response.content, parameters.get("pretty", "false") != "false"
            response.replace_body(msgspec.json.format(content) + b"\n" if is_pretty else content)
        # For a caller who searched no shard, even the outcome would disclose an index's fields.
        if not has_searched_shards(engine_response):
            return response, "unchanged", results
        return response, min([result.outcome for result in results], key=_OUTCOME_PRECEDENCE.index), results

    async def _send_engine_request(
        self, request: Request, endpoint: Endpoint, parameters: Parameters, engine_request: EngineRequest
    ) -> EngineResponse:
        """The pipeline's transport."""
        if engine_request.purpose != "search":
            return await self._cluster.send_auxiliary(request, engine_request)
        is_read_only, is_streamed = endpoint.name != "_async_search", engine_request.is_streamed
        if engine_request.is_original:
            response = await forward_request(
                self._upstream, request, is_read_only=is_read_only, is_inspected=not is_streamed
            )
        else:
            target, body, path = engine_request.target, engine_request.body, request.path
            if target.endpoint != endpoint.name:
                path = path.rstrip(b"/").removesuffix(b"/template")
            response = await send_modified_request(
                self._upstream,
                request,
                path,
                update_query_string(request.query, parameters, target.parameters),
                body if isinstance(body, bytes) else encode_json(body),
                is_read_only=is_read_only,
            )
        content = b"" if is_streamed else await response.read_content()
        return EngineResponse(response.status, content, native=response)

    def _wrap_send(self, send: Send, response: Response, result: SearchResult) -> Send:
        """Return a `send` that stores the start of a streamed body in `result`, for the metrics."""

        def record_head(message: Message) -> Awaitable[None]:
            if result.response and not result.response.content and (chunk := message.get("body")):
                if response.get_header(b"content-encoding"):
                    with suppress(zlib.error):
                        chunk = create_decompressor().decompress(chunk, _RESPONSE_HEAD_BYTES)
                result.response.content = chunk[:_RESPONSE_HEAD_BYTES]
            return send(message)

        return record_head
