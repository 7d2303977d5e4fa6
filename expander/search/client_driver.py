"""The driver for the clients of `elasticsearch` and `opensearch-py`, sync and async."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from expander.dsl import URL_QUERY_PARAMETERS
from expander.engine.adapter import adapt_client, is_async, parse_client_error
from expander.errors import InputError
from expander.search.drivers import METADATA_TTL_SECONDS, run_steps, run_steps_async
from expander.search.index_metadata import IndexResolver
from expander.search.model import SearchPolicy, SearchRequest, SearchResult
from expander.search.monitor import ExpansionMonitor
from expander.search.options import Options, parse_keyword_options, split_options
from expander.search.pipeline import execute_searches
from expander.search.rewriter import Rewriter
from expander.search.steps import EngineRequest, EngineResponse, SearchTarget, format_parameter
from expander.storage.json_types import Json
from expander.storage.name_lists import Names, parse_field_names, split_names

_RENAMED_ARGUMENTS = {"from_": "from"} | {
    name: f"_{name}" for name in ("source", "source_exclude_vectors", "source_excludes", "source_includes")
}
_URL_PARAMETERS = URL_QUERY_PARAMETERS.union(
    """_source_exclude_vectors _source_excludes _source_includes allow_no_indices allow_partial_search_results
    batched_reduce_size cancel_after_time_interval ccs_minimize_roundtrips error_trace expand_wildcards
    filter_path force_synthetic_source human ignore_throttled ignore_unavailable include_named_queries_score
    max_concurrent_shard_requests phase_took pre_filter_shard_size preference pretty request_cache
    rest_total_hits_as_int routing search_pipeline search_type suggest_field suggest_mode suggest_size
    suggest_text typed_keys verbose_pipeline""".split()  # noqa: SIM905
)
_CREDENTIAL_ARGUMENTS = ("api_key", "basic_auth", "bearer_auth", "headers", "http_auth")
_TRANSPORT_ARGUMENTS = (*_CREDENTIAL_ARGUMENTS, "ignore", "opaque_id", "request_timeout")
_ELASTIC_OPTIONS = {"ignore": "ignore_status", "http_auth": "basic_auth"}
_DEFAULT_KEEP_ALIVE = "5m"
_JSON_HEADERS = {"accept": "application/json", "content-type": "application/json"}


class ClientSearcher:
    """Implements `Expander.search`. Index metadata is cached for each connection pool and its credentials."""

    def __init__(self) -> None:
        self._clusters: WeakKeyDictionary[Any, tuple[IndexResolver, ExpansionMonitor]] = WeakKeyDictionary()

    def search(self, rewriter: Rewriter, client: Any, index: Names, fields: Names, arguments: Json) -> Any:
        if not hasattr(client, "transport"):
            raise InputError(
                f"The client is a {type(client).__name__}. "
                "Pass one such as Elasticsearch('http://localhost:9200')."
            )
        if client.transport not in self._clusters:
            self._clusters[client.transport] = IndexResolver(METADATA_TTL_SECONDS), ExpansionMonitor()
        resolver, monitor = self._clusters[client.transport]
        policy = SearchPolicy(
            rewriter=rewriter,
            resolver=resolver,
            monitor=monitor,
            fields=parse_field_names(fields),
            is_explicit=True,
        )
        transport, request = _parse_arguments(client, index, arguments)
        steps = execute_searches([request], policy)
        if not is_async(client):
            return _unwrap_response(run_steps(steps, transport.send))

        async def search_async() -> Any:
            return _unwrap_response(await run_steps_async(steps, transport.send_async))

        return search_async()


class _ClientTransport:
    def __init__(self, client: Any, arguments: Json) -> None:
        """`arguments` are the per-call headers, credentials and timeouts. Every request carries them."""
        self._is_elastic = hasattr(client, "options")
        if self._is_elastic and arguments:
            client = client.options(
                **{_ELASTIC_OPTIONS.get(name, name): arguments[name] for name in arguments}
            )
        self._client = adapt_client(client)
        self._arguments = arguments

    def send(self, request: EngineRequest) -> EngineResponse:
        try:
            return _wrap_response(self._call_client(request))
        except Exception as error:
            return _wrap_error(request, error)

    async def send_async(self, request: EngineRequest) -> EngineResponse:
        try:
            return _wrap_response(await self._call_client(request))
        except Exception as error:
            return _wrap_error(request, error)

    def _call_client(self, request: EngineRequest) -> Any:
        target, parameters = request.target, dict(request.target.parameters)
        if self._is_elastic:
            headers = _JSON_HEADERS if request.body is not None else {"accept": "application/json"}
            return self._client.perform_request(
                request.method, target.path, params=parameters, headers=headers, body=request.body
            )
        arguments = {"index": target.index or None, "params": parameters, **self._arguments}
        if request.purpose != "metadata":
            return self._client.search(body=request.body, **arguments)
        # `get_mapping`, `get_alias` or `get_settings`.
        resource, _, name = target.endpoint.partition("/")
        return getattr(self._client.indices, f"get{resource}")(
            **arguments, **({"name": name} if name else {})
        )


def _wrap_response(native: Any) -> EngineResponse:
    if hasattr(native, "meta"):
        return EngineResponse.from_data(native.meta.status, native.body, native)
    # With `ignore`, opensearch-py returns an error's body and drops its HTTP status.
    status = native.get("status", 200) if isinstance(native, dict) and "error" in native else 200
    return EngineResponse.from_data(status, native, native)


def _wrap_error(request: EngineRequest, error: Exception) -> EngineResponse:
    status, body = parse_client_error(error)
    # An auxiliary query that times out must not fail the search. A connection failure will recur.
    if not status and request.purpose == "search":
        raise error
    return EngineResponse.from_data(status or 502, body, error)


def _unwrap_response(outcome: tuple[EngineResponse, list[SearchResult]]) -> Any:
    native = outcome[0].native
    if isinstance(native, Exception):
        raise native
    return native


def _parse_arguments(client: Any, index: Names, arguments: Json) -> tuple[_ClientTransport, SearchRequest]:
    """Split the arguments of a client's `search` into options, transport settings, URL and body."""
    keywords = {name: arguments.pop(name, None) for name in Options.__struct_fields__}
    # `scroll` is both a boolean option and the client's keep-alive.
    keep_alive = _DEFAULT_KEEP_ALIVE if keywords["scroll"] is True else None
    if not isinstance(keywords["scroll"], bool):
        keep_alive = keywords.pop("scroll")
    body = _parse_body(arguments.pop("body", None))
    parameters = ({"scroll": keep_alive} if keep_alive else {}) | dict(arguments.pop("params", None) or {})
    transport_arguments = {name: parameters.pop(name) for name in _TRANSPORT_ARGUMENTS if name in parameters}
    for argument, value in arguments.items():
        name = _RENAMED_ARGUMENTS.get(argument, argument)
        if value is None:
            continue
        if name in _TRANSPORT_ARGUMENTS:
            transport_arguments[name] = value
        elif name in _URL_PARAMETERS:
            parameters[name] = value
        else:
            body[name] = _parse_sort(value) if name == "sort" else _convert_dsl_object(value)
    body, embedded_options = split_options(body)
    credentials = repr(
        [dict(getattr(client, "_headers", ())), *map(transport_arguments.get, _CREDENTIAL_ARGUMENTS)]
    )
    # A point in time holds its own indices, and the engine rejects an index beside it.
    target = SearchTarget(
        "" if "pit" in body else ",".join(split_names(index)),
        parameters={name: format_parameter(value) for name, value in parameters.items()},
    )
    options = parse_keyword_options(keywords, defaults=embedded_options)
    return _ClientTransport(client, transport_arguments), SearchRequest(target, body, options, credentials)


def _parse_body(body: Any) -> Json:
    """Clients also accept a body that is already serialized."""
    if not isinstance(body, str | bytes):
        return dict(_convert_dsl_object(body) or {})
    try:
        return msgspec.json.decode(body, type=Json)
    except msgspec.DecodeError as error:
        raise InputError(f'Cannot parse the body: {error}. Pass a dict such as {{"query": ...}}.') from error


def _parse_sort(sort: Any) -> Any:
    """Clients accept `price:desc`, which the engine accepts only in a URL."""
    keys = sort.split(",") if isinstance(sort, str) else sort
    if not isinstance(keys, list | tuple):
        return sort
    return [dict([key.rsplit(":", 1)]) if isinstance(key, str) and ":" in key else key for key in keys]


def _convert_dsl_object(value: Any) -> Any:
    """Convert an `elasticsearch.dsl` object to JSON data."""
    return value.to_dict() if hasattr(value, "to_dict") and not isinstance(value, Mapping) else value
