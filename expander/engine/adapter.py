"""Using a caller's own client, from `elasticsearch` or `opensearch-py`, on either engine."""

from inspect import iscoroutinefunction
from typing import Any
from weakref import WeakSet

_plain_json_transports: WeakSet[Any] = WeakSet()
"""The transports whose cluster has rejected Elastic's versioned media type."""


class _NegotiatingTransport:
    """Sends Elastic's `compatible-with` media type, and `application/json` if the cluster rejects that.

    An 8.x client needs the versioned type on a 9.x cluster, and OpenSearch answers it with HTTP 406.
    """

    def __init__(self, transport: Any) -> None:
        self._transport = transport

    def perform_request(self, method: str, target: str, *, headers: Any, **arguments: Any) -> Any:
        if self._transport not in _plain_json_transports:
            response = self._transport.perform_request(method, target, headers=headers, **arguments)
            if not self._is_media_type_rejected(response):
                return response
        return self._transport.perform_request(method, target, headers=_use_plain_json(headers), **arguments)

    def _is_media_type_rejected(self, response: Any) -> bool:
        if is_rejected := response.meta.status == 406 and "x-elastic-product" not in response.meta.headers:
            _plain_json_transports.add(self._transport)
        return bool(is_rejected)


class _AsyncNegotiatingTransport(_NegotiatingTransport):
    async def perform_request(self, method: str, target: str, *, headers: Any, **arguments: Any) -> Any:
        send = self._transport.perform_request
        if self._transport not in _plain_json_transports:
            response = await send(method, target, headers=headers, **arguments)
            if not self._is_media_type_rejected(response):
                return response
        return await send(method, target, headers=_use_plain_json(headers), **arguments)


def _use_plain_json(headers: Any) -> Any:
    plain_headers = headers.copy()
    for name in ("accept", "content-type"):
        if name in headers:
            plain_headers[name] = "application/x-ndjson" if "ndjson" in headers[name] else "application/json"
    return plain_headers


def adapt_client(client: Any) -> Any:
    """Return a client with the same connections and credentials that also works with OpenSearch.

    Elastic's client rejects OpenSearch, although its transport works with both. `client` is not modified.
    """
    if getattr(client, "_verified_elasticsearch", True):
        return client
    transport_type = _AsyncNegotiatingTransport if is_async(client) else _NegotiatingTransport
    adapted_client = client.options()
    adapted_client._transport = transport_type(client.transport)
    adapted_client._verified_elasticsearch = True
    return adapted_client


def is_async(client: Any) -> bool:
    return iscoroutinefunction(client.transport.perform_request)


def parse_client_error(error: Exception) -> tuple[int, Any]:
    """Return the HTTP status and body of a client's exception. The status is 0 if there was no response."""
    status = getattr(error, "status_code", 0)
    if not isinstance(status, int) or not status:
        return 0, None
    return status, error.body if hasattr(error, "body") else getattr(error, "info", None)
