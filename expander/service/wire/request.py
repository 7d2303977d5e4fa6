"""A client's request as ASGI delivers it, and the response to it."""

from collections.abc import AsyncIterator, Collection
from functools import lru_cache
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope, Send

from expander.search.json_codec import encode_json
from expander.service import bodies
from expander.service.http_errors import ClientDisconnectedError, HttpError
from expander.service.wire.connection import Headers, UpstreamResponse

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)
_NOT_FORWARDED = _HOP_BY_HOP | {b"content-length", b"expect", b"host", b"x-expander"}
_CREDENTIALS = frozenset(
    b"authorization cookie es-client-authentication es-secondary-authorization es-security-runas-user "
    b"opendistro_security_impersonate_as securitytenant x-api-key x-proxy-roles x-proxy-user".split()
)


def remove_hop_by_hop_headers(headers: Headers, dropped: Collection[bytes] = _HOP_BY_HOP) -> Headers:
    """Remove `dropped` and the headers that `Connection` names. Order and repeats are preserved."""
    kept_headers = [header for header in headers if header[0] not in dropped]
    if len(kept_headers) < len(headers):
        for name, value in headers:
            if name == b"connection" and value != b"keep-alive":
                kept_headers = remove_headers(kept_headers, *value.lower().replace(b",", b" ").split())
    return kept_headers


def remove_headers(headers: Headers, *names: bytes) -> Headers:
    return [header for header in headers if header[0] not in names]


@lru_cache(maxsize=256)
def parse_parameters(query: bytes) -> dict[str, str] | None:
    """Return the parameters (cached: do not modify), or None if the engine may parse them differently."""
    try:
        # Some releases also split at a semicolon.
        return None if b";" in query else dict(parse_qsl(query.decode(), True, errors="strict"))
    except ValueError:
        return None


class Request:
    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.scheme: str = scope["scheme"]
        self.method: bytes = scope["method"].encode()
        self.path: bytes = scope["raw_path"]
        self.query: bytes = scope["query_string"]
        self.header_values: dict[bytes, bytes] = dict(scope["headers"])
        self.headers = remove_hop_by_hop_headers(scope["headers"], _NOT_FORWARDED)
        """The headers to forward."""
        self.body = b""
        """The part of the body that has been read."""
        self.has_more_body = True
        self._receive = receive

    @property
    def target(self) -> bytes:
        return b"%b?%b" % (self.path, self.query) if self.query else self.path

    @property
    def credentials(self) -> tuple[tuple[bytes, bytes], ...]:
        """The headers that identify the client, as a cache key."""
        return tuple([header for header in self.headers if header[0] in _CREDENTIALS])

    @property
    def is_signed(self) -> bool:
        """Amazon's signature covers the host and the body."""
        return (
            self.header_values.get(b"authorization", b"").startswith(b"AWS4-")
            or b"X-Amz-Signature=" in self.query
        )

    async def read_prefix(self, limit: int) -> None:
        """Read into `body` until it ends or is longer than `limit`."""
        parts, size = [self.body], len(self.body)
        while self.has_more_body and size <= limit:
            parts.append(await self._receive_chunk())
            size += len(parts[-1])
        self.body = b"".join(parts)

    async def read_content(self, limit: int) -> bytes | None:
        """Return the decompressed body, or None if it is longer than `limit` or cannot be decompressed."""
        await self.read_prefix(limit)
        if len(self.body) > limit:
            return None
        encoding = self.header_values.get(b"content-encoding")
        return bodies.decompress_body(self.body, encoding, limit) if encoding else self.body

    async def iter_body(self) -> AsyncIterator[bytes]:
        yield self.body
        while self.has_more_body:
            yield await self._receive_chunk()

    async def _receive_chunk(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnectedError
        self.has_more_body = message.get("more_body", False)
        chunk: bytes = message.get("body", b"")
        return chunk

    async def wait_for_disconnect(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass


class Response:
    """A response whose body is in `body`, or is still arriving from `stream`."""

    def __init__(
        self, status: int, headers: Headers, body: bytes = b"", stream: UpstreamResponse | None = None
    ) -> None:
        self.status = status
        self.headers = headers
        self.body = body
        self.stream = stream

    @classmethod
    def from_upstream(cls, response: UpstreamResponse) -> Response:
        return cls(response.status, remove_hop_by_hop_headers(response.headers), stream=response)

    @classmethod
    def from_error(cls, error: HttpError) -> Response:
        headers = [(b"www-authenticate", challenge) for challenge in error.challenges]
        response = cls(error.status, [(b"content-type", b"application/json"), *headers])
        response.replace_body(encode_json(error.to_dict()))
        return response

    def get_header(self, name: bytes) -> bytes:
        for key, value in self.headers:
            if key == name:
                return value
        return b""

    async def read_content(self) -> bytes:
        """Read the whole body and return it decompressed. It is empty if decompression fails."""
        if self.stream:
            self.body, self.stream = await self.stream.read(), None
        encoding = self.get_header(b"content-encoding")
        return (bodies.decompress_body(self.body, encoding) or b"") if encoding else self.body

    def replace_body(self, body: bytes) -> None:
        self.body = body
        self.headers = remove_headers(self.headers, b"content-length", b"content-encoding")
        self.headers.append((b"content-length", b"%d" % len(body)))

    async def send(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": self.headers})
        if not (stream := self.stream):
            await send({"type": "http.response.body", "body": self.body})
            return
        try:
            has_more_body = True
            while has_more_body:
                chunk = await stream.read_chunk()
                has_more_body = not stream.is_complete
                await send({"type": "http.response.body", "body": chunk, "more_body": has_more_body})
        finally:
            stream.abort()
