"""Sending a client's request to the cluster: unchanged, without its options, or with another body."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from urllib.parse import unquote_plus, urlencode

from expander.search.steps import Parameters
from expander.service.bodies import GZIP_ENCODINGS, create_decompressor, is_json
from expander.service.proxy.option_mask import OptionMask
from expander.service.wire.connection import Headers
from expander.service.wire.request import Request, Response, remove_headers
from expander.service.wire.upstream import Upstream

_DECODABLE_ENCODINGS = (b"gzip", b"identity", b"gzip,deflate", b"gzip, deflate")
_CHUNK_BYTES = 1 << 14
_MAX_ENGINE_BODY_BYTES = 100 << 20
"""The engines' default `http.max_content_length`."""


async def forward_request(
    upstream: Upstream, request: Request, *, is_read_only: bool = False, is_inspected: bool = False
) -> Response:
    """Send the request byte for byte, in constant memory. `is_inspected` asks for a decodable response."""
    await request.read_prefix(0)
    # Repeating the request for a scroll's next page would skip a page.
    is_idempotent = is_read_only or (request.method in (b"GET", b"HEAD") and b"/scroll" not in request.path)
    response = await upstream.send(
        request.method,
        request.target,
        _restrict_accept_encoding(request) if is_inspected else request.headers,
        request.iter_body() if request.has_more_body else request.body,
        length=request.header_values.get(b"content-length"),
        host=request.header_values.get(b"host") if request.is_signed else None,
        idempotent=is_idempotent,
        wait_for_disconnect=request.wait_for_disconnect,
    )
    return Response.from_upstream(response)


async def forward_unparsed_search(upstream: Upstream, request: Request, *, is_read_only: bool) -> Response:
    """Forward a search that is not expanded, with any `ext.expander` overwritten by spaces."""
    await request.read_prefix(_CHUNK_BYTES)
    headers, length = request.headers, request.header_values.get(b"content-length")
    encoding = request.header_values.get(b"content-encoding", b"identity").lower()
    if not is_json(request.header_values.get(b"content-type", b"")):
        return await forward_request(upstream, request, is_read_only=is_read_only)
    if encoding == b"identity" and (request.has_more_body or b'"expander"' in request.body):
        chunks = _mask_options(request.iter_body())
    elif encoding in GZIP_ENCODINGS and not request.has_more_body and await _has_options(request.body):
        headers, length = remove_headers(headers, b"content-encoding"), None
        chunks = _mask_options(_iter_decompressed(request.body))
    else:
        return await forward_request(upstream, request, is_read_only=is_read_only)
    response = await upstream.send(
        request.method,
        request.target,
        headers,
        chunks,
        length=length,
        wait_for_disconnect=request.wait_for_disconnect,
    )
    return Response.from_upstream(response)


async def send_modified_request(
    upstream: Upstream, request: Request, path: bytes, query: bytes, body: bytes, *, is_read_only: bool
) -> Response:
    """Send the request with another URL and body, and ask for a decodable response."""
    method, headers = request.method, _restrict_accept_encoding(request)
    if b"content-encoding" in request.header_values:
        headers = remove_headers(headers, b"content-encoding")
    if not request.body:
        # The search came in the URL. Elasticsearch requires both media types to have the same version.
        accept = request.header_values.get(b"accept", b"")
        media_type = accept if b"compatible-with" in accept and is_json(accept) else b"application/json"
        method, headers = b"POST", [*remove_headers(headers, b"content-type"), (b"content-type", media_type)]
    response = await upstream.send(
        method,
        b"%b?%b" % (path, query) if query else path,
        headers,
        body,
        idempotent=is_read_only,
        wait_for_disconnect=request.wait_for_disconnect,
    )
    return Response.from_upstream(response)


def update_query_string(query: bytes, old_parameters: Parameters, new_parameters: Parameters) -> bytes:
    """Return `query` changed to `new_parameters`. Unchanged parameters keep their order and escaping."""
    if new_parameters is old_parameters:
        return query
    changed = {name: value for name, value in new_parameters.items() if old_parameters.get(name) != value}
    kept_names = new_parameters.keys() - changed.keys()
    pairs = [
        pair for pair in query.split(b"&") if unquote_plus(pair.partition(b"=")[0].decode()) in kept_names
    ]
    return b"&".join(filter(None, [*pairs, urlencode(changed, safe=",*").encode()]))


def _restrict_accept_encoding(request: Request) -> Headers:
    accepted = request.header_values.get(b"accept-encoding", b"identity")
    if accepted in _DECODABLE_ENCODINGS:
        return request.headers
    encoding = b"gzip" if b"gzip" in accepted and b"gzip;" not in accepted else b"identity"
    return [*remove_headers(request.headers, b"accept-encoding"), (b"accept-encoding", encoding)]


async def _mask_options(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    mask = OptionMask()
    async for chunk in chunks:
        for offset in range(0, len(chunk), _CHUNK_BYTES):
            yield mask.feed(chunk[offset : offset + _CHUNK_BYTES])
            await asyncio.sleep(0)
    yield mask.feed(b"", is_last=True)


async def _has_options(compressed: bytes) -> bool:
    tail, size = b"", 0
    try:
        async for chunk in _iter_decompressed(compressed):
            if b'"expander"' in tail + chunk:
                return True
            tail, size = chunk[-10:], size + len(chunk)
            if size > _MAX_ENGINE_BODY_BYTES:
                break
    except zlib.error:
        pass
    return False


async def _iter_decompressed(compressed: bytes) -> AsyncIterator[bytes]:
    decompressor = create_decompressor()
    for offset in range(0, len(compressed), _CHUNK_BYTES):
        remaining = compressed[offset : offset + _CHUNK_BYTES]
        while chunk := decompressor.decompress(remaining, _CHUNK_BYTES):
            yield chunk
            remaining = decompressor.unconsumed_tail
            await asyncio.sleep(0)
