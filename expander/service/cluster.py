"""The service's connection to the cluster, and its auxiliary and metadata requests."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from expander.engine.client import create_engine_error
from expander.search.index_metadata import RequestFailedError, decode_success
from expander.search.json_codec import encode_json
from expander.search.steps import EngineRequest, EngineResponse
from expander.service.http_errors import HttpError, UpstreamUnavailableError
from expander.service.settings import Settings
from expander.service.wire.connection import Headers
from expander.service.wire.request import Request, Response
from expander.service.wire.upstream import Upstream
from expander.storage.json_types import Json

_TIMEOUT_SECONDS = 10
_JSON_HEADERS = [(b"accept", b"application/json"), (b"content-type", b"application/json")]


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.upstream = Upstream(settings)
        authorization = self.upstream.nodes[0].authorization
        self.service_headers: Headers = [(b"authorization", authorization)] if authorization else []
        """The service's own credentials, if any. Only metadata requests carry them."""
        self.product = b""
        """The cluster's `X-Elastic-Product` header, once a response has had it."""

    async def send_auxiliary(self, caller: Request, request: EngineRequest) -> EngineResponse:
        """The transport for auxiliary and metadata requests. A failure becomes an error response."""
        target = request.target
        path = (
            f"{target.path}?{urlencode(target.parameters, safe=',*')}" if target.parameters else target.path
        )
        headers = self.service_headers if request.use_service_credentials else _get_caller_headers(caller)
        try:
            return await self._send(headers, request.method, path, request.body)
        except HttpError as error:
            return EngineResponse(error.status, encode_json(error.to_dict()))

    async def request_json(self, caller: Request, method: str, path: str, body: Any = None) -> Json:
        """Send a request with the caller's credentials. Raise HttpError unless it succeeds."""
        try:
            return decode_success(await self._send(_get_caller_headers(caller), method, path, body))
        except RequestFailedError as error:
            raise convert_to_http_error(error.response) from error

    async def _send(self, headers: Headers, method: str, path: str, body: Any) -> EngineResponse:
        response = Response.from_upstream(
            await self.upstream.send(
                method.encode(),
                path.encode(),
                headers + _JSON_HEADERS,
                b"" if body is None else encode_json(body),
                timeout=min(_TIMEOUT_SECONDS, self.upstream.timeout),
            )
        )
        content = await response.read_content()
        if response.status < 300:
            self.product = response.get_header(b"x-elastic-product")
        return EngineResponse(response.status, content, native=response)


def _get_caller_headers(caller: Request) -> Headers:
    """Return all headers but those that describe a body: any other may identify or restrict the caller."""
    return [header for header in caller.headers if not header[0].startswith((b"accept", b"content-"))]


def convert_to_http_error(response: EngineResponse) -> HttpError:
    """Return the error with which the API reports a failed request to the cluster."""
    if response.is_success:
        return UpstreamUnavailableError("The upstream's response is not JSON. Check Expander's --upstream.")
    body = None
    with suppress(ValueError):
        body = response.decode()
    error = create_engine_error("the request", response.status, body)
    # The engine's own failure is a bad gateway here, and the remedy in the message is the command line's.
    status = 502 if response.status == 500 or response.status < 400 else response.status
    reason = str(error).partition(" Give --api-key")[0]
    headers = response.native.headers if response.native else ()
    challenges = tuple(value for name, value in headers if name == b"www-authenticate")
    return HttpError(status, error.kind or "expander_upstream_exception", reason, challenges=challenges)
