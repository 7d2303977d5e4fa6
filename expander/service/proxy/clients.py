"""Support for official clients: sniffing that stays on the proxy, and Elastic's clients on OpenSearch."""

import re

from expander.search.json_codec import decode_json, encode_json
from expander.service import logs
from expander.service.wire.connection import Headers
from expander.service.wire.request import Request, Response, remove_headers

_PRODUCT_HEADER = b"x-elastic-product"
_VENDOR_TYPE = re.compile(rb"vnd\.elasticsearch\+([\w-]+)(?:\s*;\s*compatible-with=\d+)?")


def adapt_request(request: Request) -> None:
    """Replace Elastic's media types by the standard ones, which OpenSearch accepts."""
    request.headers = [
        (name, _VENDOR_TYPE.sub(rb"\1", value) if name in (b"accept", b"content-type") else value)
        for name, value in request.headers
    ]
    request.header_values.update(request.headers)


def with_product(headers: Headers, product: bytes = b"Elasticsearch") -> Headers:
    return [*remove_headers(headers, _PRODUCT_HEADER), (_PRODUCT_HEADER, product)]


async def rewrite_node_addresses(request: Request, response: Response) -> None:
    """Give each node of a sniffing response the address that the client used to reach the proxy."""
    headers = request.header_values
    host = headers.get(b"host", b"").decode("latin-1")
    if response.status != 200 or not host:
        return
    if not re.search(r":\d+$", host):
        is_https = headers.get(b"x-forwarded-proto", request.scheme.encode()) == b"https"
        host += ":" + headers.get(b"x-forwarded-port", b"443" if is_https else b"80").decode("latin-1")
    try:
        body = decode_json(await response.read_content())
    except ValueError:
        logs.warning("sniffing_not_redirected", remedy="Turn sniffing off in the client.")
        return
    for node in body.get("nodes", {}).values():
        if "publish_address" in node.get("http", ()):
            node["http"]["publish_address"] = host
    logs.debug("sniffing_redirected", address=host)
    response.replace_body(encode_json(body))
